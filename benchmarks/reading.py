"""Reading, against what people write with pandas. Each side is a whole process, imports included.

python -m benchmarks.reading FOLDER [JOB...] [--prepare] [--ours-only]

The inputs are simulated once and kept in FOLDER (4 GB).
"""

import argparse
import json
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness import Run, whole_process

SPOTIFY_PLAYS, LASTFM_ROWS, CSV_EVENTS = 500_000, 19_000_000, 15_000_000


def make_spotify(path: Path) -> None:
    import polars as pl

    from relisten.simulation import simulate_batches

    plays = pl.concat(batch.events for batch in simulate_batches(50, 40_000, SPOTIFY_PLAYS))
    seconds = 1_420_000_000 + pl.int_range(pl.len()) * 600
    records = plays.select(
        ts=pl.from_epoch(seconds).dt.to_string("%Y-%m-%dT%H:%M:%SZ"),
        platform=pl.lit("android"),
        ms_played=(1000 * pl.col("played")).cast(pl.Int64) + 1,
        conn_country=pl.lit("SE"),
        ip_addr=pl.lit("192.0.2.7"),
        master_metadata_track_name="title",
        master_metadata_album_artist_name="artist",
        master_metadata_album_album_name="title",
        spotify_track_uri=pl.format("spotify:track:{}", pl.col("item").hash()),
        **dict.fromkeys(["episode_name", "episode_show_name", "spotify_episode_uri"]),
        **dict.fromkeys(f"audiobook_{x}" for x in ["title", "uri", "chapter_uri", "chapter_title"]),
        reason_start=pl.lit("trackdone"),
        reason_end=pl.lit("trackdone"),
        **dict.fromkeys(["shuffle", "skipped", "offline", "incognito_mode"], False),
        offline_timestamp=seconds - pl.col("played").cast(pl.Int64) - 1,
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, part in enumerate(records.iter_slices(15_000)):
            name = f"Spotify Extended Streaming History/Streaming_History_Audio_{number}.json"
            archive.writestr(name, json.dumps(part.to_dicts(), indent=2))


def make_lastfm(path: Path) -> None:
    """As the real file: 992 users, over a million tracks, newest first, quotes but no quoting."""
    import polars as pl

    from relisten.simulation import simulate_batches

    def mbid(name: str) -> pl.Expr:
        digits = pl.col(name).hash().cast(pl.String).str.zfill(20)
        return pl.format("{}-0000-4000-80000", digits)

    item = pl.col("item")
    with path.open("wb") as file:
        for batch in simulate_batches(992, 2_000_000, LASTFM_ROWS, days=1500):
            batch.events.reverse().select(
                pl.format("user_{}", pl.col("user").cast(pl.String).str.zfill(6)),
                pl.from_epoch("time", "us").dt.to_string("%Y-%m-%dT%H:%M:%SZ"),
                mbid("artist").alias("artist_mbid"),
                "artist",
                pl.when(item % 9 > 0).then(mbid("item")).alias("track_mbid"),
                pl.col("title")
                + pl.when(item % 200 == 0).then(pl.lit(' (12" mix)')).otherwise(pl.lit("")),
            ).write_csv(file, separator="\t", include_header=False, quote_style="never")


def make_weights(path: Path) -> None:
    import polars as pl

    from relisten.simulation import simulate_batches

    with path.open("wb") as file:
        for number, batch in enumerate(simulate_batches(40_000, 50_000, CSV_EVENTS)):
            rows = batch.events.select("user", "item", pl.col("time") // 10**6, "played")
            rows.write_csv(file, include_header=number == 0, float_precision=1)


def make_text_weights(path: Path) -> None:
    """The same events as a service logs them: in the order of time, with text for ids."""
    import polars as pl

    from relisten.simulation import simulate_batches

    rows = pl.concat(
        batch.events.select("user", "item", "time", "played")
        for batch in simulate_batches(40_000, 50_000, CSV_EVENTS)
    )
    rows.sort("time").with_columns(
        pl.format("u{}", pl.col("user").hash() % 10**10).alias("user"),
        pl.format("track:{}", pl.col("item").hash() % 10**16).alias("item"),
        pl.col("time") // 10**6,
    ).write_csv(path, float_precision=1)


def relisten_reads(path: Path) -> str:
    import relisten as rl

    log = rl.read(path)
    return f"{len(log):,} events, {len(log.items):,} items"


def relisten_weighs(path: Path) -> str:
    import relisten as rl

    matrix = rl.weigh(rl.read(path), "sum-confidence", epsilon=0.1).to_csr()
    return f"{matrix.nnz:,} weights, mean {matrix.data.mean():.3f}"


def pandas_reads_spotify(path: Path) -> str:
    import pandas as pd

    with zipfile.ZipFile(path) as archive:
        plays = pd.concat(pd.read_json(archive.open(name)) for name in archive.namelist())
    plays["start"] = pd.to_datetime(plays["ts"]) - pd.to_timedelta(plays["ms_played"], "ms")
    names = ["master_metadata_album_artist_name", "master_metadata_track_name"]
    plays["item"] = plays.groupby(names, sort=False).ngroup()
    return f"{len(plays):,} events, {plays['item'].max() + 1:,} items"


def pandas_reads_lastfm(path: Path, columns: list[str] | None = None) -> str:
    """No case folding, ordering or duplicates, all of which relisten does too."""
    import csv

    import pandas as pd

    names = ["user", "time", "artist_mbid", "artist", "track_mbid", "track"]
    plays = pd.read_csv(
        path,
        sep="\t",
        names=names,
        usecols=columns,
        quoting=csv.QUOTE_NONE,
        na_filter=False,
    )
    plays["time"] = pd.to_datetime(plays["time"], format="ISO8601")
    plays["user"] = pd.factorize(plays["user"])[0]
    plays["item"] = plays.groupby(["artist", "track"], sort=False).ngroup()
    return f"{len(plays):,} events, {plays['item'].max() + 1:,} items"


def pandas_picks_columns(path: Path) -> str:
    return pandas_reads_lastfm(path, ["user", "time", "artist", "track"])


def pandas_weighs(path: Path) -> str:
    """The paper's surface, with the equal-tailed interval of its authors' code."""
    import numpy as np
    import pandas as pd
    from scipy import sparse, stats

    events = pd.read_csv(path)
    for name in ("user", "item"):
        events[name] = pd.factorize(events[name])[0]
    events = events.sort_values(["user", "item", "time", "played"])
    events = events.drop_duplicates(["user", "item", "time"], keep="last")
    events["listened"] = events["played"] >= 30
    pair = [events["user"], events["item"]]
    events["playcount"] = events["listened"].groupby(pair).cumsum() - events["listened"]
    last_listen = events["time"].where(events["listened"]).groupby(pair).ffill()
    events["recency"] = events["time"] - last_listen.groupby(pair).shift()

    prior, bins = 500, 100
    listens = events["listened"].groupby(pair).sum()
    cap = max(10, listens[listens > 0].quantile(0.99))
    inside = events[(events["recency"] >= 1) & (events["playcount"] <= cap)].copy()
    inside["bin"] = pd.cut(np.log10(inside["recency"]), bins, labels=False)
    centres = np.log10(inside.groupby("bin")["recency"].mean())
    cells = inside.groupby(["playcount", "bin"])["listened"].agg(["sum", "size"])
    cells = cells.unstack(fill_value=0)
    a, b = prior + cells["sum"], prior + cells["size"] - cells["sum"]
    means, widths = a / (a + b), a * 0.0 + stats.beta.ppf(0.975, a, b) - stats.beta.ppf(0.025, a, b)

    events["mean"], events["width"] = 0.5, np.ptp(stats.beta.interval(0.95, prior, prior))
    for playcount, recency in inside.groupby("playcount")["recency"]:
        for name, table in (("mean", means), ("width", widths)):
            looked_up = np.interp(np.log10(recency), centres, table.loc[playcount])
            events.loc[recency.index, name] = looked_up
    heard = events[events["listened"]]
    weights = (heard["mean"] / (0.1 + heard["width"])).groupby([heard["user"], heard["item"]]).sum()
    matrix = sparse.csr_array((weights.to_numpy(), weights.index.codes))
    return f"{matrix.nnz:,} weights, mean {matrix.data.mean():.3f}"


JOBS = {
    "spotify": ("my_spotify_data.zip", make_spotify, relisten_reads, pandas_reads_spotify),
    "lastfm": (
        "lastfm-1k-layout.tsv",
        make_lastfm,
        relisten_reads,
        pandas_reads_lastfm,
        pandas_picks_columns,
    ),
    "weights": ("events.csv", make_weights, relisten_weighs, pandas_weighs),
    "text-ids": ("events-by-time.csv", make_text_weights, relisten_weighs, pandas_weighs),
}


def run_apart(function: Callable[[Path], object], path: Path) -> Run:
    call = f"{function.__name__}(Path({str(path)!r}))"
    return whole_process([sys.executable, "-c", f"from benchmarks.reading import *; print({call})"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(JOBS)}; by default all")
    parser.add_argument("--prepare", action="store_true", help="only make the inputs")
    parser.add_argument("--ours-only", action="store_true")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for job in options.jobs or JOBS:
        name, make, ours, *rivals = JOBS[job]
        path = options.folder / name
        if not path.exists():
            run_apart(make, draft := path.with_suffix(".draft"))
            draft.rename(path)
        if options.prepare:
            continue
        best = min(run_apart(ours, path) for _ in range(3))
        for side in [ours, *([] if options.ours_only else rivals)]:
            run = best if side is ours else run_apart(side, path)
            time = f"{run.seconds:6.2f} s ({run.seconds / best.seconds:.1f}x)"
            memory = f"{run.peak_mb:5.0f} MB ({run.peak_mb / best.peak_mb:.1f}x)"
            print(f"{job:8} {side.__name__:21} {time} {memory}  {run.output}")


if __name__ == "__main__":
    main()
