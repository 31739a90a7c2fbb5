"""Write one file of each stored format, from simulated data, with the answers that they give.

    python -m tests.stored.write tests/stored/VERSION

Do so for each release that changes a format. A released version's folder is never written again:
it stands for the files that users have.
"""

import json
import sys
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import polars as pl
import polars.selectors as cs

import relisten as rl
from relisten.recommend import boosting
from tests.services.server import KEY, Reply, Server, tracks

MODELS = ("ranker.relisten", "als.relisten")
HARVESTED = {"ana": tracks(30), "bo": tracks(450)}


def answers(folder):
    """Tables whose floats may differ by rounding, and whose other columns name their rows."""
    log = rl.read(folder / "store")
    found = {
        "events": log.events.filter(user=1).with_row_index(),
        "feedback": log.feedback.filter(user=1),
        "curve": rl.playcount_curve(log),
    }
    for name in MODELS:
        model = rl.load(folder / name)
        everything = len(model.items)
        lists = {
            "lists": model.recommend([1, 2], everything, "all"),
            "posted": model.recommend(history=[1, 2, 3], n=everything),
            "similar": model.similar(1, everything),
            "causes": model.explain(1, 1, 3),
            "updated": model.update(log).recommend(1, everything, "repeat"),
        }
        found |= {f"{name} {key}": rows.drop("rank", strict=False) for key, rows in lists.items()}
    return {
        name: rows.with_columns(cs.datetime().dt.epoch("us"), cs.float().cast(pl.Float64).round(6))
        for name, rows in found.items()
    }


def write(folder):
    folder.mkdir(parents=True)
    log = rl.simulate(users=40, items=50, events=3000, love_rate=0.1)
    rl.write(log, folder / "store")
    day = (log.totals.last - log.totals.first) // 180
    trained, updated = (log.totals.last - days * day for days in (20, 10))
    # So small a log would not earn trees.
    with patch.multiple(boosting, FEWEST_HITS_FOR_TREES=1, _steps_earned=lambda *_: 3):
        ranker = rl.Recommender(factors=4).fit(log.between(stop=trained))
    assert "trees" in ranker.scorers.values()
    als = rl.Recommender("als", scheme="sum-confidence", factors=4).fit(log.between(stop=trained))
    for name, model in zip(MODELS, (ranker, als), strict=True):
        model.update(log.between(stop=updated)).save(folder / name)

    rl.Settings(scheme="sum-confidence", prior=(2.0, 3.0), factors=4).save(folder / "settings.json")
    comparison = rl.compare(log, schemes=["linear", "log"], trials=1, recommender=False)
    comparison.save(folder / "comparison.json")
    write_interrupted_harvest(folder / "harvest")
    tables = {name: rows.to_dict(as_series=False) for name, rows in answers(folder).items()}
    (folder / "answers.json").write_text(json.dumps(tables) + "\n")


def write_interrupted_harvest(folder):
    with Server() as server, patch.dict("os.environ", LASTFM_API_KEY=KEY, no_proxy="*"):
        for name, plays in HARVESTED.items():
            server.add(name, plays, loves=plays[:2])
        server.fail("plays", Reply({"error": 10, "message": "Invalid key"}, 403), after=2)
        with suppress(rl.ServiceError):
            rl.fetch_lastfm(list(HARVESTED), folder, base_url=f"{server.url}/2.0/", rate=1e5)
        server.shutdown()


if __name__ == "__main__":
    write(Path(sys.argv[1]))
