import numpy as np
import polars as pl
import pytest

import relisten as rl
from tests import reference


@pytest.mark.usefixtures("tiny_partitions")
@pytest.mark.parametrize("outside", ["nearest", "prior"])
@pytest.mark.parametrize("bins", [1, 4, 25])
def test_cells_and_scores_equal_the_reference_on_seen_and_unseen_logs(outside, bins):
    plays = reference.random_plays(bins)
    settings = {"prior": (3, 2), "bins": bins, "min_recency": 500, "max_playcount": 6}
    slow = reference.Surface(reference.history(plays), outside=outside, **settings)
    surface = rl.Surface.fit(rl.read(plays), outside=outside, **settings)

    cells = [(0, None)] * (outside == "nearest") + list(np.ndindex(7, bins))[bins:]
    counts = [(len(slow.outcomes[cell]), sum(slow.outcomes[cell])) for cell in cells]
    assert surface.cells.select("events", "listens").rows() == counts
    for scored in (plays, reference.random_plays(99).with_columns(pl.col("time") * 9)):
        expected = [slow.lookup(event) for event in reference.history(scored)]
        found = surface.score(rl.read(scored))
        np.testing.assert_allclose(found.select("mean", "hdi_width"), expected, atol=1e-7)
        looked_up = surface.lookup(found["playcount"], found["recency"])
        np.testing.assert_allclose(np.transpose(looked_up), expected, atol=1e-7)


def test_presets_spell_out_the_papers_settings():
    log = rl.simulate(200, 500, 60_000)
    spelled = rl.Surface.fit(
        log, prior=(500, 500), bins=100, min_recency=134, max_playcount=57, outside="prior"
    )
    assert rl.Surface.fit(log, preset="deezer").cells.equals(spelled.cells)
    repeats, paper = log.events["recency"].count(), rl.Surface.fit(log, preset="paper")
    assert paper.prior == (repeats / 5000, repeats / 5000)
    assert paper.grid.bins == round(repeats**0.5 / 20)
    listens = rl.weigh(log, "linear").to_frame()["weight"]
    assert paper.grid.max_playcount == np.percentile(listens, 99, method="inverted_cdf")


def test_the_lastfm_preset_takes_skips_from_gaps():
    plays = reference.random_plays(0, users=1).drop("listened")
    plain, gaps = rl.read(plays), rl.read(plays, skips="gaps")
    surface = rl.Surface.fit(plain, preset="lastfm")
    assert surface.cells.equals(rl.Surface.fit(gaps, preset="lastfm").cells)
    assert surface.score(plain)["listened"].equals(gaps.events["listened"])


@pytest.mark.parametrize("preset", [None, "paper", "deezer"])
@pytest.mark.parametrize("times", [[], [1], [1, 1], [1, 500], [1, 500, 999]])
@pytest.mark.parametrize("listened", [True, False])
def test_degenerate_logs_give_finite_scores(preset, times, listened):
    plays = pl.DataFrame({"time": pl.Series(times, dtype=pl.Int64)})
    log = rl.read(plays.with_columns(item=1, listened=listened), duplicates="keep")
    scores = rl.Surface.fit(log, preset=preset).score(log).select("mean", "hdi_width").to_numpy()
    assert scores.shape == (len(times), 2)
    assert ((scores >= 0) & (scores <= 1)).all()


@pytest.mark.parametrize(
    "option",
    [
        {"prior": (0, 1)},
        {"prior": (1, np.nan)},
        {"prior": 5},
        {"bins": 0},
        {"bins": 10**9},
        {"min_recency": -1},
        {"max_playcount": 10**9},
        {"outside": "clamp"},
        {"preset": "spotify"},
    ],
)
def test_bad_settings_are_named(option):
    with pytest.raises(rl.ParameterError, match=next(iter(option))):
        rl.Surface.fit(rl.read(reference.random_plays(0)), **option)
