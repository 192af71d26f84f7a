"""The commands for C."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Unpack, cast

from pihorn._c_results import CPrecondition, CReport
from pihorn._command import File, Options, file_flag, flag, operand, run, several, switch
from pihorn._plot import run_with_page


class COptions(Options, total=False):
    """What the program is, and what counts as a failure.

    `Options` has the keywords that every call takes.

    Attributes:
        function: Where runs start. The default is `main`, or without that each function in turn.
        include_dirs: The folders to search for headers.
        defines: Macros by name. None defines one as `-D NAME` does.
        checks: The checks that replace the default ones.
        also_check: The checks to add.
        property: The name or the file of a property of SV-COMP.
        memory_model: What the threads' accesses to memory mean.
    """

    function: str | None
    include_dirs: Sequence[File] | None
    defines: Mapping[str, str | int | None] | None
    checks: Sequence[str] | None
    also_check: Sequence[str] | None
    property: File | None
    memory_model: Literal["rc11", "sc", "tso", "pso"] | None


def program(files: Sequence[File], options: COptions) -> tuple[list[str], Options]:
    """The words that say what is verified, and the options that are not about C."""
    rest: dict[str, Any] = dict(options)
    words = [
        *flag("function", rest.pop("function", None)),
        *file_flag("property", rest.pop("property", None)),
        *flag("mm", rest.pop("memory_model", None)),
    ]
    if (checks := rest.pop("checks", None)) is not None:
        words += flag("checks", ",".join(several("checks", checks)))
    for check in several("also_check", rest.pop("also_check", ())):
        words += flag("also-check", check)
    for folder in several("include_dirs", rest.pop("include_dirs", ())):
        words += ["-I", operand(folder)]
    words += _macros(rest.pop("defines", None) or {})
    return [*words, *map(operand, files)], cast(Options, rest)


def _macros(defines: Mapping[str, str | int | None]) -> list[str]:
    if not isinstance(defines, Mapping):
        raise TypeError("defines takes a dict, such as {'N': 1, 'DEBUG': None}")
    words = []
    for name, value in defines.items():
        # C has no `True`, and `#if True` would be false.
        value = int(value) if isinstance(value, bool) else value
        words += ["-D", name if value is None else f"{name}={value}"]
    return words


def verify_c(
    *files: File,
    unwind: int | None = None,
    all_failures: bool = False,
    certificate: File | None = None,
    **options: Unpack[COptions],
) -> CReport:
    """Proves a program or a library safe, or finds runs of it that fail.

    `unwind` bounds loops and recursion. `all_failures` goes on after a failure until each check
    has a verdict. A proof is stored in the file `certificate`, for `check_c`. `COptions` has
    the other keywords.
    """
    words, rest = program(files, options)
    flags = [
        *flag("unwind", unwind),
        *switch("all-failures", all_failures),
        *file_flag("certificate", certificate),
    ]
    return CReport._read(run(["verify-c", *words, *flags], "verdict", "", rest))


def infer_c(*files: File, plot: bool = True, **options: Unpack[COptions]) -> CPrecondition:
    """Finds a condition under which `function` cannot fail."""
    if options.get("function") is None:
        raise TypeError("infer_c needs function=")
    words, rest = program(files, options)
    return CPrecondition._read(*run_with_page(["infer", *words], "", rest, plot=plot))
