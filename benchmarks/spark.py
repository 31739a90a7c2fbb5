"""relisten.spark beside plain Spark SQL, and our ALS beside MLlib's, on the same cores.

    python -m benchmarks.spark weights --events 10M
    python -m benchmarks.spark als

Both ways to the weights go from Parquet to Parquet under the paper's surface, after a warm-up on
a small log. The weights must agree.
"""

import argparse
import math
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

import relisten as rl
import relisten.spark as rls
from benchmarks.harness import best_time
from benchmarks.scale import count, simulate_files
from relisten.als.model import loss
from relisten.spark.mllib import factors_of, mllib_like, ratings_of
from relisten.threads import thread_count

EPSILON, BINS, CAP, STRENGTH, LEAST = 0.1, 100, 57, 500, 134
ROUNDS = 5

# One shuffle and one sort serve both windows. It does not look for duplicates, as relisten does.
HISTORY = """
select user, item, listened,
    count_if(listened) over earlier as playcount,
    (time - max(if(listened, time, null)) over earlier) / 1e6 as recency
from (select user, item, unix_micros(cast(time as timestamp)) as time, played >= 30 as listened
      from plays)
window earlier as (
    partition by user, item order by time rows between unbounded preceding and 1 preceding)
"""


def sql_weights(spark, source, target):
    spark.read.parquet(source).createOrReplaceTempView("plays")
    history = spark.sql(HISTORY).cache()
    history.createOrReplaceTempView("history")
    least, most = (
        history.where(f"recency >= {LEAST}").selectExpr("min(recency)", "max(recency)").first()
    )
    width = math.log(most / least) / BINS
    inside = f"playcount between 1 and {CAP} and recency >= {LEAST}"
    place = f"least(cast(ln(recency / {least}d) / {width}d as int), {BINS - 1})"
    tally = spark.sql(
        f"select playcount, {place}, count(*), count_if(listened), sum(recency) "
        f"from history where {inside} group by 1, 2"
    ).collect()
    cells, prior = sql_cells(tally, np.geomspace(least, most, BINS + 1))
    spark.createDataFrame(cells.to_arrow()).createOrReplaceTempView("cells")

    def read(name):
        slope = f"if(ln(recency) > knot, {name}_up, {name}_down)"
        return f"({name} + (ln(recency) - knot) * {slope})"

    spark.sql(
        f"""select /*+ broadcast(cells) */ user, item,
            sum(coalesce({read("mean")} / ({EPSILON}d + {read("width")}), {prior}d)) as weight
        from history left join cells
            on cell = if({inside}, (playcount - 1) * {BINS} + {place}, null)
        where listened group by user, item"""
    ).write.parquet(target, mode="overwrite")
    history.unpersist()


def sql_cells(tally, edges):
    """Each cell's posterior with its slopes to either side, and the weight of an event outside."""
    events, listens, seconds = counts = np.zeros((3, CAP, BINS))
    for playcount, place, *sums in tally:
        counts[:, playcount - 1, place] = sums
    centres = np.sqrt(edges[:-1] * edges[1:])
    knots = np.log(np.divide(seconds.sum(0), events.sum(0), out=centres, where=events.any(0)))
    a, b = STRENGTH + listens, STRENGTH + events - listens
    low, high = rl.hdi(a, b)
    cells = {"cell": np.arange(CAP * BINS), "knot": np.tile(knots, CAP)}
    for name, values in (("mean", a / (a + b)), ("width", high - low)):
        slopes = np.pad(np.diff(values) / np.diff(knots), ((0, 0), (1, 1)))
        sides = {name: values, f"{name}_down": slopes[:, :-1], f"{name}_up": slopes[:, 1:]}
        cells |= {column: side.ravel() for column, side in sides.items()}
    low, high = rl.hdi(STRENGTH, STRENGTH)
    return pl.DataFrame(cells), 0.5 / (EPSILON + high - low)


def our_weights(spark, source, target):
    log = rls.read(spark.read.parquet(source))
    weights = rls.weights(log, surface=rl.Surface.fit(log, preset="deezer"), epsilon=EPSILON)
    weights.write.parquet(target, mode="overwrite")


def compare_weights(spark, events, folder):
    for size in (300_000, events):
        source = folder / str(size) / "input" / "plays.parquet"
        if not source.exists():
            source.parent.parent.mkdir(parents=True, exist_ok=True)
            simulate_files(size, source.parent)
        targets = {way: source.parent.parent / way.__name__ for way in (our_weights, sql_weights)}
        # They take turns, since the JVM goes on warming up and the machine's speed drifts.
        for _ in range(ROUNDS):
            ours, theirs = (
                best_time(partial(way, spark, str(source), str(target)), 1)[0]
                for way, target in targets.items()
            )
            times = f"relisten {ours:.1f} s, SQL {theirs:.1f} s, {theirs / ours:.2f}x"
            print(f"{size:,} events: {times}", flush=True)
        written = (pl.read_parquet(target / "*.parquet") for target in targets.values())
        assert_frame_equal(*(weights.sort("user", "item") for weights in written), rel_tol=1e-6)


def compare_als(spark, events):
    confidence = rl.weigh(rl.simulate(events // 160, events // 340, events), "log").to_confidence()
    als = rl.ALS(factors=32, penalty=0, penalty_per_entry=0.1, iterations=15)
    ratings = ratings_of(spark, confidence).repartition(thread_count()).cache()
    ratings.count()
    mllib = mllib_like(als).setNumBlocks(thread_count())
    mllib.copy().setMaxIter(1).fit(ratings)
    theirs, model = best_time(lambda: mllib.fit(ratings), 1)
    ours, _ = best_time(lambda: als.fit(confidence), 2)
    their_loss = loss(*factors_of(model, confidence.shape), confidence, 0, als.penalty_per_entry)
    print(
        f"{confidence.nnz:,} pairs: relisten {ours:.2f} s (loss {als.loss(confidence):,.0f}), "
        f"MLlib {theirs:.1f} s (loss {their_loss:,.0f}), {theirs / ours:.0f}x"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["weights", "als"])
    parser.add_argument("--events", type=count)
    parser.add_argument("--folder", type=Path, help="keeps the simulated files")
    options = parser.parse_args()
    settings = {
        "spark.sql.shuffle.partitions": str(4 * thread_count()),
        "spark.ui.showConsoleProgress": "false",
    }
    with tempfile.TemporaryDirectory() as temporary, rls.session(settings=settings) as spark:
        if options.what == "weights":
            compare_weights(spark, options.events or 30_000_000, options.folder or Path(temporary))
        else:
            compare_als(spark, options.events or 3_400_000)


if __name__ == "__main__":
    main()
