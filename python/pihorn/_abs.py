"""The commands for ABS, and their results."""

from dataclasses import dataclass
from typing import Literal, Self, Unpack

from pihorn._command import File, Json, Options, flag, operand, run
from pihorn._results import Location, Search, named_values, search_fields


@dataclass(frozen=True, kw_only=True)
class AbsFailure:
    """How an obligation is broken.

    Attributes:
        violation: What is broken, such as `postcondition`.
        location: Where.
        history: The calls that lead to the failing one.
        before: The names and values at the start of the failing trace.
        after: Those at the failure.
        replayed: Whether a run from the main block was replayed to it.
    """

    violation: str
    location: Location
    history: tuple[str, ...]
    before: tuple[tuple[str, str], ...]
    after: tuple[tuple[str, str], ...]
    replayed: bool

    @classmethod
    def _read(cls, json: Json) -> Self:
        return cls(
            violation=json["violation"],
            location=Location._read(json["location"]),
            history=tuple(json["history"]),
            before=named_values(json["before"]),
            after=named_values(json["after"]),
            replayed=json["replayed"],
        )


@dataclass(frozen=True, kw_only=True)
class Obligation:
    """The result for an init block, a method, a function or the main block.

    Attributes:
        name: Its qualified name.
        location: Where it is declared.
        verdict: Whether its contract holds.
        given_calls: Whether it was shown only for the calls that the model makes.
        failure: How it is broken, if it is `unsafe`.
        reason: Why it is `unknown`.
    """

    name: str
    location: Location
    verdict: Literal["safe", "unsafe", "unknown"]
    given_calls: bool
    failure: AbsFailure | None
    reason: str | None

    @classmethod
    def _read(cls, json: Json) -> Self:
        return cls(
            name=json["name"],
            location=Location._read(json["location"]),
            verdict=json["verdict"],
            given_calls=json["given_calls"],
            failure=AbsFailure._read(json["failure"]) if json["failure"] else None,
            reason=json["reason"],
        )


@dataclass(frozen=True, kw_only=True)
class AbsReport(Search):
    """The result of `verify_abs`.

    `Search` and `Result` explain the other fields.

    Attributes:
        verdict: The worst of the obligations' verdicts.
        conditional: Whether a static node is open.
        obligations: The result for each.
        inferred: Each annotation with the place to paste it at. It is None if ABS cannot say it.
        observed: The same for those that are true of the model's own calls, but are not shown to
            verify as contracts.
    """

    verdict: Literal["safe", "unsafe", "unknown"]
    conditional: bool
    obligations: tuple[Obligation, ...]
    inferred: tuple[tuple[Location, str | None], ...]
    observed: tuple[tuple[Location, str | None], ...]


@dataclass(frozen=True, kw_only=True)
class AbsPrecondition(Search):
    """The result of `infer_abs`.

    `Search` and `Result` explain the other fields.

    Attributes:
        name: The method or the function.
        abs: The precondition, as an expression of ABS.
        annotation: The same as an annotation to paste.
        exact: Whether it is the weakest precondition. It is always sufficient.
    """

    name: str
    abs: str
    annotation: str
    exact: bool


def _annotations(found: list[Json]) -> tuple[tuple[Location, str | None], ...]:
    return tuple((Location._read(each["location"]), each["annotation"]) for each in found)


def verify_abs(
    *files: File, method: str | None = None, function: str | None = None, **options: Unpack[Options]
) -> AbsReport:
    """Proves the contracts of a model, or of one `method` (M.C.m) or `function` (M.f) in it."""
    json = run(["verify-abs", *_model(files, method, function)], "verdict", "", options)
    return AbsReport(
        verdict=json["verdict"],
        conditional=json["conditional"],
        obligations=tuple(map(Obligation._read, json["obligations"])),
        inferred=_annotations(json["inferred"]),
        observed=_annotations(json["observed"]),
        **search_fields(json),
    )


def infer_abs(
    *files: File, method: str | None = None, function: str | None = None, **options: Unpack[Options]
) -> AbsPrecondition:
    """Finds the weakest `Requires` that it can for one `method` (M.C.m) or `function` (M.f)."""
    if method is None and function is None:
        raise TypeError("infer_abs needs method= or function=")
    json = run(["infer", *_model(files, method, function)], "precondition", "", options)
    return AbsPrecondition(
        name=json["name"],
        abs=json["precondition"]["abs"],
        annotation=json["precondition"]["annotation"],
        exact=json["exact"],
        **search_fields(json),
    )


def _model(files: tuple[File, ...], method: str | None, function: str | None) -> list[str]:
    return [*map(operand, files), *flag("method", method), *flag("function", function)]
