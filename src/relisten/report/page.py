"""`rl.report`: one page with everything that a log supports."""

import html
import os
from dataclasses import dataclass, replace
from datetime import datetime
from importlib.metadata import version
from typing import Any

import jinja2
import polars as pl

from relisten import checks
from relisten.atomic import replacing
from relisten.compare import Comparison
from relisten.compare import compare as run_comparison
from relisten.display import plain
from relisten.errors import InputError
from relisten.log.log import Log, require_log
from relisten.log.lookup import user_code
from relisten.log.summary import Summary, inspect
from relisten.report import sections, words
from relisten.report.figure import Figure, check_output
from relisten.report.sections import Section
from relisten.uncertainty.presets import preset_named
from relisten.units import DAY_SECONDS

PathLike = str | os.PathLike[str]


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """A page that needs no network and runs no script. It displays in a notebook."""

    html: str
    figures: dict[str, Figure]
    """Those on the page, by their names in `rl.figures`."""

    def __repr__(self) -> str:
        return f"<Report: {len(self.figures)} figures, {len(self.html) / 1000:,.0f} kB>"

    def _repr_html_(self) -> str:
        return f'<iframe srcdoc="{html.escape(self.html)}" width="100%" height="720"></iframe>'

    def save(self, path: PathLike) -> None:
        """Write an .html file, whole or not at all."""
        check_page(path)
        with replacing(path) as draft:
            draft.write_bytes(self.html.encode(errors="replace"))


def report(
    log: Log,
    output: PathLike | None = None,
    *,
    title: str = "Listening report",
    user: Any = None,
    compare: bool | Comparison | PathLike = False,
    calibration: bool = False,
    preset: str | None = None,
    seed: int = 0,
) -> Report:
    """Both papers' figures on `log`, each with a sentence on what it shows.

    Args:
        output: An .html file to write the page to.
        user: Report on this listener alone.
        compare: True runs `rl.compare`, which takes minutes. Or give its result or .json file.
        calibration: Also test `rl.listen_probability`, which takes some seconds.
        preset: The paper's priors and bins for the curves: "paper", "deezer" or "lastfm".
        seed: For the bootstraps.

    >>> import relisten as rl
    >>> "recency" in rl.report(rl.simulate(users=20, items=50, events=1000)).figures
    True
    """
    require_log(log)
    if output is not None:
        check_page(output)
    if isinstance(compare, str | os.PathLike):
        compare = Comparison.load(compare)
    elif not isinstance(compare, Comparison):
        compare = checks.flag("compare", compare)
    calibration = checks.flag("calibration", calibration)
    seed = checks.integer("seed", seed, least=0)
    whole = preset_named(preset).labelled(log)
    log = whole if user is None else _alone(whole, user_code(whole, user))
    summary = inspect(log)

    parts = [sections.listener(whole, user)] if summary.users == 1 else []
    parts += sections.curves(log, preset, seed)
    if calibration:
        parts.append(sections.calibration(log, seed))
    parts += sections.feedback(log, seed)
    if compare:
        parts.append(_compared(whole, compare, seed))
    if summary.users > 1:
        parts.append(sections.listeners(summary.users))

    page = Report(
        _render(title=title, user=user, preset=preset, summary=summary, sections=parts),
        {name: figure for part in parts for name, figure in part.figures.items()},
    )
    if output is not None:
        page.save(output)
    return page


def check_page(path: PathLike) -> None:
    """Raise an OutputError unless the page can be written at `path`."""
    check_output(path, (".html", ".htm"))


def _alone(log: Log, code: int) -> Log:
    own = log.derive(lambda partition: partition.select(partition.user == code))
    return replace(own, coded_feedback=log.coded_feedback.filter(pl.col("user") == code))


def _compared(log: Log, given: bool | Comparison, seed: int) -> Section:
    try:
        result = given if isinstance(given, Comparison) else run_comparison(log, seed=seed)
    except InputError as reason:
        return Section("comparison", sections.COMPARISON, notes=[str(reason)])
    return sections.compared(result, len(log))


def _render(summary: Summary, **values: Any) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__ or "", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: plain(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"number": "{:,}".format, "day": _day, "counted": words.counted}
    pages.filters |= {"shortened": words.shortened, "name": words.track_name}
    template = pages.get_template("page.html")
    return template.render(summary=summary, version=version("relisten"), **values)


def _day(time: datetime | float) -> str:
    return (
        f"{time.day} {time:%b %Y}"
        if isinstance(time, datetime)
        else f"day {time // DAY_SECONDS:,.0f}"
    )
