"""The method written the slow, obvious way, and random logs to try it on."""

import math
from collections import defaultdict
from functools import cache

import numpy as np
import polars as pl
from scipy import optimize, stats


def random_plays(seed, rows=400, users=6, items=8, listen_probability=0.7):
    """Shuffled plays at distinct times, with gaps from seconds to days."""
    rng = np.random.default_rng(seed)
    time = np.cumsum(np.ceil(10 ** rng.uniform(0, 4.5, rows))).astype(np.int64)
    return pl.DataFrame(
        {
            "user": rng.integers(users, size=rows),
            "item": np.minimum(rng.geometric(3 / items, rows), items),
            "time": rng.permutation(time),
            "listened": rng.random(rows) < listen_probability,
        }
    )


def history(plays):
    """Each play as a dict, by user and time, with its play count and recency."""
    listens, events = defaultdict(list), []
    for play in sorted(plays.to_dicts(), key=lambda play: (play["user"], play["time"])):
        earlier = listens[play["user"], play["item"]]
        recency = play["time"] - earlier[-1] if earlier else None
        events.append(play | {"playcount": len(earlier), "recency": recency})
        if play["listened"]:
            earlier.append(play["time"])
    return events


@cache
def hdi(a, b, mass=0.95):
    def interval(tail):
        return tuple(stats.beta.ppf([tail, min(tail + mass, 1)], a, b))

    def width(tail):
        return np.diff(interval(tail))[0]

    inside = optimize.minimize_scalar(width, bounds=(0, 1 - mass), options={"xatol": 1e-13}).x
    return interval(min([0, inside, 1 - mass], key=width))


def posterior(outcomes, prior):
    """The mean and HDI width after `outcomes`."""
    a, b = prior[0] + sum(outcomes), prior[1] + len(outcomes) - sum(outcomes)
    low, high = hdi(a, b)
    return a / (a + b), high - low


class Surface:
    def __init__(self, events, prior, bins, min_recency, max_playcount, outside):
        self.prior, self.bins, self.cap, self.outside = prior, bins, max_playcount, outside
        recencies = [e["recency"] for e in events if (e["recency"] or 0) >= min_recency]
        self.edges = np.geomspace(min(recencies), max(recencies), bins + 1)
        self.outcomes, members = defaultdict(list), defaultdict(list)
        for event in events:
            if cell := self.cell(event):
                self.outcomes[cell].append(event["listened"])
                if event["playcount"]:
                    members[cell[1]].append(np.clip(event["recency"], *self.edges[[0, -1]]))
        self.positions = [
            np.mean(members[b]) if members[b] else math.sqrt(self.edges[b] * self.edges[b + 1])
            for b in range(bins)
        ]

    def cell(self, event):
        count, recency = event["playcount"], event["recency"]
        inside = 1 <= count <= self.cap and self.edges[0] <= recency <= self.edges[-1]
        if self.outside == "prior" and not inside:
            return None
        if count == 0:
            return 0, None
        return min(count, self.cap), sum(recency >= edge for edge in self.edges[1:-1])

    def lookup(self, event):
        cell = self.cell(event)
        if cell is None or cell[0] == 0:
            return posterior(self.outcomes[cell], self.prior)
        row = [posterior(self.outcomes[cell[0], b], self.prior) for b in range(self.bins)]
        at, knots = math.log10(event["recency"]), np.log10(self.positions)
        return tuple(np.interp(at, knots, values) for values in zip(*row, strict=True))


def weights(events, scheme, surface, epsilon, count_skips=False):
    pairs = defaultdict(list)
    for event in events:
        pairs[event["user"], event["item"]].append(event)
    listens = {pair: sum(e["listened"] for e in own) for pair, own in pairs.items()}
    result = {}
    for pair, r in listens.items():
        if r:
            usual = np.mean([n for (_, item), n in listens.items() if item == pair[1] and n])
            scores = [surface.lookup(e) for e in pairs[pair] if e["listened"] or count_skips]
            result[pair] = {
                "linear": r,
                "log": math.log(1 + r / epsilon),
                "log-popularity": math.log(1 + r / (usual * epsilon)),
                "sum-posterior": sum(mean for mean, _ in scores),
                "log-sum-posterior": math.log(1 + sum(mean for mean, _ in scores)),
                "sum-confidence": sum(mean / (epsilon + width) for mean, width in scores),
            }[scheme]
    return result
