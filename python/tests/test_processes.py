"""Limits, Ctrl-C and crashes. Each test waits for an event, and none for a length of time."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

import pihorn

# An answer would be a proof, bit by bit, that a number of 448 bits is prime.
HARD = f"""(declare-fun p ((_ BitVec 512) (_ BitVec 512)) Bool)
(assert (forall ((x (_ BitVec 256)) (y (_ BitVec 256)))
  (p ((_ zero_extend 256) x) ((_ zero_extend 256) y))))
(assert (forall ((x (_ BitVec 512)) (y (_ BitVec 512)))
  (=> (p x y) (distinct (bvmul x y) (_ bv{2**448 - 2**224 - 1} 512)))))
(check-sat)
"""
PATIENCE = 120


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def processes():
    """The parent of each live process that works in this test's folder, other than the test."""
    parents = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (folder / "cwd").readlink() == Path.cwd() and int(folder.name) != os.getpid():
                status = (folder / "stat").read_text().rpartition(")")[2]
                parents[int(folder.name)] = int(status.split()[1])
    return parents


def children(*parents):
    return [child for child, parent in processes().items() if parent in parents]


def engines(interpreter):
    """The command forks a search, which it supervises, and that forks the engines."""
    return children(*children(*children(interpreter)))


@pytest.fixture
def interpreter(saved):
    """Starts a script in a process group of its own, and returns once its engines run."""
    started = []

    def start(body):
        saved("hard.smt2", HARD)
        head = (
            "import os, signal, pathlib, pihorn\n"
            "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
            "def hard(): return pihorn.solve(pathlib.Path('hard.smt2'), timeout=3600, jobs=2)\n"
        )
        command = [sys.executable, "-c", head + body]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, process_group=0))
        until(lambda: engines(started[0].pid))
        return started[0]

    yield start
    with suppress(ProcessLookupError):
        os.killpg(started[0].pid, signal.SIGKILL)


def test_a_time_limit_gives_unknown():
    solution = pihorn.solve(HARD, timeout=0.3, jobs=1)
    assert (solution.verdict, solution.safe, solution.ending) == ("unknown", None, "timeout")
    until(lambda: not processes())


def test_a_time_limit_while_reading_gives_a_result_of_each_kind():
    for name in ("p.pl", "p.i", "p.abs"):
        os.mkfifo(name)
    clauses, limit = Path("p.pl"), {"timeout": 0.05}
    assert pihorn.solve(clauses, **limit).verdict == "unknown"
    assert pihorn.check(clauses, "proof.json", **limit).result == "undecided"
    assert pihorn.verify_c("p.i", **limit).verdict == "unknown"
    assert pihorn.verify_abs("p.abs", **limit).verdict == "unknown"
    assert pihorn.infer_c("p.i", function="f", **limit).c == "0"
    assert pihorn.infer_abs("p.abs", method="M.C.m", **limit).abs == "False"
    found = pihorn.infer(clauses, **limit)
    assert (found.smtlib.undecided, found.ending, found._repr_html_()) == ("true", "timeout", None)


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["interpreter", "terminal"])
def test_ctrl_c_raises_and_leaves_no_process(interpreter, send):
    python = interpreter("""
try: hard()
except KeyboardInterrupt:
    try: os.waitpid(-1, os.WNOHANG)
    except ChildProcessError: print(pihorn.solve('p(0).').verdict)
""")
    send(python.pid, signal.SIGINT)
    assert python.communicate(timeout=PATIENCE)[0] == b"sat\n"
    until(lambda: not processes())


def test_ctrl_c_ends_the_call_of_another_thread(interpreter):
    python = interpreter("""
from concurrent.futures import ThreadPoolExecutor
signal.signal(signal.SIGINT, lambda *_: None)
print(ThreadPoolExecutor().submit(hard).result().ending)
""")
    os.killpg(python.pid, signal.SIGINT)
    assert python.communicate(timeout=PATIENCE)[0] == b"interrupted\n"
    until(lambda: not processes())


def test_a_crash_of_the_command_is_an_exception(interpreter):
    python = interpreter("""
try: hard()
except pihorn.CrashError as error: print(error, pihorn.solve('p(0).').verdict)
""")
    os.kill(*children(python.pid), signal.SIGKILL)
    assert python.communicate(timeout=PATIENCE)[0] == b"pihorn was killed by signal 9 sat\n"
    until(lambda: not processes())


def test_a_crash_of_an_engine_is_a_warning(interpreter):
    python = interpreter(
        "solution = hard(); print(solution.verdict, solution.ending, *solution.warnings)"
    )

    def kill_engines():
        for engine in engines(python.pid):
            with suppress(ProcessLookupError):
                os.kill(engine, signal.SIGKILL)
        return python.poll() is not None

    until(kill_engines)
    printed = python.communicate()[0]
    assert (python.returncode, printed.split()[:2]) == (0, [b"unknown", b"finished"])
    assert b"SIGKILL" in printed


def test_exit_codes_may_be_discarded():
    handler = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        assert pihorn.solve("p(0). false :- p(0).").verdict == "unsat"
        with pytest.raises(pihorn.InputError, match=":1:3"):
            pihorn.solve("p(")
    finally:
        signal.signal(signal.SIGCHLD, handler)


def test_each_thread_gets_its_own_answer():
    def infer(least):
        return pihorn.infer(f"init(A). false :- init(A), A < {least}.", jobs=1)

    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(infer, range(10, 26)))
    for least, each in enumerate(found, 10):
        assert each.prolog.never_fails in (f"A >= {least}", f"A > {least - 1}")
