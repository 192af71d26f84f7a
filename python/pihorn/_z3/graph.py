"""Reads Z3's terms into a graph of our own, each shared term once and without recursion."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

import z3  # type: ignore[import-untyped]

from pihorn._errors import InputError
from pihorn._z3 import operators
from pihorn._z3.names import Symbol
from pihorn._z3.signature import Signature, Text

# A power is written as a product, so its text grows with the exponent.
MAX_EXPONENT = 64


class OutOfTime(Exception):
    """The call's time limit has passed."""


@dataclass(eq=False, slots=True)
class Node:
    """An application, a quantifier or a bound variable."""

    operator: str = ""
    """The name of a built-in operator or quantifier."""
    head: Text = field(default_factory=list)
    """What is applied. A variable and a quantifier have none."""
    children: Sequence["Node"] = ()
    variables: Sequence[tuple[str, Text]] = ()
    """The names and the sorts that a quantifier binds."""
    free: int = 0
    """A bit for the de Bruijn index of each variable that is bound outside."""
    has_predicate: bool = False


def _apply(operator: str, *children: Node) -> Node:
    return _application(operator, [operator], children)


def _application(operator: str, head: Text, children: Sequence[Node]) -> Node:
    node = Node(operator, head, children)
    for child in children:
        node.free |= child.free
        node.has_predicate |= child.has_predicate
    return node


@dataclass(frozen=True)
class _Function:
    kind: int
    declaration: Any
    head: Text
    is_predicate: bool


class Graph:
    """It walks with Z3's C interface, since z3py's wrappers cost several times as much."""

    def __init__(self, deadline: float) -> None:
        self.signature = Signature()
        self._deadline = deadline
        self._context: Any = None
        # Z3 shares equal terms, so an address names one for as long as the formulas are kept.
        self._formulas: list[Any] = []
        self._nodes: dict[int, Node] = {}
        self._functions: dict[int, _Function] = {}
        self._sorts: dict[int, Text] = {}

    def check_time(self) -> None:
        """Raises `OutOfTime` after the deadline."""
        if monotonic() > self._deadline:
            raise OutOfTime

    def read(self, formula: Any) -> Node:
        """The node of a closed formula."""
        if isinstance(formula, bool):
            return _apply("true" if formula else "false")
        if not z3.is_bool(formula):
            raise TypeError(f"a clause of z3py is a BoolRef, not {type(formula).__name__}")
        self._context = self._context or formula.ctx
        if formula.ctx != self._context:
            raise InputError("the formulas belong to different contexts")
        self._formulas.append(formula)
        pending: list[tuple[Any, list[Any] | None]] = [(formula.as_ast(), None)]
        while pending:
            self.check_time()
            term, children = pending.pop()
            if children is not None:
                nodes = [self._nodes[child.value] for child in children]
                self._nodes[term.value] = self._node(term, nodes)
            elif term.value not in self._nodes:
                children = self._children(term)
                pending += [(term, children), *((child, None) for child in reversed(children))]
        node = self._nodes[formula.as_ast().value]
        if node.free:
            raise InputError("a formula has a Var that no quantifier binds")
        return node

    def _children(self, term: Any) -> list[Any]:
        context = self._context.ref()
        kind = z3.Z3_get_ast_kind(context, term)
        if kind == z3.Z3_QUANTIFIER_AST:
            return [z3.Z3_get_quantifier_body(context, term)]
        count = z3.Z3_get_app_num_args(context, term) if kind == z3.Z3_APP_AST else 0
        return [z3.Z3_get_app_arg(context, term, at) for at in range(count)]

    def _node(self, term: Any, children: list[Node]) -> Node:
        context = self._context.ref()
        kind = z3.Z3_get_ast_kind(context, term)
        if kind == z3.Z3_VAR_AST:
            return Node(free=1 << z3.Z3_get_index_value(context, term))
        if kind == z3.Z3_QUANTIFIER_AST:
            return self._quantifier(z3.QuantifierRef(term, self._context), children[0])
        declaration = z3.Z3_get_app_decl(context, term)
        if declaration.value not in self._functions:
            wrapped = z3.FuncDeclRef(declaration, self._context)
            self._functions[declaration.value] = self._function(wrapped)
        function = self._functions[declaration.value]
        if not function.head:
            return self._rewritten(function, term, children)
        operator = operators.BY_KIND.get(function.kind, "")
        if not children and operator in ("and", "or"):
            return _apply("true" if operator == "and" else "false")
        node = _application(operator, function.head, children)
        node.has_predicate |= function.is_predicate
        return node

    def _quantifier(self, quantifier: Any, body: Node) -> Node:
        if quantifier.is_lambda():
            raise InputError("pihorn does not read Lambda")
        variables = []
        for at in range(quantifier.num_vars()):
            sort = z3.Z3_get_quantifier_bound_sort(self._context.ref(), quantifier.ast, at)
            if sort.value not in self._sorts:
                self._sorts[sort.value] = self.signature.sort(quantifier.var_sort(at))
            variables.append((quantifier.var_name(at), self._sorts[sort.value]))
        return Node(
            operator="forall" if quantifier.is_forall() else "exists",
            children=[body],
            variables=variables,
            free=body.free >> len(variables),
            has_predicate=body.has_predicate,
        )

    def _function(self, declaration: Any) -> _Function:
        kind, sort = declaration.kind(), self.signature.sort(declaration.range())
        name = operators.BY_KIND.get(kind)
        head: Text = []
        if name in operators.INDEXED:
            head = [f"(_ {name} {' '.join(map(str, declaration.params()))})"]
        elif name is not None:
            head = [name]
        elif kind == z3.Z3_OP_INTERNAL and declaration.name() in operators.OVERFLOW:
            head = [declaration.name()]
        elif kind == z3.Z3_OP_UNINTERPRETED:
            head = [self.signature.declare(declaration)]
        elif kind == z3.Z3_OP_CONST_ARRAY:
            head = ["(as const ", *sort, ")"]
        elif kind in (z3.Z3_OP_DT_CONSTRUCTOR, z3.Z3_OP_DT_ACCESSOR):
            head = [self._member(declaration)]
        elif kind in (z3.Z3_OP_DT_IS, z3.Z3_OP_DT_RECOGNISER):
            head = ["(_ is ", self._member(declaration.params()[0]), ")"]
        is_predicate = kind == z3.Z3_OP_UNINTERPRETED and sort == ["Bool"]
        return _Function(kind, declaration, head, is_predicate)

    def _member(self, function: Any) -> Symbol:
        """The symbol of a constructor or an accessor."""
        is_accessor = function.kind() == z3.Z3_OP_DT_ACCESSOR
        self.signature.sort(function.domain(0) if is_accessor else function.range())
        if function not in self.signature.functions:
            raise InputError(f"`{function.name()}` is of a Datatype whose name was declared again")
        return self.signature.functions[function]

    def _rewritten(self, function: _Function, term: Any, children: list[Node]) -> Node:
        """A number, or an operator that SMT-LIB lacks in terms of those that it has."""
        kind, sort, context = function.kind, function.declaration.range(), self._context.ref()
        if kind == z3.Z3_OP_ANUM:
            return _apply(_number(z3.Z3_get_numeral_string(context, term), sort.is_int()))
        if kind == z3.Z3_OP_BNUM:
            return _apply(f"(_ bv{z3.Z3_get_numeral_string(context, term)} {sort.size()})")
        if kind == z3.Z3_OP_EXT_ROTATE_LEFT:
            return _rotation("bvshl", "bvlshr", sort.size(), *children)
        if kind == z3.Z3_OP_EXT_ROTATE_RIGHT:
            return _rotation("bvlshr", "bvshl", sort.size(), *children)
        if kind == z3.Z3_OP_POWER:
            exponent = children[1].operator.removesuffix(".0")
            if exponent not in map(str, range(1, MAX_EXPONENT + 1)):
                raise InputError(f"the exponent of `**` must be a number from 1 to {MAX_EXPONENT}")
            return _apply("*", *[children[0]] * int(exponent))
        name = function.declaration.name()
        if kind == z3.Z3_OP_RECURSIVE:
            raise InputError(f"pihorn does not read the RecFunction `{name}`; write it as clauses")
        raise InputError(f"pihorn does not read Z3's operator `{name}`")


def _number(fraction: str, is_int: bool) -> str:
    numerator, _, denominator = fraction.removeprefix("-").partition("/")
    text = numerator if is_int else f"{numerator}.0"
    if denominator:
        text = f"(/ {text} {denominator}.0)"
    return f"(- {text})" if fraction.startswith("-") else text


def _rotation(shift: str, shift_back: str, width: int, value: Node, amount: Node) -> Node:
    size = _apply(f"(_ bv{width} {width})")
    amount = _apply("bvurem", amount, size)
    wrapped = _apply(shift_back, value, _apply("bvsub", size, amount))
    return _apply("bvor", _apply(shift, value, amount), wrapped)
