import html
import re
from dataclasses import replace

import polars as pl
import pytest

import relisten as rl

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


def text(report, section=None):
    markup = re.sub(r"<(svg|style).*?</\1>", "", report.html, flags=re.S)
    if section:
        markup = re.search(f'<section id="{section}".*?</section>', markup, re.S)[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def test_a_full_log_gives_every_figure_and_its_finding(page, comparison):
    assert set(rl.figures.__all__) - set(page.figures) == {"calibration"}
    assert all(figure.finding in text(page) for figure in page.figures.values())
    assert "peak" in page.figures["playcount"].finding
    assert "Simulated data" in text(page)
    assert f"{100 * comparison.table['ndcg@10'][0]:.2f}" in text(page, "comparison")
    assert "another log" not in text(page)


def test_a_flat_log_claims_nothing():
    flat = rl.simulate(40, 200, 6000, listen_probability=0.8, love_rate=0, ban_rate=0)
    assert not re.search("peak|decline|rises|falls", text(rl.report(flat)))


def test_what_is_dropped_and_what_is_missing_are_explained(comparison):
    plays = rl.simulate(5, 30, 500).events.select("user", "item", "time")
    log = rl.read(pl.concat([plays, plays.head(7)]))
    report = rl.report(log, compare=comparison)
    assert set(report.figures) == {"playcount_evidence", "recency_evidence", "comparison"}
    assert f"7 rows: {next(iter(log.dropped))}" in text(report, "log")
    assert "does not record skips" in text(report, "log")
    assert "need skips, and this log has none" in text(report, "surface")
    assert "no loves or bans" in text(report, "loves")
    assert "another log, of 40,000 events" in text(report, "comparison")


def test_one_listener_gets_tracks_by_name():
    log = rl.simulate(users=3, items=300, events=9000, love_rate=0, ban_rate=0)
    report, found = rl.report(log, user="1"), rl.tracks(log, user=1)
    titles = pl.concat(rows.head(3) for rows in (found.rising, found.tiring, found.dormant))[
        "title"
    ]
    assert len(titles) > 3
    assert all(title in text(report, "listener") for title in titles)
    assert f"events {log.totals.user_events[1]:,}" in text(report)


def test_names_are_escaped_and_short(odd_page):
    assert "&lt;img src=x onerror=alert(1)&gt;&lt;/svg&gt;{{ 7*7 }}" in odd_page.html
    assert not re.search("<img|\x1b|\u202e|w{200}", odd_page.html)
    assert "<svg" not in odd_page._repr_html_()


@pytest.mark.parametrize(("users", "events"), [(1, 1), (1, 12), (2, 60)])
def test_tiny_logs_give_a_page(users, events):
    log = rl.simulate(users, 5, events, love_rate=0.5, love_burst=0, ban_rate=0.5)
    report = rl.report(log, compare=True)
    assert not re.search(r"\b(nan|inf|None[%,.])", text(report))
    assert "comparison" not in report.figures


def test_a_log_with_no_events_gives_a_page(log):
    assert "There are no plays" in text(rl.report(log.between(stop=0)))


def test_a_log_on_disk_gives_the_same_page(tmp_path, tiny_partitions):
    log = rl.simulate(8, 40, 1200, love_rate=0, ban_rate=0)
    rl.write(log, tmp_path / "store")
    stored = replace(rl.read(tmp_path / "store"), provenance=log.provenance)
    assert len(stored.partitions) > 1
    assert rl.report(stored).html == rl.report(log).html


def test_figures_do_not_grow_with_the_log(log):
    def sizes(users):
        found = rl.loves(log)
        counts = pl.int_range(1, users + 1, eager=True)
        grown = replace(
            found,
            profiles=pl.DataFrame({"user": counts, "plays": 10 * counts, "loves": counts}),
            play_distribution=pl.DataFrame({"count": counts, "share": counts / users}),
            accumulation=pl.DataFrame({"plays": 10 * counts, "loves": counts}),
            track_effects=pl.DataFrame({"effect": counts.sin()}),
        )
        names = "loves_against_plays", "play_distribution", "love_accumulation", "track_effects"
        return sum(len(getattr(rl.figures, name)(grown).to_svg()) for name in names)

    assert sizes(200_000) < 1.1 * sizes(2_000)
