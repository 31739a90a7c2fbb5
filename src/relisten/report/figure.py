"""A figure with its finding: how it is shown and saved."""

import functools
import html
import io
import os
import re
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, TypeVar

import matplotlib.figure
import matplotlib.style
import polars as pl
from matplotlib.axes import Axes

from relisten.atomic import replacing
from relisten.checks import expanded
from relisten.display import plain
from relisten.errors import OutputError, ParameterError
from relisten.formats.write import check_destination
from relisten.log.log import Log
from relisten.report.style import STYLE, WIDTH

Result = TypeVar("Result")

# Without dates, the same figure gives the same bytes.
_METADATA: dict[str, dict[str, Any]] = {
    ".png": {},
    ".svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
    ".pdf": {"CreationDate": None},
}
_DRAWING = threading.RLock()


@dataclass(frozen=True, eq=False, repr=False)
class Figure:
    """One panel, as wide as a phone or a paper's column. It displays in a notebook."""

    title: str
    finding: str
    """What it shows, computed from the data."""
    data: pl.DataFrame
    """The rows that it is drawn from."""
    draw: Callable[[Axes], None]
    height: float = 2.9
    """In inches."""
    projection: str | None = None
    origin: str = ""
    """The published figure that it repeats, if any."""

    def __repr__(self) -> str:
        return plain(f"<Figure: {self.title}. {self.finding}>")

    def _repr_html_(self) -> str:
        return (
            f'<figure style="max-width: 32em"><b>{html.escape(self.title)}</b><br>{self.to_svg()}'
            f"<figcaption>{html.escape(self.finding)}</figcaption></figure>"
        )

    def to_matplotlib(self) -> matplotlib.figure.Figure:
        """A new Matplotlib figure, which is the caller's to change."""
        with self._styled():
            canvas = matplotlib.figure.Figure((WIDTH, self.height))
            # Fixed margins take half the time of a layout engine, and line the panels up.
            bottom, top = 0.5 / self.height, 1 - 0.34 / self.height
            canvas.subplots_adjust(left=0.125, right=0.955, bottom=bottom, top=top)
            self.draw(canvas.add_subplot(projection=self.projection))
            return canvas

    def to_svg(self) -> str:
        """An `<svg>` element, which can share a page with others."""
        written = io.BytesIO()
        self._write(written, ".svg", dpi=220)
        svg = written.getvalue().decode()
        return re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .png (300 dpi), .svg or .pdf file, whole or not at all."""
        extension = check_picture(path)
        with replacing(path) as draft:
            self._write(draft, extension, dpi=300)

    def _write(self, target: Path | io.BytesIO, extension: str, dpi: int) -> None:
        with self._styled():
            self.to_matplotlib().savefig(
                target, format=extension[1:], dpi=dpi, metadata=_METADATA[extension]
            )

    @contextmanager
    def _styled(self) -> Iterator[None]:
        # Matplotlib's settings are global, so threads take turns.
        salt = {"svg.hashsalt": ascii(self.title + self.finding)}
        with _DRAWING, matplotlib.style.context(["default", STYLE | salt]):
            yield


def check_picture(path: str | os.PathLike[str]) -> str:
    """The extension of `path`, or an OutputError if a figure cannot be saved there."""
    return check_output(path, _METADATA)


def check_output(path: str | os.PathLike[str], extensions: Collection[str]) -> str:
    """The extension of `path`, which must be one of `extensions` and in a folder to write to."""
    if (extension := expanded(path).suffix.lower()) not in extensions:
        raise OutputError(f"Cannot write {path}. End its name in {' or '.join(extensions)}.")
    check_destination(path)
    return extension


class FigureCall(Protocol):
    """Takes a log and settings, or the result of an analysis that was already run."""

    __name__: str

    def __call__(self, source: Any, /, **settings: Any) -> Figure: ...


def from_log(
    analyse: Callable[..., Result], origin: str = ""
) -> Callable[[Callable[[Result], Figure]], FigureCall]:
    """Let a function that draws the result of `analyse` also take its log and settings."""

    def decorate(draw: Callable[[Result], Figure]) -> FigureCall:
        @functools.wraps(draw)
        def call(source: Any, /, **settings: Any) -> Figure:
            if isinstance(source, Log):
                source = analyse(source, **settings)
            elif settings or not isinstance(source, draw.__annotations__["source"]):
                raise ParameterError(f"Give {draw.__name__} a log, as rl.read returns it.")
            return replace(draw(source), origin=origin)

        del call.__wrapped__  # So that help shows the settings.
        return call

    return decorate
