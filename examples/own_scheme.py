"""Test your own weighting against two of the paper's: `python examples/own_scheme.py [LOG...]`.

Needs the `compare` extra. Without a log it uses a simulated one.
"""

import sys

import relisten as rl


def fresh_and_reliable(pairs: rl.Evidence):
    """Each listen counts by its posterior mean, and for less as it ages."""
    return pairs.total(pairs.mean * pairs.freshness)


log = rl.read(*sys.argv[1:]) if sys.argv[1:] else rl.simulate(users=200, items=500, events=20_000)
result = rl.compare(
    log,
    schemes=["log", "sum-confidence"],
    own=fresh_and_reliable,
    trials=3,  # Enough for a first look; the default is 20.
    baselines=False,
    recommender=False,
)
print(result)
