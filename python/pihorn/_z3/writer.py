"""Writes the graph as a script, with a `let` for each term that a formula uses twice.

Variables are de Bruijn indices, so one node means different things under different quantifiers.
The variable of its least index fixes the others too. A term is therefore a node with that
variable, and its `let` stands just inside that variable's quantifier.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from pihorn._z3.graph import Graph, Node
from pihorn._z3.names import BUILT_IN_FUNCTIONS, BUILT_IN_SORTS, Symbol, assign

_Piece: TypeAlias = "str | Symbol | _Term"
_Key: TypeAlias = tuple[Node, Symbol | None]


@dataclass(frozen=True)
class Script:
    """A text in which line N has the Nth formula, and the predicates that it declares."""

    text: str
    predicates: Sequence[Symbol]


@dataclass(eq=False, slots=True)
class _Term:
    pieces: list[_Piece]
    uses: int = 0
    name: Symbol | None = None


def write(graph: Graph, formulas: Iterable[Node], query: Node | None) -> Script:
    """The script that asserts `formulas`, and asks `query` or else for a model."""
    assign(list(graph.signature.sorts.values()), BUILT_IN_SORTS)
    functions = assign(list(graph.signature.functions.values()), BUILT_IN_FUNCTIONS)
    lines = [f"(assert {_Formula(graph).text(formula, functions)})" for formula in formulas]
    lines.append(f"(query {_Formula(graph).text(query, functions)})" if query else "(check-sat)")
    declarations = "".join(map(str, graph.signature.declarations()))
    return Script(declarations + "\n".join(lines) + "\n", graph.signature.predicates)


class _Formula:
    """No two of its variables have one name, and none has a function's, so nothing is captured."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._terms: dict[_Key, _Term] = {}
        self._symbols: list[Symbol] = []
        # The variables in scope, innermost last, each with the terms whose `let` would stand in
        # its quantifier. A term comes after its parts.
        self._scope: list[tuple[Symbol, list[_Term]]] = []
        self._closed: list[_Term] = []

    def text(self, root: Node, functions: set[str]) -> str:
        pending: list[tuple[Node, bool]] = [(root, False)]
        while pending:
            self._graph.check_time()
            node, is_entered = pending.pop()
            if is_entered:
                self._leave(node)
            elif node.children and self._key(node) not in self._terms:
                local: list[_Term] = []
                self._scope += [(Symbol(name), local) for name, _ in node.variables]
                pending += [(node, True), *((child, False) for child in reversed(node.children))]
        pieces = self._under_lets(self._closed, self._use(root))
        assign(self._symbols, functions, BUILT_IN_FUNCTIONS)
        return _flattened(pieces)

    def _innermost(self, node: Node) -> tuple[Symbol | None, list[_Term]]:
        lowest_bit = node.free & -node.free
        return self._scope[-lowest_bit.bit_length()] if node.free else (None, self._closed)

    def _key(self, node: Node) -> _Key:
        return node, self._innermost(node)[0]

    def _use(self, node: Node) -> Sequence[_Piece]:
        if not node.children:
            return node.head or [self._scope[-node.free.bit_length()][0]]
        term = self._terms[self._key(node)]
        term.uses += 1
        return [term]

    def _leave(self, node: Node) -> None:
        pieces: list[_Piece]
        if node.variables:
            body = self._under_lets(self._scope[-1][1], self._use(node.children[0]))
            bound = [variable for variable, _ in self._scope[-len(node.variables) :]]
            del self._scope[-len(bound) :]
            self._symbols += bound
            pieces = [f"({node.operator} ("]
            for variable, (_, sort) in zip(bound, node.variables, strict=True):
                pieces += ["(", variable, " ", *sort, ")"]
            pieces += [") ", *body, ")"]
        else:
            pieces = ["(", *node.head]
            for child in node.children:
                pieces += [" ", *self._use(child)]
            pieces.append(")")
        term = self._terms[self._key(node)] = _Term(pieces)
        self._innermost(node)[1].append(term)

    def _under_lets(self, terms: list[_Term], body: Sequence[_Piece]) -> list[_Piece]:
        shared = [term for term in terms if term.uses > 1]
        pieces: list[_Piece] = []
        for term in shared:
            term.name = Symbol("shared")
            self._symbols.append(term.name)
            pieces += ["(let ((", term.name, " ", *term.pieces, ")) "]
        return [*pieces, *body, ")" * len(shared)]


def _flattened(pieces: list[_Piece]) -> str:
    pending, text = pieces[::-1], []
    while pending:
        piece = pending.pop()
        if not isinstance(piece, _Term):
            text.append(str(piece))
        elif piece.name:
            text.append(str(piece.name))
        else:
            pending += reversed(piece.pieces)
    return "".join(text)
