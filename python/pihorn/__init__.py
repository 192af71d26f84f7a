"""Says whether Horn clauses, a C program or an ABS model can fail, and for exactly which inputs.

>>> import pihorn
>>> pihorn.infer("init(A, B).  false :- init(A, B), A > B.").prolog.never_fails
'B >= A'

Each call runs the wheel's own `pihorn` command in a process of its own.
"""

from importlib import metadata as _metadata

from pihorn._abs import AbsFailure, AbsPrecondition, AbsReport, Obligation, infer_abs, verify_abs
from pihorn._c import COptions, infer_c, verify_c
from pihorn._c_results import CFailure, CPrecondition, CReport, Function, Input, Property, Step
from pihorn._check import Check, check, check_c
from pihorn._command import Options
from pihorn._errors import CrashError, Error, InputError
from pihorn._infer import Example, Inference, Regions, infer
from pihorn._results import Location, Result, Search
from pihorn._solve import Solution, solve

__version__ = _metadata.version("pihorn")

__all__ = [
    "AbsFailure",
    "AbsPrecondition",
    "AbsReport",
    "CFailure",
    "COptions",
    "CPrecondition",
    "CReport",
    "Check",
    "CrashError",
    "Error",
    "Example",
    "Function",
    "Inference",
    "Input",
    "InputError",
    "Location",
    "Obligation",
    "Options",
    "Property",
    "Regions",
    "Result",
    "Search",
    "Solution",
    "Step",
    "check",
    "check_c",
    "infer",
    "infer_abs",
    "infer_c",
    "solve",
    "verify_abs",
    "verify_c",
]
