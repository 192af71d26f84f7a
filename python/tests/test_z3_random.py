"""Random formulas with hostile names. Z3 is the oracle."""

import math
import operator
import random

import pytest
import z3

import pihorn
from pihorn._z3 import script

NAMES = [
    *("x", "x", "x_2", "x!1", "a!1", "shared", "shared_2", "!", "_", "let", "as", "and", "true"),
    *("ite", "select", "+", "bvadd", "a|b", "a_b", "a\\b", "-1", "1", "#b1", ":named", "Int"),
    *("is-x", "pihorn!query", "x0", "t!1", "é", "a b", "a\nb", "); (", '"', ""),
]
WIDTH = 3

ON_NUMBERS = [
    *(operator.add, operator.sub, lambda a, _: -a, lambda a, _: a * -3, lambda a, _: a / 2),
    *(lambda a, _: z3.Abs(a), lambda a, b: z3.Sum(a, b, a)),
]
ON_BITS = [
    *(operator.add, operator.sub, operator.mul, operator.truediv, operator.mod, operator.and_),
    *(operator.or_, operator.xor, operator.lshift, operator.rshift, z3.LShR, z3.UDiv, z3.URem),
    *(z3.SRem, z3.RotateLeft, z3.RotateRight, lambda a, _: ~a, lambda a, _: -a),
    lambda a, b: z3.Extract(WIDTH, 1, z3.Concat(a, b)),
    lambda a, _: z3.Extract(WIDTH + 1, 2, z3.SignExt(2, a)),
    lambda a, _: z3.Extract(WIDTH + 1, 2, z3.RepeatBitVec(2, a)),
    lambda a, _: z3.ZeroExt(WIDTH - 1, z3.BVRedOr(a)),
    lambda a, _: z3.ZeroExt(WIDTH - 1, z3.BVRedAnd(a)),
    lambda a, _: z3.Int2BV(z3.BV2Int(a) / 2, WIDTH),
    lambda a, b: z3.simplify(a / b + z3.URem(b, a)),
]
ORDERS = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne]
BIT_TESTS = [
    *(z3.ULT, z3.ULE, z3.UGT, z3.UGE, z3.BVMulNoUnderflow),
    *(lambda a, b: z3.BVMulNoOverflow(a, b, False), lambda a, b: z3.BVMulNoOverflow(a, b, True)),
]
CONNECTIVES = [z3.And, z3.Or, z3.Xor, z3.Implies, operator.eq, lambda a, _: z3.Not(a)]


def written_back(term):
    """What Z3 reads from the text for the closed formula `term`."""
    text = script([term], None, math.inf).text.replace("(check-sat)", "")
    return z3.parse_smt2_string(text, ctx=term.ctx)[0]


def quantified(choose, context):
    """A closed formula whose parts recur under different quantifiers."""
    variables = [z3.BitVec(name, 2, context) for name in choose.sample(NAMES, 3)]
    parts = [choose.choice(ORDERS)(*choose.sample(variables, 2)) for _ in range(3)]
    for _ in range(8):
        part = choose.choice(CONNECTIVES)(parts[-1], choose.choice(parts))
        if choose.random() < 0.5:
            bound = list(dict.fromkeys(choose.sample(variables, choose.randint(1, 2))))
            part = choose.choice([z3.ForAll, z3.Exists])(bound, part)
        parts.append(part)
    return z3.ForAll(list(dict.fromkeys(variables)), parts[-1])


def shape(term):
    """`term` without the names of its variables, which are de Bruijn indices."""
    if z3.is_quantifier(term):
        return term.is_forall(), term.num_vars(), shape(term.body())
    if z3.is_var(term):
        return z3.get_var_index(term)
    return term.decl().kind(), *map(shape, term.children())


def test_every_variable_keeps_its_quantifier():
    choose, context = random.Random(0), z3.Context()
    for _ in range(100):
        formula = quantified(choose, context)
        assert shape(written_back(formula)) == shape(formula)


def value(choose, sort):
    if sort.kind() == z3.Z3_DATATYPE_SORT:
        return sort.constructor(choose.randrange(2))()
    if sort.kind() == z3.Z3_REAL_SORT:
        return z3.Q(choose.randint(-5, 5), 3, sort.ctx)
    return sort.cast(choose.randint(-4, 3))


def term(choose, variables):
    """A term over `variables` with shared parts."""
    sort = variables[0].sort()
    parts = [*variables, value(choose, sort)]
    operations = {
        z3.Z3_BV_SORT: ON_BITS,
        z3.Z3_INT_SORT: [*ON_NUMBERS, lambda a, _: a % 3, lambda a, _: z3.ToInt(z3.ToReal(a) / 2)],
        z3.Z3_REAL_SORT: [*ON_NUMBERS, lambda a, b: z3.If(z3.IsInt(a), a, b)],
        z3.Z3_DATATYPE_SORT: [lambda a, b: z3.If(sort.recognizer(0)(a), b, parts[0])],
    }[sort.kind()]
    operations = [*operations, lambda a, b: z3.Store(z3.K(sort, a), b, parts[0])[parts[1]]]
    for _ in range(3):
        parts.append(choose.choice(operations)(parts[-1], choose.choice(parts)))
    return parts[-1]


@pytest.mark.parametrize("seed", range(60))
def test_the_verdict_is_that_of_z3(seed):
    choose, context = random.Random(seed), z3.Context()
    names = choose.sample(NAMES, 4)
    enum, _ = z3.EnumSort(choose.choice(names), ["member", choose.choice(names)], ctx=context)
    bits = z3.BitVecSort(WIDTH, context)
    sort = choose.choice([bits, bits, z3.IntSort(context), z3.RealSort(context), enum])
    a, b = (z3.Const(name, sort) for name in choose.sample(sorted(set(names)), 2))
    p = z3.Function(choose.choice(names), sort, sort, z3.BoolSort(context))
    q = z3.Function(choose.choice(names), sort, z3.BoolSort(context))
    first, second, result = value(choose, sort), value(choose, sort), term(choose, [a, b])
    tests = [operator.eq, operator.ne] if sort == enum else ORDERS + BIT_TESTS * (sort == bits)
    test = choose.choice(tests)

    def at_the_fact(formula):
        return z3.simplify(z3.substitute(formula, (a, first), (b, second)))

    # The one derivation reaches this value, and the clauses are safe just if it passes the test.
    reached = at_the_fact(result)
    holds = at_the_fact(test(result, second))
    assert z3.is_true(holds) or z3.is_false(holds)
    rules = [p(first, second), z3.ForAll([a, b], z3.Implies(p(a, b), q(result)))]
    for claim, safe in [
        (a == reached, True),
        (a != reached, False),
        (test(a, second), bool(holds)),
    ]:
        clauses = [*rules, z3.ForAll(a, z3.Implies(q(a), claim))]
        assert pihorn.solve(clauses, jobs=1).safe is safe


@pytest.mark.parametrize("operation", ON_BITS + BIT_TESTS + ORDERS)
def test_each_operator_on_all_bit_vectors(operation):
    a, b = z3.BitVecs("a b", WIDTH)
    values = [z3.BitVecVal(number, WIDTH) for number in range(2**WIDTH)]
    result = operation(a, b)
    table = [
        z3.Implies(z3.And(a == x, b == y), result == z3.simplify(operation(x, y)))
        for x in values
        for y in values
    ]
    assert pihorn.solve(z3.ForAll([a, b], z3.And(table)), jobs=1).safe is True


@pytest.mark.parametrize("x", [z3.Int("x"), z3.Real("x")])
def test_a_power(x):
    claims = [z3.ForAll(x, z3.Implies(x == -2, (x + 5) ** 3 == cube)) for cube in (27, 9)]
    assert [pihorn.solve(claim, jobs=1).safe for claim in claims] == [True, False]
