"""The binary on the first x86-64 processors, which QEMU emulates."""

import os
import platform
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the binary is not x86-64")

# SSE2, and nothing later.
OLDEST = "Opteron_G1,-pni"
A, B = 7**300, 11**200
LINEAR = f"""(declare-fun p (Int Int) Bool)
(assert (forall ((x Int) (y Int)) (=> (and (> x 0) (= (* {A} x) (+ (* {B} y) 1))) (p x y))))
(assert (forall ((x Int) (y Int)) (=> (p x y) (> y x))))
(check-sat)
"""
FACTORS = """int __VERIFIER_nondet_int(void); void reach_error(void);
int main(void) {
    int x = __VERIFIER_nondet_int() & 255, y = __VERIFIER_nondet_int() & 255;
    if (x * y == 211 * 223) reach_error();
}
"""


def emulate(*words):
    """The run, and the functions that it executed."""
    qemu = shutil.which("qemu-x86_64-static") or "qemu-x86_64"
    command = [qemu, "-cpu", OLDEST, "-d", "in_asm", "-D", "code.log", *words]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    return ran, " ".join(set(re.findall(r"IN: (\S+)", Path("code.log").read_text("latin-1"))))


@pytest.mark.parametrize("instruction", ["mulx %rax, %rax, %rax", "popcnt %rax, %rax"])
def test_the_emulator_refuses_later_instructions(tmp_path, monkeypatch, instruction):
    monkeypatch.chdir(tmp_path)
    Path("p.c").write_text(f'int main(void) {{ __asm__("{instruction}"); return 0; }}')
    subprocess.run(["cc", "p.c", "-o", "p"], check=True)
    assert emulate("./p")[0].returncode == -signal.SIGILL


@pytest.mark.parametrize(
    ("name", "text", "answer", "functions"),
    [
        ("p.smt2", LINEAR, "sat", ["__gmpn_mul_basecase", "__gmpn_gcd", "simplex_"]),
        ("p.c", FACTORS, "unsafe", ["CaDiCaL"]),
    ],
    ids=["gmp-and-yices", "cadical"],
)
def test_the_native_libraries_run(tmp_path, monkeypatch, name, text, answer, functions):
    monkeypatch.chdir(tmp_path)
    Path(name).write_text(text)
    ran, executed = emulate(os.environ["PIHORN"], name, "--timeout=300")
    # An engine that crashes leaves only a warning.
    assert (re.split("[:\n]", ran.stdout)[0], ran.stderr) == (answer, "")
    assert [function for function in functions if function not in executed] == []
