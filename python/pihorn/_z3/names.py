"""Gives each symbol a name of its own: the user's, unless that would mean something else."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass

from pihorn._z3 import operators

_RESERVED = "_ ! as let exists forall match par lambda BINARY DECIMAL HEXADECIMAL NUMERAL STRING"
_SYNONYMS = "implies iff bv2int ubv_to_int bvsdiv_i bvudiv_i bvsrem_i bvurem_i bvsmod_i"
BUILT_IN_FUNCTIONS = operators.ALL | {*_RESERVED.split(), *_SYNONYMS.split()}
BUILT_IN_SORTS = frozenset((*_RESERVED.split(), "Bool", "Int", "Real", "Array", "BitVec"))

_UNQUOTED = re.compile(r"(?!-?\d)[\w~!@$%^&*+=<>.?/-]+", re.ASCII)
_NUMBER = re.compile(r"-?\d+(\.\d*)?")


@dataclass(eq=False)
class Symbol:
    """A sort, a function or a variable. Z3 tells apart several of one name, and SMT-LIB cannot."""

    wanted: str
    name: str = ""

    def __str__(self) -> str:
        return self.name if _UNQUOTED.fullmatch(self.name) else f"|{self.name}|"


def assign(symbols: Sequence[Symbol], *taken: Container[str]) -> set[str]:
    """Names `symbols` apart from each other and from `taken`, and returns their names."""
    names: set[str] = set()

    def claim(symbol: Symbol, name: str) -> bool:
        if name in names or _NUMBER.fullmatch(name) or any(name in group for group in taken):
            return False
        symbol.name = name
        names.add(name)
        return True

    # Every name that can stay is claimed before any is invented.
    renamed = [
        symbol
        for symbol in symbols
        if symbol.wanted != _quotable(symbol.wanted) or not claim(symbol, symbol.wanted)
    ]
    suffixes: dict[str, int] = {}
    for symbol in renamed:
        name = stem = _quotable(symbol.wanted)
        while not claim(symbol, name):
            suffixes[stem] = suffixes.get(stem, 1) + 1
            name = f"{stem}_{suffixes[stem]}"
    return names


def _quotable(name: str) -> str:
    return (
        "".join(char if char.isprintable() and char not in "|\\" else "_" for char in name) or "_"
    )
