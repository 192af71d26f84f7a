"""Whether a stored certificate proves its claim."""

from dataclasses import dataclass, field
from typing import Literal, Self, Unpack

from pihorn._c import COptions, program
from pihorn._clauses import Clauses, Z3Object, source
from pihorn._command import File, Json, Options, operand, run, switch
from pihorn._results import Result


@dataclass(frozen=True, kw_only=True)
class Check(Result):
    """The result of `check` and `check_c`.

    `Result` explains `json`.

    Attributes:
        result: `undecided` if the test could not be finished.
        verdict: The verdict that is proved, if the certificate is accepted and has one.
        precondition: Or else the regions that are proved, by name, as SMT-LIB terms over
            `variables`.
        variables: The names of the inputs in `precondition`.
        reason: Why it is not accepted.
    """

    result: Literal["accepted", "rejected", "undecided"]
    verdict: Literal["sat", "unsat", "safe"] | None
    precondition: dict[str, str] | None = field(hash=False)
    variables: tuple[str, ...]
    reason: str | None

    @classmethod
    def _read(cls, json: Json) -> Self:
        regions = dict(json.get("precondition", {}))
        variables = tuple(regions.pop("variables", ()))
        return cls(
            result=json["result"],
            verdict=json.get("verdict"),
            precondition=regions or None,
            variables=variables,
            reason=json.get("reason"),
            json=json,
        )


def check(
    clauses: Clauses,
    certificate: File,
    *,
    query: Z3Object | None = None,
    inputs: str | None = None,
    exit: str | None = None,
    reals: bool = False,
    **options: Unpack[Options],
) -> Check:
    """Tests the file that `solve` or `infer` stored, with no search. Give it their arguments."""
    given = source(clauses, query, options)
    flags = [*given.predicate("inputs", inputs), *given.predicate("exit", exit)]
    words = ["check", given.file, operand(certificate), *flags, *switch("reals", reals)]
    return Check._read(run(words, "result", given.text, given.options))


def check_c(*files: File, certificate: File, **options: Unpack[COptions]) -> Check:
    """Tests the file that `verify_c` stored, with no search. Give it the same options."""
    words, rest = program(files, options)
    return Check._read(run(["check", *words, operand(certificate)], "result", "", rest))
