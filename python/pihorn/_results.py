"""What the results of all commands share."""

from dataclasses import dataclass, field
from typing import Literal, NoReturn, Self

from pihorn._command import Json


@dataclass(frozen=True)
class Location:
    """A place in a source file.

    Attributes:
        file: The file's name.
        line: The line, from 1.
        column: The column, from 1.
    """

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"

    @classmethod
    def _read(cls, json: Json) -> Self:
        return cls(json["file"], json["line"], json["column"])


@dataclass(frozen=True, kw_only=True)
class Result:
    """What a call returns.

    Attributes:
        json: All that the command prints with `--json`.
    """

    json: Json = field(repr=False, compare=False)

    def __bool__(self) -> NoReturn:
        # By default every object is true, and `assert verify_c(file)` would pass any program.
        raise TypeError(f"{type(self).__name__} is neither true nor false; test one of its fields")


@dataclass(frozen=True, kw_only=True)
class Search(Result):
    """The result of a search, which a limit may have cut short.

    `Result` explains `json`.

    Attributes:
        ending: `finished` unless the time limit or a signal ended it, even if it has no verdict.
        milliseconds: How long the command ran.
        warnings: Doubts about the input, and engines that crashed or were stopped.
    """

    ending: Literal["finished", "timeout", "interrupted"]
    milliseconds: float = field(compare=False)
    warnings: tuple[str, ...]


def search_fields(json: Json) -> Json:
    """The arguments for the fields of `Search`."""
    return {
        "json": json,
        "ending": json["ending"],
        "milliseconds": json["milliseconds"],
        "warnings": tuple(json["warnings"]),
    }


def named_values(values: list[Json]) -> tuple[tuple[str, str], ...]:
    """Pairs of a name and a value. A name may come twice, as an input that a loop reads does."""
    return tuple((value["name"], value["value"]) for value in values)
