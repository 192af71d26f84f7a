"""The calls for C and ABS."""

from pathlib import Path

import pytest

import pihorn

DIVIDE = """#include <limit.h>
int __VERIFIER_nondet_int(void);
int main(void) {
    int d = __VERIFIER_nondet_int();
    return d >= LEAST && d <= MOST ? 100 / d : 0;
}
"""
COUNT = """#include <assert.h>
int main(void) {
    int i = 0;
    while (i < 1000) i++;
    assert(i == END);
}
"""


def test_a_failure_with_its_place_and_input(saved):
    Path("-headers").mkdir()
    saved("-headers/limit.h", "#define MOST 9\n")
    file = saved("-divide.c", DIVIDE)

    def verify(least, **options):
        return pihorn.verify_c(file, include_dirs=["-headers"], defines={"LEAST": least}, **options)

    report = verify(-3)
    (failure,) = report.failures
    assert (report.verdict, failure.check, failure.location.line) == ("unsafe", "div-by-zero", 5)
    assert Path(failure.location.file) == file
    assert [step.value for step in failure.inputs] == ["0"]
    assert ("d", "0") in [(step.name, step.value) for step in failure.trace]
    assert [function for function, _ in failure.stack] == ["main"]
    failing = [check.location for check in report.properties if check.verdict == "failing"]
    assert failing == [failure.location]
    assert (verify(True).verdict, verify(-3, checks=["bounds", "shift"]).verdict) == ("safe",) * 2


def test_further_checks(saved):
    file = saved("leak.c", "#include <stdlib.h>\nint main(void) { malloc(1); return 0; }")
    assert pihorn.verify_c(file, also_check=[]).verdict == "safe"
    for options in ({"also_check": ["leak"]}, {"property": "valid-memsafety"}):
        assert [run.check for run in pihorn.verify_c(file, **options).failures] == ["leak"]


def test_options_that_are_none(saved):
    file = saved("n.c", "int main(void) {\n#ifdef N\nreturn 1 / (N - 1);\n#endif\n}")
    unset = dict.fromkeys(pihorn.COptions.__optional_keys__)
    assert pihorn.verify_c(file, **unset).verdict == "safe"
    assert pihorn.verify_c(file, defines={"N": None}, checks=None).verdict == "unsafe"
    with pytest.raises(TypeError, match="defines takes a dict"):
        pihorn.verify_c(file, defines=["N=1"])


def test_a_flag_for_another_kind_of_result(examples):
    with pytest.raises(pihorn.InputError, match="--typecheck.*another kind"):
        pihorn.verify_abs(examples / "abs/counter.abs", flags=["--typecheck"])
    with pytest.raises(pihorn.InputError, match="--show-loops.*another kind"):
        pihorn.verify_c(examples / "c/device.c", flags=["--show-loops"])


def test_a_bound_and_a_certificate(saved):
    file = saved("count.c", COUNT)
    bounded = pihorn.verify_c(file, defines={"END": 999}, unwind=3)
    assert (bounded.verdict, bounded.bound) == ("bounded", 3)
    assert pihorn.verify_c(file, defines={"END": 1000}, certificate="-p.json").verdict == "safe"
    checks = [pihorn.check_c(file, certificate="-p.json", defines={"END": n}) for n in (1000, 999)]
    assert [check.result for check in checks] == ["accepted", "rejected"]


def test_threads(examples):
    report = pihorn.verify_c(examples / "c/peterson.c", memory_model="tso")
    assert (report.verdict, report.failures[0].inputs) == ("unsafe", None)
    assert {step.thread for step in report.failures[0].trace if step.event == "buffer"} == {0, 1}


def test_a_library(saved):
    text = "int get(int *p) { return *p; }\n/*@ ensures \\result > 0; */ int none() { return 0; }"
    report = pihorn.verify_c(saved("library.c", text))
    get, none = report.functions
    assert (get.name, get.verdict, get.acsl) == ("get", "conditional", "\\valid_read(p)")
    assert (report.verdict, report.failures) == ("unsafe", (none.failure,))
    assert none.failure.check == "contract"


def test_the_precondition_of_a_function(saved):
    file = saved("f.c", "#include <assert.h>\nvoid f(int a) { assert(a >= 3); }")
    found = pihorn.infer_c(file, function="f")
    assert (found.variables, found.c, found.exact) == (("a",), "a >= 3", True)
    assert "<iframe" in found._repr_html_()


def test_a_precondition_over_pointers(saved):
    found = pihorn.infer_c(saved("f.c", "int f(int *p) { return *p; }"), function="f")
    assert (found.acsl, found.smtlib) == ("\\valid_read(p)", None)


def test_a_model(examples, saved):
    report = pihorn.verify_abs(examples / "abs/counter.abs")
    assert (report.verdict, len(report.obligations)) == ("safe", 5)
    assert [(place.line, "ObjInv" in text) for place, text in report.inferred] == [(12, True)]

    text = (examples / "abs/counter.abs").read_text().replace("value > 0;", "value >= 0;")
    report = pihorn.verify_abs(saved("-broken.abs", text), method="Counting.Counter.read")
    (read,) = report.obligations
    assert (report.verdict, read.failure.violation) == ("unsafe", "postcondition")
    assert int(dict(read.failure.after)["result"]) < 0


def test_the_precondition_of_a_method(saved):
    file = saved("m.abs", "module M; class C { Unit m(Int n) { assert n >= 3; } }")
    found = pihorn.infer_abs(file, method="M.C.m")
    assert (found.annotation, found.exact) == ("[Spec: Requires(n >= 3)]", True)


@pytest.mark.parametrize("infer", [pihorn.infer_c, pihorn.infer_abs])
def test_clauses_are_no_program(examples, infer):
    with pytest.raises(TypeError, match="function="):
        infer(examples / "countdown.pl")
    with pytest.raises(pihorn.InputError, match="--function"):
        infer(examples / "countdown.pl", function="f")


@pytest.mark.parametrize(
    ("verify", "name"), [(pihorn.verify_c, "p.c"), (pihorn.verify_abs, "p.abs")]
)
def test_a_syntax_error_has_its_place(saved, verify, name):
    with pytest.raises(pihorn.InputError, match=f"{name}:2:"):
        verify(saved(name, "\n) oops"))
