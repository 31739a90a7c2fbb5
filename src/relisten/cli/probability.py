"""The command that predicts listens."""

from pathlib import Path
from typing import Annotated

import typer

import relisten as rl
from relisten.cli.options import Output
from relisten.cli.output import deliver
from relisten.cli.reading import reads_log
from relisten.progress import note


def _drawable(path: Path | None) -> Path | None:
    if path is not None:
        from relisten.report.figure import check_picture

        check_picture(path)
    return path


@reads_log
def listen_probability(
    log: "rl.Log",
    output: Output = None,
    plot: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", callback=_drawable, help="Draw the calibration as .png, .svg or .pdf."
        ),
    ] = None,
    test_share: Annotated[
        float, typer.Option(metavar="SHARE", help="The later part of the events, which is scored.")
    ] = 0.3,
) -> None:
    """Predict each listen or skip from earlier events.

    It prints the log loss, AUC and calibration on the later events. With -o it also writes every
    event with its probability.

    \b
    Example:
      relisten listen-probability my_spotify_data.zip -o events.csv --plot calibration.png
    """
    evaluation = rl.evaluate_listen_probability(log, test_share)
    print(evaluation)
    if output is not None:
        deliver(log.events.with_columns(probability=evaluation.probability), output)
    if plot is not None:
        rl.figures.calibration(evaluation).save(plot)
        note(f"Wrote {plot}.")
