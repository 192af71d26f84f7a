"""Clauses as objects of z3py. Z3's own answer is the oracle."""

import math
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import z3
from z3 import And, BoolSort, ForAll, Function, Implies, IntSort

import pihorn
from pihorn._z3 import script

x, y = z3.Ints("x y")


def counter(limit, name="p", x=x):
    p = Function(name, x.sort(), BoolSort(x.ctx))
    step = ForAll(x, Implies(And(p(x), x < 5), p(x + 1)))
    return [p(0), step, ForAll(x, Implies(p(x), x <= limit))]


def horn(clauses):
    solver = z3.SolverFor("HORN", ctx=clauses[0].ctx)
    solver.add(clauses)
    return solver


def rules():
    p, fixedpoint = Function("p", IntSort(), BoolSort()), z3.Fixedpoint()
    fixedpoint.set(engine="spacer")
    fixedpoint.register_relation(p)
    fixedpoint.declare_var(x)
    fixedpoint.fact(p(0))
    fixedpoint.rule(p(x + 1), [p(x), x < 5], name="a step")
    return fixedpoint, p


@pytest.mark.parametrize(("limit", "verdict"), [(4, "unsat"), (5, "sat")])
@pytest.mark.parametrize(
    "variant",
    [
        {},
        {"name": "a name; (é)"},
        {"x": z3.BitVec("b", 8)},
        {"x": z3.Real("r")},
        {"x": z3.Int("x", z3.Context())},
    ],
    ids=["plain", "quoted", "bit-vector", "real", "context"],
)
def test_each_form_gets_the_answer_of_z3(limit, verdict, variant):
    clauses = counter(limit, **variant)
    solver = horn(clauses)
    assert str(solver.check()) == verdict
    forms = [clauses, iter(clauses), And(clauses), solver.assertions()]
    assert [pihorn.solve(form).verdict for form in forms] == [verdict] * len(forms)


@pytest.mark.parametrize(("least", "safe"), [(1, True), (2, False)])
def test_data_types(least, safe):
    stack = z3.Datatype("Stack")
    stack.declare("nil")
    stack.declare("cons", ("head", IntSort()), ("tail", stack))
    stack = stack.create()
    p, s = Function("p", stack, BoolSort()), z3.Const("s", stack)
    facts = [p(stack.nil), ForAll([s, x], Implies(And(p(s), x > 0), p(stack.cons(x, s))))]
    failure = And(p(stack.cons(x, s)), x < least)
    assert pihorn.solve([*facts, ForAll([s, x], z3.Not(failure))]).safe is safe

    fixedpoint = z3.Fixedpoint()
    fixedpoint.register_relation(p)
    for fact in facts:
        fixedpoint.add_rule(fact)
    assert pihorn.solve(fixedpoint, query=z3.Exists([s, x], failure)).safe is safe


def test_a_query_gets_the_answer_of_z3():
    fixedpoint, p = rules()
    for query, safe in [(p(5), False), (p(6), True), (And(p(x), x > 4), False), (p, False)]:
        solution = pihorn.solve(fixedpoint, query=query)
        assert (solution.verdict, solution.safe) == (str(fixedpoint.query(query)), safe)


def test_a_certificate_for_a_query():
    fixedpoint, p = rules()
    pihorn.solve(fixedpoint, query=p(6), certificate="proof.json")
    checks = [pihorn.check(fixedpoint, "proof.json", query=p(goal)) for goal in (6, 5)]
    assert [check.result for check in checks] == ["accepted", "rejected"]


@pytest.mark.parametrize("name", ["start", "store", "a|b"])
def test_infer(name):
    start = Function(name, IntSort(), IntSort(), BoolSort())
    clauses = [ForAll([x, y], Implies(start(x, y), x <= y))]
    with pytest.raises(pihorn.InputError, match="`inputs=`"):
        pihorn.infer(clauses)
    found = pihorn.infer(clauses, inputs=name)
    names = dict(zip(found.smtlib.variables, (x, y), strict=True))
    (region,) = z3.parse_smt2_string(f"(assert {found.smtlib.never_fails})", decls=names)
    assert z3.Solver().check(region != (x <= y)) == z3.unsat


def test_a_forgotten_quantifier_is_refused():
    fixedpoint, p = rules()
    with pytest.raises(pihorn.InputError, match="`y` is free"):
        pihorn.solve([p(1), ForAll(x, Implies(p(x), x < y))])
    with pytest.raises(pihorn.InputError, match="`y` is free"):
        pihorn.solve(fixedpoint, query=p(y))


def test_a_variable_captures_no_symbol_of_its_name():
    sort, (on, off) = z3.EnumSort("Switch", ["on", "off"], ctx=z3.Context())
    p, variable = Function("p", sort, BoolSort(sort.ctx)), z3.Const("on", sort)
    assert (
        pihorn.solve([p(off), ForAll(variable, Implies(p(variable), variable == on))]).safe is False
    )
    assert [pihorn.solve(counter(limit, name="x")).safe for limit in (4, 5)] == [False, True]


@pytest.mark.parametrize("name", ["a!1", "x!1", "x_2", "shared"])
@pytest.mark.parametrize(("least", "verdict"), [(0, "sat"), (1, "unsat")])
def test_an_invented_name_captures_no_constant(name, least, verdict):
    p, constant, deep = Function("p", IntSort(), BoolSort()), z3.Int(name), x
    for _ in range(4):
        deep = (deep + 1) * 2
    inner = ForAll(x, Implies(And(p(x), deep > 0, deep != 1), constant >= least))
    solver = z3.Solver()
    solver.add(constant == 0, p(1), ForAll(x, Implies(p(x), inner)))
    assert (str(solver.check()), pihorn.solve(solver.assertions()).verdict) == (verdict, verdict)


def test_symbols_of_one_name_stay_apart():
    context = z3.Context()
    light, (red, green) = z3.EnumSort("Light", ["red", "green"], ctx=context)
    wine, (white, claret) = z3.EnumSort("Wine", ["white", "red"], ctx=context)
    shines, pours = (Function("p", sort, BoolSort(context)) for sort in (light, wine))
    facts = [shines(red), pours(white)]
    assert pihorn.solve([*facts, z3.Not(shines(green)), z3.Not(pours(claret))]).safe is True
    assert pihorn.solve([*facts, z3.Not(pours(white))]).safe is False
    with pytest.raises(pihorn.InputError, match="several predicates are named `p`"):
        pihorn.infer(facts, inputs="p")


def test_a_name_that_is_harmless_stays():
    names = ["a|b", "a_b", "a_b_2", "é ;", "!"]
    model = pihorn.solve([Function(name, BoolSort(), BoolSort())(False) for name in names]).model
    assert re.findall(r"define-fun (.*) \(\(", model) == ["a_b_3", "a_b", "a_b_2", "|é ;|", "!_2"]


def test_a_fraction_is_exact_however_z3_prints_it():
    p, third = Function("p", z3.RealSort(), BoolSort()), z3.Q(1, 3)
    z3.set_param("pp.decimal", True)
    try:
        assert pihorn.solve([p(third * 3), z3.Not(p(1))]).verdict == "unsat"
    finally:
        z3.set_param("pp.decimal", False)


def test_shared_and_deep_terms_are_written_once():
    p, doubled, nested = Function("p", IntSort(), BoolSort()), x, x > 0
    for _ in range(1500):
        doubled = doubled + doubled
    assert pihorn.solve([p(1), ForAll(x, Implies(p(x), doubled < 2**1500))]).verdict == "unsat"
    for _ in range(10):
        nested = And(z3.Exists(y, And(nested, y > x)), z3.Exists(y, And(nested, y < x)))
    assert len(script([ForAll(x, nested)], None, math.inf).text) < 10 * 300


def test_a_derivation_counts_formulas_as_lines():
    derivation = pihorn.solve([True, z3.Bool("a"), z3.Not(z3.Bool("a"))]).derivation
    assert re.findall(r"line (\d)", derivation) == ["2", "3"]


def test_data_types_of_every_shape():
    formulas = """
        (declare-sort U 0)
        (declare-datatypes ((L 1)) ((par (T) ((nil) (cons (hd T) (tl (L T)))))))
        (declare-datatypes ((Tree 0) (Wood 0)) (((node (wood Wood))) ((bare) (more (tree Tree)))))
        (declare-fun p ((L Int) (L Bool) Tree U) Bool)
        (assert (forall ((u U)) (p (cons 1 (as nil (L Int))) (as nil (L Bool)) (node bare) u)))
        (assert (forall ((a (L Int)) (b (L Bool)) (t Tree) (u U))
          (=> (p a b t u) (and ((_ is bare) (wood t)) (= b (as nil (L Bool))) (= (hd a) {})))))
    """
    given = [z3.parse_smt2_string(formulas.format(head), ctx=z3.Context()) for head in (1, 2)]
    assert [pihorn.solve(clauses).verdict for clauses in given] == ["sat", "unsat"]


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        (lambda: z3.RecFunction("f", IntSort(), BoolSort())(0), "RecFunction `f`"),
        (lambda: Function("f", IntSort(), IntSort())(0) > 0, "Function `f`"),
        (lambda: z3.Length(z3.StringVal("a")) > 0, "sort `String`"),
        (lambda: z3.Lambda(x, x > 0)[1], "Lambda"),
        (lambda: ForAll(x, 2**x > 0), "exponent"),
        (lambda: ForAll(x, x**0 == 1), "exponent"),
        (lambda: z3.AtMost(z3.Bool("a"), 1), "at-most"),
        (lambda: z3.Array("a", IntSort(), IntSort(), BoolSort())[0, 0], "one index"),
        (lambda: z3.Var(0, BoolSort()), "Var"),
        (lambda: z3.Bool("a", z3.Context()), "contexts"),
    ],
)
def test_what_is_not_read_is_named(formula, cause):
    with pytest.raises(pihorn.InputError, match=cause):
        pihorn.solve([z3.Bool("a"), formula()])


def test_rules_over_constructors_with_the_names_that_z3_gives_to_variables():
    context = z3.Context()
    sort, (a, b, c) = z3.EnumSort("State", ["A", "B", "C"], ctx=context)
    p, state = Function("p", sort, BoolSort(context)), z3.Const("state", sort)
    fixedpoint = z3.Fixedpoint(ctx=context)
    fixedpoint.set(engine="spacer")
    fixedpoint.register_relation(p)
    fixedpoint.declare_var(state)
    fixedpoint.fact(p(b))
    fixedpoint.rule(p(c), [p(state), state == a])
    for goal, verdict in [(c, "unsat"), (b, "sat"), (c, "unsat")]:
        assert pihorn.solve(fixedpoint, query=p(goal)).verdict == verdict
        assert str(fixedpoint.query(p(goal))) == verdict


def test_assertions_keep_the_meaning_of_their_constants():
    p, solver = Function("p", IntSort(), BoolSort()), z3.Solver()
    solver.add(p(1), Implies(p(y), y > 7))
    assert (str(solver.check()), pihorn.solve(solver.assertions()).verdict) == ("sat", "sat")


@pytest.mark.parametrize("make", [z3.Solver, z3.SimpleSolver, z3.Optimize])
def test_a_solver_may_know_more_than_it_shows(make):
    solver = make()
    solver.assert_and_track(z3.BoolVal(False), "label")
    with pytest.raises(TypeError, match=r"solver.assertions\(\).*assert_and_track"):
        pihorn.solve(solver)


def test_a_predicate_without_arguments_is_no_label():
    start, p = z3.Bool("start"), Function("p", IntSort(), BoolSort())
    clauses = [Implies(start, p(1)), z3.Not(p(1))]
    assert pihorn.solve(horn(clauses).assertions()).verdict == "sat"
    assert pihorn.solve(horn([start, *clauses]).assertions()).verdict == "unsat"


def test_a_query_adds_no_relation():
    fixedpoint, p = rules()
    other = z3.Bool("pihorn!query")
    fixedpoint.register_relation(other.decl())
    assert re.findall(r"define-fun (\S+)", pihorn.solve(fixedpoint, query=p(6)).model) == ["p"]
    fixedpoint.fact(other)
    assert pihorn.solve(fixedpoint, query=p(6)).verdict == str(fixedpoint.query(p(6))) == "unsat"


def test_a_fixedpoint_is_rules_and_a_positive_query():
    fixedpoint, p = rules()
    with pytest.raises(pihorn.InputError, match="only under And, Or and Exists"):
        pihorn.solve(fixedpoint, query=z3.Not(p(6)))
    fixedpoint.rule(x < 0, p(x))
    with pytest.raises(pihorn.InputError, match="head of a rule"):
        pihorn.solve(fixedpoint, query=p(6))
    fixedpoint, p = rules()
    fixedpoint.add(p(6))
    with pytest.raises(pihorn.InputError, match="assertions are not rules"):
        pihorn.solve(fixedpoint, query=p(6))


def test_a_generator_may_call_pihorn():
    def clauses():
        yield pihorn.solve(counter(5)).safe
        yield pihorn.solve(counter(4)).safe

    assert pihorn.solve(clauses(), timeout=30).verdict == "unsat"


def test_the_time_limit_covers_the_conversion():
    def slowly():
        time.sleep(0.6)
        yield from counter(4)

    solution = pihorn.solve(slowly(), timeout=0.5)
    assert (solution.verdict, solution.ending) == ("unknown", "timeout")


def test_a_query_goes_with_a_fixedpoint_only():
    fixedpoint, p = rules()
    with pytest.raises(TypeError, match="needs query"):
        pihorn.solve(fixedpoint)
    for clauses in (counter(5), "p(0)."):
        with pytest.raises(TypeError, match="only a Fixedpoint"):
            pihorn.solve(clauses, query=p(0))


def test_threads_share_a_context():
    limits = range(12)
    with ThreadPoolExecutor(6) as pool:
        solutions = pool.map(pihorn.solve, [counter(limit) for limit in limits])
    assert [solution.safe for solution in solutions] == [limit >= 5 for limit in limits]
