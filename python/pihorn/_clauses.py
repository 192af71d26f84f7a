"""The forms in which clauses are given."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Protocol, TypeAlias

from pihorn._command import Options, flag, operand
from pihorn._errors import InputError

DEFAULT_TIMEOUT = 60.0
# The command refuses a limit of zero.
LEAST_TIMEOUT = 0.001

# No text of clauses looks like this, since one ends with a full stop, a bracket or a comment.
_FILE_NAME = re.compile(r"[^\n(%;]*\.[A-Za-z]\w*")


class Z3Object(Protocol):
    """A formula, a relation, an `AstVector` or a `Fixedpoint` of z3py."""

    def sexpr(self) -> str: ...


# Text in Prolog syntax or SMT-LIB, the `Path` of a file, or objects of z3py.
Clauses: TypeAlias = str | os.PathLike[str] | Z3Object | Iterable[Z3Object | bool]


@dataclass(frozen=True)
class Source:
    """Clauses as the command takes them."""

    file: str
    text: str | None
    """For its standard input. None if the time ran out before the text was made."""
    options: Options
    """The caller's, with the time that is left."""
    predicates: Sequence[tuple[str, str]] = ()
    """The name of each predicate in z3py and in the text."""

    def predicate(self, keyword: str, name: str | None) -> list[str]:
        """The word for an option that names a predicate."""
        written = [written for given, written in self.predicates if given == name]
        if len(written) > 1:
            raise InputError(f"{keyword}= is ambiguous: several predicates are named `{name}`")
        return flag(keyword, written[0] if written else name)


def source(clauses: Clauses, query: Z3Object | None, options: Options) -> Source:
    """Converts objects of z3py, which counts towards the time limit."""
    if not isinstance(clauses, str | os.PathLike):
        return _converted(clauses, query, options)
    if query is not None:
        raise TypeError("only a Fixedpoint takes a query")
    if not isinstance(clauses, str):
        return Source(operand(clauses), "", options)
    if _FILE_NAME.fullmatch(clauses):
        raise InputError(f"a string is the text of clauses; for a file, pass Path({clauses!r})")
    return Source("-", clauses, options)


def _converted(clauses: object, query: Z3Object | None, options: Options) -> Source:
    # Whoever has objects of z3py has imported it.
    if sys.modules.get("z3") is None or isinstance(clauses, bytes) or _holds_text(clauses):
        given = type(clauses).__name__ + (" of str" if _holds_text(clauses) else "")
        raise TypeError(f"clauses are one string, one Path, or formulas of z3py, not {given}")

    from pihorn._z3 import script

    timeout = options.get("timeout")
    if timeout is not None and not timeout > 0:
        raise InputError(f"timeout must be a positive number of seconds, not {timeout}")
    deadline = monotonic() + (timeout or DEFAULT_TIMEOUT)
    written = script(clauses, query, deadline)
    options = {**options, "timeout": max(deadline - monotonic(), LEAST_TIMEOUT)}
    if written is None:
        return Source("-", None, options)
    names = [(symbol.wanted, symbol.name) for symbol in written.predicates]
    return Source("-", written.text, options, names)


def _holds_text(clauses: object) -> bool:
    return isinstance(clauses, list | tuple) and any(isinstance(item, str) for item in clauses)
