"""Turns objects of z3py into SMT-LIB. Only a caller who has imported z3py gets here.

Z3's printer is not used: the names that it invents can capture the user's, and its output depends
on global parameters.
"""

import threading
from collections.abc import Iterable
from time import monotonic
from typing import Any

import z3  # type: ignore[import-untyped]

from pihorn._errors import InputError
from pihorn._z3.graph import Graph, Node, OutOfTime
from pihorn._z3.writer import Script, write

# A context of Z3 must not be used by two threads at once, and most programs have just one.
_CONTEXTS = threading.Lock()


def script(clauses: Any, query: Any, deadline: float) -> Script | None:
    """What asks of pihorn what the objects would ask of Z3, or None once `deadline` has passed."""
    if isinstance(clauses, z3.Solver | z3.Optimize):
        # No call of Z3 tells whether these are all that the solver knows.
        raise TypeError(
            "pass solver.assertions(), not the solver. Exactly those formulas are solved: they "
            "leave out that the labels of assert_and_track hold, and what a simplifier or "
            "SolverFor('QF_FD') has absorbed"
        )
    if not isinstance(clauses, z3.Fixedpoint | z3.AstVector):
        # A generator runs the caller's code, which must not find the lock taken.
        clauses = list(clauses) if isinstance(clauses, Iterable) else [clauses]
    if not _CONTEXTS.acquire(timeout=min(max(deadline - monotonic(), 0), threading.TIMEOUT_MAX)):
        return None
    try:
        # The terms that are made on the way are freed under the lock too, as this call returns.
        return _script(clauses, query, deadline)
    except OutOfTime:
        return None
    finally:
        _CONTEXTS.release()


def _script(clauses: Any, query: Any, deadline: float) -> Script:
    graph = Graph(deadline)
    if isinstance(clauses, z3.Fixedpoint):
        if len(clauses.get_assertions()):
            raise InputError("a Fixedpoint's assertions are not rules, and Spacer refuses them too")
        rules = [graph.read(rule) for rule in clauses.get_rules()]
        goal = graph.read(_closed_query(clauses, query))
        _refuse_constraints(rules)
        _refuse_negation(goal)
        _refuse_constants(graph, "name it in declare_var")
        return write(graph, rules, goal)
    if query is not None:
        raise TypeError("only a Fixedpoint takes a query")
    formulas = [graph.read(formula) for formula in clauses]
    if not isinstance(clauses, z3.AstVector):
        _refuse_constants(graph, "bind it with ForAll")
    return write(graph, formulas, None)


def _closed_query(fixedpoint: Any, query: Any) -> Any:
    if z3.is_func_decl(query):
        values = [z3.FreshConst(query.domain(index)) for index in range(query.arity())]
        query = query(*values)
        if values and z3.is_bool(query):
            query = z3.Exists(values, query)
    if not z3.is_bool(query):
        raise TypeError("a Fixedpoint needs query=, the formula or relation to derive")
    if query.ctx != fixedpoint.ctx:
        raise InputError("the query and the Fixedpoint belong to different contexts")
    return fixedpoint.abstract(query, is_forall=False)


def _refuse_constants(graph: Graph, remedy: str) -> None:
    """A forgotten quantifier would ask about some value, where the writer means all."""
    if constants := graph.signature.constants:
        raise InputError(f"`{constants[0].wanted}` is free in a clause; {remedy}")


def _refuse_constraints(rules: list[Node]) -> None:
    """A rule that derived `false` would count as a derivation of any query."""
    pending, seen = list(rules), set()
    while pending:
        node = pending.pop()
        if node in seen:
            continue
        seen.add(node)
        if node.operator in ("forall", "=>"):
            pending.append(node.children[-1])
        elif node.operator == "and":
            pending += node.children
        else:
            heads = node.children if node.operator == "or" else [node]
            if not any(head.has_predicate and not head.operator for head in heads):
                raise InputError(
                    "the head of a rule must be a relation; ask for failures in query="
                )


def _refuse_negation(query: Node) -> None:
    """To Z3 a negated relation holds where it has no derivation, which no Horn clause can say."""
    pending, seen = [query], {query}
    while pending:
        node = pending.pop()
        for child in node.children:
            if child.has_predicate and child not in seen:
                if node.operator not in ("and", "or", "exists"):
                    raise InputError("a query may have relations only under And, Or and Exists")
                seen.add(child)
                pending.append(child)
