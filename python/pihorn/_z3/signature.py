"""The sorts and the functions that the formulas use, and their declarations."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import z3  # type: ignore[import-untyped]

from pihorn._errors import InputError
from pihorn._z3.names import Symbol

Text: TypeAlias = list[str | Symbol]

_PLAIN_SORTS = {z3.Z3_BOOL_SORT: "Bool", z3.Z3_INT_SORT: "Int", z3.Z3_REAL_SORT: "Real"}


class Signature:
    """Symbols go by the identity that Z3 gives them, never by name."""

    def __init__(self) -> None:
        # The keys are z3py's objects, which keeps Z3 from giving their identities to others.
        self.sorts: dict[Any, Symbol] = {}
        self.functions: dict[Any, Symbol] = {}
        self.predicates: list[Symbol] = []
        self.constants: list[Symbol] = []
        self._sort_declarations: Text = []
        self._function_declarations: Text = []
        self._data_types: dict[Symbol, Text] = {}
        self._unread: list[Any] = []

    def sort(self, sort: Any) -> Text:
        """How `sort` is written. It is declared, with all the sorts that it holds."""
        text = self._mention(sort)
        while self._unread:
            data_type = self._unread.pop()
            self._data_types[self.sorts[data_type]] = list(self._constructors(data_type))
        return text

    def declare(self, function: Any) -> Symbol:
        """Declares an uninterpreted function, which must be a predicate or a constant."""
        symbol = self.functions[function] = Symbol(function.name())
        if function.range().kind() == z3.Z3_BOOL_SORT:
            self.predicates.append(symbol)
        elif function.arity() == 0:
            self.constants.append(symbol)
        else:
            raise InputError(f"the Function `{symbol.wanted}` must have the range BoolSort()")
        domain = _spaced(self.sort(function.domain(at)) for at in range(function.arity()))
        signature = [" (", *domain, ") ", *self.sort(function.range())]
        self._function_declarations += ["(declare-fun ", symbol, *signature, ") "]
        return symbol

    def declarations(self) -> Text:
        """The commands that declare it all."""
        data: Text = []
        if self._data_types:
            heads = _spaced(["(", name, " 0)"] for name in self._data_types)
            bodies = _spaced(["(", *body, ")"] for body in self._data_types.values())
            data = ["(declare-datatypes (", *heads, ") (", *bodies, ")) "]
        return [*self._sort_declarations, *data, *self._function_declarations]

    def _mention(self, sort: Any) -> Text:
        kind = sort.kind()
        if kind in _PLAIN_SORTS:
            return [_PLAIN_SORTS[kind]]
        if kind == z3.Z3_BV_SORT:
            return [f"(_ BitVec {sort.size()})"]
        if kind == z3.Z3_ARRAY_SORT:
            if not sort.eq(z3.ArraySort(sort.domain(), sort.range())):
                raise InputError("an ArraySort may have one index only; nest arrays")
            return ["(Array ", *_spaced(map(self._mention, (sort.domain(), sort.range()))), ")"]
        if kind not in (z3.Z3_DATATYPE_SORT, z3.Z3_UNINTERPRETED_SORT):
            raise InputError(
                f"pihorn does not read the sort `{sort.name()}`; it reads Bool, Int, Real, "
                "BitVec, Array, Datatype, EnumSort and DeclareSort"
            )
        if sort not in self.sorts:
            self.sorts[sort] = Symbol(sort.name())
            if kind == z3.Z3_DATATYPE_SORT:
                self._unread.append(sort)
            else:
                self._sort_declarations += ["(declare-sort ", self.sorts[sort], " 0) "]
        return [self.sorts[sort]]

    def _constructors(self, data_type: Any) -> Iterator[str | Symbol]:
        for index in range(data_type.num_constructors()):
            constructor = data_type.constructor(index)
            self.functions[constructor] = Symbol(constructor.name())
            yield from ("(", self.functions[constructor])
            for at in range(constructor.arity()):
                accessor = data_type.accessor(index, at)
                if accessor in self.functions:
                    raise InputError(f"two fields of a Datatype are named `{accessor.name()}`")
                self.functions[accessor] = Symbol(accessor.name())
                yield from (" (", self.functions[accessor], " ")
                yield from (*self._mention(accessor.range()), ")")
            yield ")"


def _spaced(texts: Iterable[Text]) -> Text:
    return [piece for text in texts for piece in (" ", *text)][1:]
