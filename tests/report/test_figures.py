from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import relisten as rl
from relisten.report import words
from relisten.uncertainty.shape import Shape, Stretch
from relisten.units import HOUR_SECONDS


@pytest.mark.parametrize(
    ("name", "start"), [("a.png", b"\x89PNG"), ("a.SVG", b"<?xml"), ("a.pdf", b"%PDF")]
)
def test_a_figure_is_saved_by_its_extension(page, tmp_path, name, start):
    page.figures["heat_map"].save(tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_a_failed_save_leaves_the_old_file(page, tmp_path):
    (path := tmp_path / "a.png").write_text("old")
    with pytest.raises(ZeroDivisionError):
        replace(page.figures["recency"], draw=lambda axes: 1 / 0).save(path)
    with pytest.raises(rl.RelistenError, match=r"\.png or \.svg or \.pdf"):
        page.figures["recency"].save(tmp_path / "a.jpg")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_notebook_gets_the_picture_and_its_finding(page):
    figure = page.figures["playcount"]
    shown = ElementTree.fromstring(figure._repr_html_().replace("<br>", ""))
    assert shown.find("{*}svg") is not None
    assert shown.find("figcaption").text == figure.finding


def test_the_line_is_the_curve_with_its_settings(log):
    curve = rl.playcount_curve(log, preset="paper", max_playcount=12)
    figure = rl.figures.playcount(log, preset="paper", max_playcount=12)
    x, y = figure.to_matplotlib().axes[0].lines[0].get_xydata().T
    assert_frame_equal(figure.data, curve)
    np.testing.assert_allclose([np.expm1(x), y], [curve["playcount"], curve["mean"]])


def test_recency_reads_in_minutes_hours_and_days(page):
    axes = page.figures["recency"].to_matplotlib().axes[0]
    ticks = {tick.get_text(): 10 ** tick.get_position()[0] for tick in axes.get_xticklabels()}
    assert [ticks["1 hour"], ticks["1 day"]] == pytest.approx([3600, 86_400])
    assert any("min" in name for name in ticks)


def test_cells_that_rest_on_the_prior_are_faded(log):
    figure = rl.figures.heat_map(rl.Surface.fit(log, prior=(20, 10)))
    colours = figure.to_matplotlib().axes[0].collections[0].get_array().reshape(-1, 4)
    darkest, on_prior = colours[:, :3].min(axis=1), figure.data["events"].to_numpy() < 30
    assert darkest[on_prior].min() > darkest[~on_prior].max() + 0.15


def test_a_log_and_its_analysis_give_the_same_figure(log, page):
    assert rl.figures.user_effects(log).to_svg() == page.figures["user_effects"].to_svg()
    with pytest.raises(rl.ParameterError, match=r"rl\.read"):
        rl.figures.user_effects("plays.csv")


def test_drawing_neither_reads_nor_changes_matplotlibs_settings(page):
    figure = page.figures["recency"]
    usual = figure.to_svg()
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True}):
        with ThreadPoolExecutor(3) as pool:
            assert set(pool.map(rl.Figure.to_svg, [figure] * 3)) == {usual}
        assert matplotlib.rcParams["font.size"] == 30


@pytest.mark.filterwarnings("ignore:Glyph")
def test_a_methods_name_stays_text(comparison):
    name = "</text>$\\x$ &\x1b"
    table = comparison.table.with_columns(pl.col("method").replace("log", name))
    svg = ElementTree.fromstring(rl.figures.comparison(replace(comparison, table=table)).to_svg())
    assert name.replace("\x1b", "\ufffd") in svg.itertext()


def test_calibration_draws_observed_against_predicted():
    found = rl.evaluate_listen_probability(rl.simulate(users=5, items=30, events=600))
    dots = rl.figures.calibration(found).to_matplotlib().axes[0].lines[-1].get_xydata()
    np.testing.assert_allclose(dots, found.calibration["predicted", "observed"])


@pytest.mark.parametrize(
    ("rates", "said", "unsaid"),
    [
        ([], "no measurable change", ["peak", "decline", "rise"]),
        ([0.7, 0.9], "From 70.0% within 1 hour, the chance of a listen rises to 90.0%", ["peak"]),
        ([0.9, 0.7], "declines to 70.0% after 1 to 2 hours", ["peak", "rise"]),
        ([0.7, 0.9, 0.8], "peak of 90.0% after 1 to 2 hours, and declines to 80.0%", []),
        ([0.9, 0.7, 0.8], "and rises to 80.0% after 2 to 3 hours", ["peak"]),
    ],
)
def test_a_sentence_claims_only_the_turns(rates, said, unsaid):
    turns = [
        Stretch(at * HOUR_SECONDS, (at + 1) * HOUR_SECONDS, rate) for at, rate in enumerate(rates)
    ]
    sentence = words.shape_sentence(Shape(turns, "users", True), "recency", words.at_recencies)
    assert said in sentence
    assert not any(word in sentence for word in unsaid)
