"""Whether clauses have a model."""

from dataclasses import dataclass
from typing import Literal, Unpack

from pihorn._clauses import Clauses, Z3Object, source
from pihorn._command import File, Options, file_flag, run, switch
from pihorn._results import Search, search_fields


@dataclass(frozen=True, kw_only=True)
class Solution(Search):
    """The result of `solve`.

    `Search` and `Result` explain the other fields.

    Attributes:
        verdict: What Z3 would answer. For a query, `sat` and `unsat` change places.
        safe: Whether neither `false` nor the query has a derivation, or None if that is unknown.
        model: If the clauses are safe, a `define-fun` for each predicate.
        derivation: If they are not, the numbered steps.
        engine: The engine that answered.
    """

    verdict: Literal["sat", "unsat", "unknown"]
    safe: bool | None
    model: str | None
    derivation: str | None
    engine: str | None


def solve(
    clauses: Clauses,
    *,
    query: Z3Object | None = None,
    reals: bool = False,
    certificate: File | None = None,
    **options: Unpack[Options],
) -> Solution:
    """Finds a model of the clauses, or a derivation of `false` or of a `Fixedpoint`'s `query`.

    With `reals`, Prolog variables range over the rationals. The witness is stored in the file
    `certificate`, for `check`. `Options` has the other keywords.
    """
    given = source(clauses, query, options)
    flags = ["--model", "--cex", *switch("reals", reals), *file_flag("certificate", certificate)]
    json = run(["solve", given.file, *flags], "verdict", given.text, given.options)
    verdict, safe_verdict = json["verdict"], "unsat" if json["query"] else "sat"
    return Solution(
        verdict=verdict,
        safe=None if verdict == "unknown" else verdict == safe_verdict,
        model=None if json["model"] is None else _definitions(json["model"]),
        derivation=json["derivation"],
        engine=json["engine"],
        **search_fields(json),
    )


def _definitions(model: str) -> str:
    """Without the brackets of a response to `get-model`, the definitions can begin a script."""
    return model.strip().removeprefix("(").removesuffix(")").lstrip("\n")
