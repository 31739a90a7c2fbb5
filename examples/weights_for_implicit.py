"""Train implicit's ALS on relisten's weights: `python examples/weights_for_implicit.py [LOG...]`.

Needs `pip install implicit`. Without a log it uses a simulated one.
"""

import sys

from implicit.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

import relisten as rl

log = rl.read(*sys.argv[1:]) if sys.argv[1:] else rl.simulate(users=200, items=500, events=40_000)
weights = rl.weigh(log, "sum-confidence")
confidence = weights.to_confidence(alpha=2)

with threadpool_limits(1, "blas"):  # implicit runs its own threads.
    # The matrix holds α already, so implicit must not apply it again.
    model = AlternatingLeastSquares(factors=32, alpha=1, regularization=20, random_state=0)
    model.fit(confidence, show_progress=False)

# implicit speaks in rows and columns; weights.users and weights.items hold their ids.
columns, scores = model.recommend(0, confidence[0], N=5)
print(f"For user {weights.users[0]}:")
for item, score in zip(weights.items.gather(columns), scores, strict=True):
    print(f"{score:6.2f}  {item}")
