"""For which inputs clauses fail, and for which they end."""

from dataclasses import dataclass, fields
from pathlib import PurePath
from typing import Self, Unpack

from pihorn._clauses import Clauses, Z3Object, source
from pihorn._command import File, Json, Options, file_flag, flag, switch
from pihorn._errors import InputError
from pihorn._plot import Plotted, run_with_page
from pihorn._results import search_fields


@dataclass(frozen=True, kw_only=True)
class Regions:
    """Sets of inputs, as formulas over `variables`. What each name says is proved of its set.

    Attributes:
        variables: The names of the inputs, in the order of the arguments.
        never_fails: No run from them fails.
        never_exits: No run from them reaches the exit.
        can_fail: Some run from each fails.
        terminates: Every run from them ends.
        can_diverge: Some run from each is endless.
        safe: They never fail, and are not known to diverge.
        unsafe: They never exit, and are not known to diverge. With no exit in the clauses, they can
            fail.
        diverging: They neither fail nor exit.
        undecided: The inputs that are neither `safe`, `unsafe` nor `diverging`.
    """

    variables: tuple[str, ...]
    never_fails: str
    never_exits: str
    can_fail: str
    terminates: str
    can_diverge: str
    safe: str
    unsafe: str
    diverging: str
    undecided: str

    @classmethod
    def _read(cls, json: Json) -> Self:
        values = {field.name: json[field.name] for field in fields(cls)}
        values["variables"] = tuple(json["variables"])
        return cls(**values)


@dataclass(frozen=True)
class Example:
    """An input that can fail.

    Attributes:
        input: The input, as a fact.
        derivation: The numbered steps from it to the failure.
    """

    input: str
    derivation: str | None


@dataclass(frozen=True, kw_only=True)
class Inference(Plotted):
    """The result of `infer`. A notebook shows it as a plot.

    `html` is the page of the plot. `Search` and `Result` explain the other fields.

    Attributes:
        smtlib: The regions as terms of SMT-LIB.
        prolog: The same as constraints in Prolog syntax.
        optimal: Whether `never_fails` and `never_exits` cover the inputs.
        exact: Whether `never_fails` and `can_fail` do, so that the first is the weakest
            precondition.
        termination_exact: Whether `terminates` and `can_diverge` do.
        example: An input that can fail, if one is known.
    """

    smtlib: Regions
    prolog: Regions
    optimal: bool
    exact: bool
    termination_exact: bool
    example: Example | None


def infer(
    clauses: Clauses,
    *,
    query: Z3Object | None = None,
    inputs: str | None = None,
    exit: str | None = None,
    given: str | None = None,
    exact: bool = False,
    reals: bool = False,
    certificate: File | None = None,
    plot: bool = True,
    **options: Unpack[Options],
) -> Inference:
    """Classifies the facts of `init`, or of the predicate that `inputs` names.

    `exit` names the predicate for a normal exit, and `given` is a constraint on the inputs.
    `exact` spends the whole time limit on an exact result. Turning `plot` off leaves the search
    the time that the plot's rounds take to check. The other arguments are those of `solve`.
    """
    read = source(clauses, query, options)
    if PurePath(read.file).suffix in (".c", ".i", ".abs"):
        raise InputError(f"{read.file} does not hold clauses; use infer_c or infer_abs")
    flags = [
        *read.predicate("inputs", inputs),
        *read.predicate("exit", exit),
        *flag("given", given),
        *switch("exact", exact),
        *switch("reals", reals),
        *file_flag("certificate", certificate),
    ]
    words = ["infer", read.file, "--cex", *flags]
    json, html = run_with_page(words, read.text, read.options, plot=plot)
    example = json["example"]
    return Inference(
        smtlib=Regions._read(json["precondition"]),
        prolog=Regions._read(json["prolog"]),
        optimal=json["optimal"],
        exact=json["exact"],
        termination_exact=json["termination_exact"],
        example=Example(example["input"], example.get("derivation")) if example else None,
        html=html,
        **search_fields(json),
    )
