"""The results for C."""

from dataclasses import dataclass, field
from typing import Literal, Self

from pihorn._command import Json
from pihorn._plot import Plotted
from pihorn._results import Location, Search, named_values, search_fields


@dataclass(frozen=True)
class Input:
    """A value that a failing run takes from outside.

    Attributes:
        location: Where it is taken.
        name: Where it comes from.
        value: The value, as text.
    """

    location: Location
    name: str
    value: str

    @classmethod
    def _read(cls, json: Json) -> Self:
        return cls(Location._read(json["location"]), json["name"], json["value"])


@dataclass(frozen=True, kw_only=True)
class Step:
    """A step of a failing run.

    Attributes:
        location: Where it is taken.
        thread: The number of the thread that takes it.
        event: What happens, such as `write` or `read`.
        name: What it concerns, such as a variable.
        value: Its value, as text.
    """

    location: Location
    thread: int
    event: str
    name: str
    value: str

    @classmethod
    def _read(cls, json: Json) -> Self:
        return cls(
            location=Location._read(json["location"]),
            thread=json.get("thread", 0),
            event=json["event"],
            name=json["name"],
            value=json["value"],
        )


@dataclass(frozen=True, kw_only=True)
class CFailure:
    """A run that fails.

    Attributes:
        check: The check that fails, such as `div-by-zero`.
        location: Where.
        variables: The names and values in the failing expression.
        inputs: The inputs that the failure depends on. None with threads, or after a very long run.
        stack: The functions and their places, innermost first.
        trace: The steps of the run.
        omitted: How many steps are left out of the trace's middle.
    """

    check: str
    location: Location
    variables: tuple[tuple[str, str], ...]
    inputs: tuple[Input, ...] | None
    stack: tuple[tuple[str, Location], ...]
    trace: tuple[Step, ...] = field(repr=False)
    omitted: int

    @classmethod
    def _read(cls, json: Json) -> Self:
        calls, inputs = json["stack"], json["inputs"]
        return cls(
            check=json["check"],
            location=Location._read(json["location"]),
            variables=named_values(json["variables"]),
            inputs=None if inputs is None else tuple(map(Input._read, inputs)),
            stack=tuple((call["function"], Location._read(call["location"])) for call in calls),
            trace=tuple(map(Step._read, json["trace"])),
            omitted=json["omitted"],
        )


@dataclass(frozen=True, kw_only=True)
class Property:
    """One check at one place.

    Attributes:
        check: The check, such as `div-by-zero`.
        function: The function that it is in.
        location: The place.
        verdict: What is known of it.
        bound: How far it holds, if it is `bounded`.
    """

    check: str
    function: str
    location: Location
    verdict: Literal["failing", "proved", "bounded", "unknown"]
    bound: int | None

    @classmethod
    def _read(cls, json: Json) -> Self:
        return cls(
            check=json["check"],
            function=json["function"],
            location=Location._read(json["location"]),
            verdict=json["verdict"],
            bound=json["bound"],
        )


@dataclass(frozen=True, kw_only=True)
class Function:
    """The result for one function of a library.

    Attributes:
        name: Its name.
        location: Where it is defined.
        verdict: `conditional` if it is safe under the precondition.
        c: The inferred precondition, as an expression of C.
        acsl: The same in ACSL.
        may_abort: Where a call that meets it may still abort or fail an assertion.
        failure: A run that fails, if it is `unsafe`.
        reason: Why it is `unknown`.
    """

    name: str
    location: Location
    verdict: Literal["safe", "conditional", "unsafe", "unknown"]
    c: str | None
    acsl: str | None
    may_abort: tuple[Location, ...]
    failure: CFailure | None
    reason: str | None

    @classmethod
    def _read(cls, json: Json) -> Self:
        precondition = json["precondition"] or {}
        return cls(
            name=json["function"],
            location=Location._read(json["location"]),
            verdict=json["verdict"],
            c=precondition.get("c"),
            acsl=precondition.get("acsl"),
            may_abort=tuple(map(Location._read, json["may_abort"])),
            failure=CFailure._read(json["failure"]) if json["failure"] else None,
            reason=json["reason"],
        )


@dataclass(frozen=True, kw_only=True)
class CReport(Search):
    """The result of `verify_c`. A program has `properties`, and a library `functions`.

    `Search` and `Result` explain the other fields.

    Attributes:
        verdict: The worst of all. Only a library is `conditional`, and only a program `bounded`.
        bound: How far loops and recursion were unwound, if it is `bounded`.
        reason: Why a program is `unknown`.
        failures: The failing runs.
        properties: The verdict of each check of a program.
        functions: The verdict of each function of a library.
        unread: The files of a library that could not be read, each with the cause.
    """

    verdict: Literal["safe", "conditional", "bounded", "unsafe", "unknown"]
    bound: int | None
    reason: str | None
    failures: tuple[CFailure, ...]
    properties: tuple[Property, ...] = field(repr=False)
    functions: tuple[Function, ...]
    unread: tuple[tuple[str, str], ...]

    @classmethod
    def _read(cls, json: Json) -> Self:
        functions = tuple(map(Function._read, json.get("functions", ())))
        failures = [*map(CFailure._read, json.get("failures", ()))]
        failures += [function.failure for function in functions if function.failure]
        return cls(
            verdict=json["verdict"],
            bound=json.get("bound"),
            reason=json.get("reason"),
            failures=tuple(failures),
            properties=tuple(map(Property._read, json.get("properties", ()))),
            functions=functions,
            unread=tuple((file["file"], file["reason"]) for file in json.get("unread", ())),
            **search_fields(json),
        )


@dataclass(frozen=True, kw_only=True)
class CPrecondition(Plotted):
    """The result of `infer_c`. A notebook shows it as a plot.

    `html` is the page of the plot. `Search` and `Result` explain the other fields.

    Attributes:
        function: The function's name.
        variables: The names that the condition is over.
        c: The condition, as an expression of C.
        acsl: The same in ACSL.
        smtlib: The same as a term of SMT-LIB, or None if it is about pointers.
        exact: Whether it is the weakest precondition. It is always sufficient.
        may_abort: Where a call that meets it may still abort or fail an assertion.
    """

    function: str
    variables: tuple[str, ...]
    c: str
    acsl: str
    smtlib: str | None
    exact: bool
    may_abort: tuple[Location, ...]

    @classmethod
    def _read(cls, json: Json, html: str | None) -> Self:
        precondition = json["precondition"]
        return cls(
            function=json["function"],
            variables=tuple(precondition["variables"]),
            c=precondition["c"],
            acsl=precondition["acsl"],
            smtlib=precondition["never_fails"],
            exact=json["exact"],
            may_abort=tuple(map(Location._read, json["may_abort"])),
            html=html,
            **search_fields(json),
        )
