"""Commands for curves and weights."""

from typing import Annotated, Literal

import typer

import relisten as rl
from relisten.cli.options import (
    Bins,
    By,
    MaxPlaycount,
    MinRecency,
    Output,
    Outside,
    Preset,
    Prior,
    Timezone,
    WeightPreset,
    given_only,
)
from relisten.cli.output import deliver
from relisten.cli.reading import reads_log
from relisten.progress import note

_AXES = {
    "bins": "recency",
    "min_recency": "recency",
    "max_playcount": "playcount",
    "outside": "both",
}


@reads_log
def curve(
    log: "rl.Log",
    by: Annotated[
        Literal["playcount", "recency", "both"], typer.Option(help="both gives the surface.")
    ] = "playcount",
    output: Output = None,
    preset: Preset = None,
    prior: Prior = None,
    bins: Bins = None,
    min_recency: MinRecency = None,
    max_playcount: MaxPlaycount = None,
    outside: Outside = None,
) -> None:
    """Show the chance of a listen by play count or recency.

    Each row has its events, its listens, and the mean and 95% HDI of its Beta posterior.

    \b
    Examples:
      relisten curve plays.csv --by recency --bins 20
      relisten curve plays.csv --by both --preset deezer -o surface.csv
    """
    given = given_only(
        bins=bins, min_recency=min_recency, max_playcount=max_playcount, outside=outside
    )
    for name in given:
        if by not in ("both", _AXES[name]):
            raise rl.ParameterError(f"--{name.replace('_', '-')} needs --by {_AXES[name]}.")
    given |= {"preset": preset, "prior": prior}
    if by == "playcount":
        table = rl.playcount_curve(log, **given)
    elif by == "recency":
        table = rl.recency_curve(log, **given)
    else:
        table = rl.Surface.fit(log, **given).cells
    if table["listens"].sum() == table["events"].sum():
        note("No event here is a skip, so only the prior shapes the means. See --skips gaps.")
    deliver(table, output)


@reads_log
def weights(
    log: "rl.Log",
    scheme: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="The paper's linear, log, log-popularity, sum-posterior, log-sum-posterior or "
            "sum-confidence; or binary, decay, aged-confidence, context-confidence, "
            "cluster-confidence, typical-confidence, loved, signed or combined.",
        ),
    ] = "sum-confidence",
    output: Output = None,
    epsilon: Annotated[float, typer.Option(help="ε of the log schemes and sum-confidence.")] = 0.1,
    count_skips: Annotated[
        bool, typer.Option("--count-skips", help="Sum posteriors over skips too.")
    ] = False,
    half_life: Annotated[
        float, typer.Option(metavar="DAYS", help="How fast events fade in the schemes that age.")
    ] = 90.0,
    skip_weight: Annotated[float, typer.Option(help="The listens that a skip cancels.")] = 0.5,
    love_weight: Annotated[float, typer.Option(help="The listens that a love is worth.")] = 10.0,
    ban_weight: Annotated[
        float, typer.Option(help="The listens that a ban counts against.")
    ] = 10.0,
    by: By = None,
    timezone: Timezone = "UTC",
    preset: WeightPreset = "paper",
    prior: Prior = None,
    bins: Bins = None,
    min_recency: MinRecency = None,
    max_playcount: MaxPlaycount = None,
    outside: Outside = None,
) -> None:
    """Give each user-item pair a confidence weight.

    \b
    Examples:
      relisten weights plays.csv --scheme sum-confidence -o weights.parquet
      relisten weights plays.csv --scheme sum-posterior --preset deezer -o weights.csv
      relisten weights plays.csv --by daypart --timezone Europe/Paris -o weights.csv
      relisten weights plays.csv loves.csv --scheme combined --half-life 30 -o weights.csv
    """
    from relisten.log.footprint import require_memory
    from relisten.weights.schemes import warn_of_unused
    from relisten.weights.settings import Settings
    from relisten.weights.weigh import weigh_by_partition

    if output is None:
        require_memory(log, "Printing the weights, rather than writing them with -o,", per_pair=500)

    grid = given_only(
        prior=prior,
        bins=bins,
        min_recency=min_recency,
        max_playcount=max_playcount,
        outside=outside,
    )
    settings = Settings(
        epsilon, count_skips, half_life, skip_weight, love_weight, ban_weight, by or None, timezone
    )
    changed = [name for name, value in vars(settings).items() if value != getattr(Settings, name)]
    warn_of_unused(scheme, [*changed, *grid])
    surface = rl.Surface.fit(log, preset=None if preset == "none" else preset, **grid)
    parts = weigh_by_partition(log, scheme, surface=surface, **vars(settings))
    deliver((part.to_frame() for part in parts), output)
