"""Commands that make a model, or add events to one."""

import inspect
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import relisten as rl
from relisten.checks import expanded
from relisten.cli.options import (
    Bins,
    MaxPlaycount,
    MinRecency,
    ModelFile,
    Outside,
    Prior,
    Seed,
    WeightPreset,
    given_only,
)
from relisten.cli.reading import Command, reads_log
from relisten.progress import note

Number = float | None


def _can_hold_model(path: Path | None) -> Path | None:
    """Fail before the work, and never write a model over a log."""
    from relisten.recommend.file import is_model

    if path is not None:
        place = expanded(path)
        if not place.parent.is_dir():
            raise rl.ParameterError(f"Cannot write {path}: its folder does not exist.")
        if place.is_dir() or (place.exists() and place.stat().st_size and not is_model(place)):
            raise rl.ParameterError(f"{path} exists and is not a model. Choose another name.")
    return path


def _destination(text: str) -> Any:
    return typer.Option("--output", "-o", metavar="MODEL", callback=_can_hold_model, help=text)


def _model_first(command: Command) -> Command:
    """Put MODEL before the LOG... of `reads_log`."""
    sources, model, *options = inspect.signature(command).parameters.values()
    command.__signature__ = inspect.Signature([model, sources, *options])  # type: ignore[attr-defined]
    return command


@reads_log
def train(
    log: "rl.Log",
    output: Annotated[Path, _destination("The file to write.")],
    method: Annotated[
        Literal["ranker", "als"], typer.Option(help="als is the paper's model alone.")
    ] = "ranker",
    settings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take the winner of `relisten compare`.")
    ] = None,
    tune: Annotated[bool, typer.Option("--tune", help="Search for the ALS settings.")] = False,
    scheme: Annotated[
        str | None, typer.Option(metavar="NAME", help="As in `relisten weights`.  [default: log]")
    ] = None,
    alpha: Annotated[Number, typer.Option(help="α: what a weight adds to confidence.")] = None,
    epsilon: Annotated[
        Number, typer.Option(help="ε of the log schemes and sum-confidence.")
    ] = None,
    half_life: Annotated[Number, typer.Option(metavar="DAYS", help="Of the aged schemes.")] = None,
    factors: Annotated[int | None, typer.Option(help="Of ALS.  [default: 64]")] = None,
    penalty: Annotated[Number, typer.Option(help="Of ALS. By default it follows the log.")] = None,
    iterations: Annotated[int | None, typer.Option(help="Of ALS.  [default: 15]")] = None,
    preset: WeightPreset = None,
    prior: Prior = None,
    bins: Bins = None,
    min_recency: MinRecency = None,
    max_playcount: MaxPlaycount = None,
    outside: Outside = None,
    seed: Seed = 0,
) -> None:
    """Train a recommender and write it to one file.

    An option given here overrides what --settings or --tune chose.

    \b
    Examples:
      relisten train plays.csv -o music.relisten
      relisten train plays.csv -o paper.relisten --method als --preset deezer
    """
    from relisten.weights.schemes import warn_of_unused

    given = given_only(
        scheme=scheme,
        alpha=alpha,
        epsilon=epsilon,
        half_life=half_life,
        factors=factors,
        penalty=penalty,
        iterations=iterations,
        preset=preset,
        prior=prior,
        bins=bins,
        min_recency=min_recency,
        max_playcount=max_playcount,
        outside=outside,
    )
    if preset == "none":
        given["preset"] = None
    chosen = list(given)
    if settings is not None and tune:
        raise rl.ParameterError("Give --settings or --tune, not both.")
    if settings is not None:
        given = rl.Settings.load(settings).to_dict() | given
    elif tune:
        given = rl.tune(log, seed=seed).to_dict() | given
    model = rl.Recommender(method, seed=seed, **given)
    warn_of_unused(model.settings.scheme, chosen)
    model.fit(log).save(output)
    note(f"Wrote {output}: {len(model.users):,} users and {len(model.items):,} items.")


@_model_first
@reads_log
def update(
    log: "rl.Log",
    model: ModelFile,
    output: Annotated[
        Path | None, _destination("Write here, and leave the model as it is.")
    ] = None,
) -> None:
    """Add later events, users and items to a model, without training again.

    Events that the model has seen change nothing.

    \b
    Example:
      relisten update music.relisten today.csv
    """
    rl.load(model).update(log).save(output or model)
    note(f"Wrote {output or model}.")
