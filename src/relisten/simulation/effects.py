"""The effects that a simulated log can hold, and their usual strengths."""

from typing import NamedTuple

from relisten import checks


class Effects(NamedTuple):
    """One strength for each planted effect. Zero switches an effect off."""

    popularity: float = 0.9
    """The exponent of the power law that item popularity follows."""
    taste: float = 1.0
    """Users find tracks in their own clusters and by artists they know, and skip those less."""
    trends: float = 1.0
    """The share of the pull of new releases, from 0 to 1."""
    noise: float = 0.15
    """The share of discoveries that are unrelated to taste."""
    repeats: float = 0.75
    """The usual share of events that go back to an earlier one."""
    sessions: float = 9.0
    """The mean number of events that follow the first of a session."""
    user_spread: float = 1.0
    """Some users skip more than others."""
    pair_spread: float = 1.0
    """A user likes some tracks more than others, for no visible reason."""
    exposure: float = 1.0
    """The listen probability rises over the first listens of a track, and then falls."""
    replay_peak: float = 1.0
    """A track played again as soon as it ends is skipped less."""
    daily_peak: float = 1.0
    """A track played again after 24 hours is skipped less."""
    love_rate: float = 0.02
    """Loves for each listen."""
    love_burst: float = 3.0
    """A love waits for a track with this many listens in a row, each within days of the last."""
    love_trigger: float = 0.0
    """The chance of a love at each listen in such a burst, apart from those due by `love_rate`."""
    love_fading: float = 0.0
    """How many times the love rate halves over a user's first thousand listens."""
    love_effect: float = 0.0
    """The mean number of extra listens that a love causes, over the next few sessions."""
    ban_rate: float = 0.01
    """The share of skips that end in a ban, after which the user avoids the track."""


_SHARES = ("trends", "noise", "repeats", "love_rate", "love_trigger", "ban_rate")


def choose_effects(strengths: dict[str, float]) -> Effects:
    """The usual effects, with `strengths` in place of theirs. True is the usual strength."""
    chosen = {}
    for name, strength in strengths.items():
        checks.one_of("An effect", name, Effects._fields)
        if isinstance(strength, bool):
            strength = strength * (Effects._field_defaults[name] or 1.0)
        chosen[name] = checks.number(name, strength, most=1 if name in _SHARES else 100)
    return Effects(**chosen)
