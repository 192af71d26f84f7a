"""Runs the wheel's binary. Calls share no state, and no engine runs in the interpreter."""

import json
import os
import re
import signal
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from importlib import metadata
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any, TypeAlias, TypedDict, TypeVar

from pihorn._errors import CrashError, InputError

File: TypeAlias = str | os.PathLike[str]
Json: TypeAlias = dict[str, Any]
Item = TypeVar("Item")

RESULT_CODES = (0, 10, 20)
BAD_INPUT_CODE = 2


class Options(TypedDict, total=False):
    """What every call takes.

    Attributes:
        timeout: Seconds on the wall clock, with those for reading objects of z3py. The default is
            60.
        memory: Megabytes over all processes. The default is no limit.
        jobs: How many cores to use. The default is all.
        flags: Further words for the command line.
    """

    timeout: float | None
    memory: int | None
    jobs: int | None
    flags: Sequence[str] | None


@cache
def binary() -> str:
    """The command that was installed with this module, whatever PATH holds."""
    wheel = metadata.distribution("pihorn")
    # `pip install --target` moves the command beside the module, and records its former place.
    for file in ("bin/pihorn", *map(str, wheel.files or ())):
        if file.endswith("bin/pihorn") and (path := Path(str(wheel.locate_file(file)))).is_file():
            return str(path)
    raise CrashError("the pihorn command was not installed with this module; install the wheel")


def operand(file: File) -> str:
    """A file's name, spelt so that it is taken neither for a flag nor for standard input."""
    name = os.fsdecode(file)
    return f"./{name}" if name.startswith("-") else name


def flag(name: str, value: str | float | None) -> list[str]:
    """The word for an option, if it is set. The `=` keeps any value from being a flag."""
    return [] if value is None else [f"--{name}={value}"]


def file_flag(name: str, file: File | None) -> list[str]:
    """The word for an option that names a file, if it is set."""
    return [] if file is None else flag(name, os.fsdecode(file))


def switch(name: str, is_on: bool) -> list[str]:
    """The word for an option without a value, if it is on."""
    return [f"--{name}"] if is_on else []


def several(name: str, items: Sequence[Item] | None) -> Sequence[Item]:
    """Refuses one string, whose letters would count as the items."""
    if isinstance(items, str | bytes | os.PathLike):
        raise TypeError(f"{name} takes a list, such as [{items!r}]")
    return items or ()


def run(words: Sequence[str], key: str, text: str | None, options: Options) -> Json:
    """The object that the command prints for `words`, which must have `key`.

    `text` goes to its standard input. With None it waits there until its time limit, and so gives
    its inconclusive result.
    """
    for name in options:
        if name not in Options.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {name!r}")
    limits = [
        *flag("timeout", options.get("timeout")),
        *flag("memory", options.get("memory")),
        *flag("jobs", options.get("jobs")),
    ]
    flags = several("flags", options.get("flags"))
    code, printed, message = _communicate([binary(), *words, "--json", *limits, *flags], text)
    if _is_refusal(code, message):
        cause, newline, place = message.removeprefix("error: ").partition("\n")
        raise InputError(cause.replace("`--inputs`", "`inputs=`") + newline + place)
    if code not in RESULT_CODES:
        how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        raise CrashError(f"pihorn {how}\n{message}".strip())
    try:
        result = json.loads(printed)
    except ValueError:
        result = None
    if isinstance(result, dict) and key in result:
        return result
    if flags:
        raise InputError(f"flags={flags!r} asks for another kind of result; run the command for it")
    raise CrashError(f"pihorn printed no result\n{message}".strip())


def _is_refusal(code: int, message: str) -> bool:
    if signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN:
        # The kernel then discards exit codes.
        return re.search("^error: ", message, re.MULTILINE) is not None
    return code == BAD_INPUT_CODE


def _communicate(command: Sequence[str], text: str | None) -> tuple[int, bytes, str]:
    # The child stays in this process group, so Ctrl-C also ends the calls of other threads.
    try:
        child = Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE)
    except OSError as error:
        raise CrashError(f"cannot start pihorn: {error}") from error
    except ValueError as error:
        raise InputError(f"an argument cannot stand on a command line: {error}") from error
    with child, ExitStack() as cleanup:
        # Its engines and its preprocessor end with it.
        cleanup.callback(child.wait)
        cleanup.callback(child.kill)
        if text is None and child.stdin:
            # A second descriptor keeps the pipe open.
            cleanup.callback(os.close, os.dup(child.stdin.fileno()))
        # The command names the place of a lone surrogate, as of any other text that is not UTF-8.
        printed, message = child.communicate((text or "").encode(errors="surrogatepass"))
    return child.returncode, printed, message.decode(errors="replace").strip()
