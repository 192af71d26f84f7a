"""`solve`, `infer` and `check` on text and files. Z3 confirms the formulas."""

import dataclasses
import pickle
from pathlib import Path

import pytest
import z3

import pihorn

COUNT = "p(0).\np(X + 1) :- p(X), X < 5.\nfalse :- p(X), X > {}.\n"
SAFE, UNSAFE = COUNT.format(5), COUNT.format(4)
SCRIPT = """(declare-fun p (Int) Bool)
(assert (p 0))
(assert (forall ((x Int)) (=> (and (p x) (< x 5)) (p (+ x 1)))))
(assert (forall ((x Int)) (=> (p x) (<= x 5))))
"""
A, B = z3.Ints("A B")


def means(term, expected):
    (formula,) = z3.parse_smt2_string(f"(assert {term})", decls={"A": A, "B": B})
    return z3.Solver().check(formula != expected) == z3.unsat


def test_a_model_satisfies_the_clauses():
    solution = pihorn.solve(f"\n{SCRIPT}(check-sat)")
    assert (solution.verdict, solution.safe, solution.derivation) == ("sat", True, None)
    clauses = z3.parse_smt2_string(solution.model + SCRIPT.partition("\n")[2])
    assert z3.Solver().check(z3.Not(z3.And(*clauses))) == z3.unsat


def test_a_derivation_reaches_the_failing_fact():
    solution = pihorn.solve(UNSAFE)
    assert (solution.verdict, solution.safe, solution.model) == ("unsat", False, None)
    assert "false" in solution.derivation.splitlines()[-1]


def test_reals():
    between = "false :- X > 0, X < 1."
    assert [pihorn.solve(between, reals=reals).safe for reals in (False, True, 0, 1)] == [
        True,
        False,
    ] * 2


@pytest.mark.parametrize("text", [SAFE, SCRIPT + "(check-sat)"])
def test_text_and_files_as_windows_saves_them(saved, text):
    text = "\ufeff" + text.strip().replace("\n", "\r\n")
    assert [pihorn.solve(given).verdict for given in (text, saved("p", text))] == ["sat", "sat"]


@pytest.mark.parametrize("name", ["-", "--help", "-v.pl", "a b; $(c) 'é'.pl", "caf\udce9.pl"])
def test_a_file_name_stays_a_file_name(saved, name):
    file, proof = saved(name, UNSAFE), f"{name}.json"
    assert pihorn.solve(file, certificate=proof).verdict == "unsat"
    assert pihorn.check(file, proof).verdict == "unsat"


def test_regions(examples):
    found = pihorn.infer(examples / "countdown.pl")
    assert (found.smtlib.variables, found.optimal) == (("A", "B"), True)
    assert means(found.smtlib.never_fails, z3.And(B >= 0, B >= A))
    assert means(found.smtlib.unsafe, z3.Or(B < 0, B < A))


def test_the_prolog_regions_and_the_example_can_be_fed_back():
    rule = "false :- init(A, B), A > B."
    found = pihorn.infer(f"init(A, B). {rule}", exact=True)
    assert pihorn.solve(f"init(A, B) :- {found.prolog.never_fails}. {rule}").safe is True
    assert pihorn.solve(f"{found.example.input}. {rule}").safe is False
    assert found.example.input in found.example.derivation


def test_a_constraint_may_begin_with_a_minus():
    found = pihorn.infer("init(A). false :- init(A), A > 0.", given="-A >= 0", exact=True)
    assert (found.exact, found.example) == (True, None)


def test_certificates():
    pihorn.solve(SAFE, certificate="proof.json")
    accepted, rejected = pihorn.check(SAFE, "proof.json"), pihorn.check(UNSAFE, "proof.json")
    assert (accepted.result, accepted.verdict, accepted.reason) == ("accepted", "sat", None)
    assert (rejected.result, rejected.verdict) == ("rejected", None)
    assert "clause" in rejected.reason


def test_a_certificate_of_regions(examples):
    pihorn.infer(examples / "countdown.pl", certificate=b"proof.json")
    checked = pihorn.check(examples / "countdown.pl", "proof.json")
    assert (checked.result, checked.variables) == ("accepted", ("A", "B"))
    assert checked in {checked}
    assert means(checked.precondition["never_fails"], z3.And(B >= 0, B >= A))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: pihorn.solve("p(0).\np("), pihorn.InputError, ":2:3"),
        (lambda: pihorn.solve(""), pihorn.InputError, "empty"),
        (lambda: pihorn.solve(Path("missing.pl")), pihorn.InputError, "missing.pl"),
        (lambda: pihorn.solve("clauses.smt2"), pihorn.InputError, r"Path\('clauses.smt2'\)"),
        (lambda: pihorn.solve("p(0).\n\ud800"), pihorn.InputError, "(?s)UTF-8.*:2:1"),
        (lambda: pihorn.solve(Path("\ud800")), pihorn.InputError, "command line"),
        (lambda: pihorn.infer(SAFE, flags=["--html=o.html"]), pihorn.InputError, "plot=False"),
        (
            lambda: pihorn.infer("init(A).", plot=False, flags=["--explain=A=1"]),
            pihorn.InputError,
            "another kind",
        ),
        (lambda: pihorn.solve(SAFE, timeout=-1), pihorn.InputError, "timeout"),
        (lambda: pihorn.solve(SAFE, flags=["--no-such"]), pihorn.InputError, "--no-such"),
        (lambda: pihorn.infer(Path("p.c")), pihorn.InputError, "infer_c"),
        (lambda: pihorn.solve(SAFE, flags="--stats"), TypeError, "list"),
        (lambda: pihorn.solve(SAFE, time=1), TypeError, "^unexpected keyword argument 'time'"),
        (lambda: pihorn.solve(SAFE.encode()), TypeError, "bytes"),
        (lambda: pihorn.solve([SAFE]), TypeError, "one string.*not list of str"),
    ],
)
def test_bad_input_names_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_result_is_a_value_with_no_truth():
    solution = pihorn.solve(UNSAFE)
    assert pickle.loads(pickle.dumps(solution)) == solution
    with pytest.raises(dataclasses.FrozenInstanceError):
        solution.safe = True
    with pytest.raises(TypeError, match="neither true nor false"):
        bool(solution)
