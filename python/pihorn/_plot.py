"""The page of `--html`, and how a notebook shows it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory

from pihorn._command import Json, Options, file_flag, run, several
from pihorn._errors import InputError
from pihorn._results import Search


@dataclass(frozen=True, kw_only=True)
class Plotted(Search):
    """A result that may have a plot.

    `Search` and `Result` explain the other fields.

    Attributes:
        html: A whole page that plots the regions, unless `plot` was off or a limit ended reading.
    """

    html: str | None = field(repr=False, compare=False)

    def _repr_html_(self) -> str | None:
        if self.html is None:
            return None
        # Without `allow-same-origin`, the page's script cannot reach the notebook.
        return (
            '<iframe sandbox="allow-scripts" title="A plot of the regions" '
            f'style="width: 100%; height: 48em; border: 0" srcdoc="{escape(self.html)}"></iframe>'
        )


def run_with_page(
    words: Sequence[str], text: str | None, options: Options, *, plot: bool
) -> tuple[Json, str | None]:
    """The command's object, and its page if one is wanted and was written."""
    if not plot:
        return run(words, "precondition", text, options), None
    if any(
        str(word).partition("=")[0] == "--html" for word in several("flags", options.get("flags"))
    ):
        raise InputError("the page is the result's `html`; to have --html write it, set plot=False")
    with TemporaryDirectory(prefix="pihorn-") as folder:
        page = Path(folder, "plot.html")
        json = run([*words, *file_flag("html", page)], "precondition", text, options)
        return json, page.read_bytes().decode() if page.exists() else None
