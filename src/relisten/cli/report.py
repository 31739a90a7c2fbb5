"""`relisten report`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import relisten as rl
from relisten.cli.options import Preset, Seed, User
from relisten.cli.reading import reads_log
from relisten.progress import note


def _prepare(options: dict[str, Any]) -> None:
    from relisten.report.page import check_page

    check_page(options["output"])
    if options["comparison"] is not None:
        if options["compare"]:
            raise rl.ParameterError("Give --compare to run a comparison or --comparison, not both.")
        options["compare"] = rl.Comparison.load(options["comparison"])


@partial(reads_log, prepare=_prepare)
def report(
    log: "rl.Log",
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The .html file to write.")
    ] = Path("report.html"),
    title: Annotated[
        str, typer.Option(metavar="TEXT", help="The page's heading.")
    ] = "Listening report",
    user: User = None,
    compare: Annotated[
        bool, typer.Option("--compare", help="Also compare the weightings, which takes minutes.")
    ] = False,
    comparison: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Show the .json file of relisten compare.")
    ] = None,
    calibration: Annotated[
        bool, typer.Option("--calibration", help="Also test how well skips can be foreseen.")
    ] = False,
    preset: Preset = None,
    seed: Seed = 0,
) -> None:
    """Write one offline page with every figure that a log supports.

    \b
    Examples:
      relisten report my_spotify_data.zip -o report.html
      relisten report plays.csv loved.csv --comparison result.json
      relisten report scrobbles.csv --skips gaps --user 42
    """
    settings: dict[str, Any] = {"title": title, "user": user, "preset": preset, "seed": seed}
    page = rl.report(log, output, compare=compare, calibration=calibration, **settings)
    note(f"Wrote {output}, with {len(page.figures)} figures.")
