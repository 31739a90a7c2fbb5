"""ALS and top-k beside implicit and irspack, and beside the limits of this machine.

python -m benchmarks.als                        # a simulated matrix of 1M entries
python -m benchmarks.als LOG... --factors 32    # real logs
python -m benchmarks.als --scale 20 --factors 32 --repeats 1    # 20M entries
python -m benchmarks.als --limits
"""

import argparse
import contextlib
import io
from functools import partial
from pathlib import Path

import implicit
import irspack
import numba
import numpy as np
from threadpoolctl import threadpool_limits

import relisten as rl
from benchmarks.harness import best_time
from relisten.als import Confidence, TopK, top_k
from relisten.als.dense import aligned_zeros
from relisten.als.model import loss
from relisten.als.vectors import LANES, element, full, load, total
from relisten.threads import map_threads, thread_count

ITERATIONS = 15


def confidence_of(log, scheme, alpha):
    matrix = rl.weigh(log, scheme).to_csr().astype(np.float32)
    matrix.data = 1 + alpha * matrix.data / matrix.data.mean()
    return matrix


def fit_ours(matrix, factors, penalty, iterations=ITERATIONS):
    model = rl.ALS(factors, penalty, iterations=iterations).fit(matrix)
    return model.user_factors, model.item_factors


def fit_implicit(matrix, factors, penalty, steps):
    with threadpool_limits(1, "blas"):  # As its documentation asks.
        model = implicit.cpu.als.AlternatingLeastSquares(
            factors, penalty, iterations=ITERATIONS, random_state=0
        )
        model.cg_steps = steps
        model.fit(matrix, show_progress=False)
    return model.user_factors, model.item_factors


def fit_irspack(matrix, factors, penalty, steps):
    above_one = matrix.copy()
    above_one.data -= 1
    settings = {"alpha0": 1, "nu": 0, "reg": penalty, "loss_type": "ORIGINAL"}
    model = irspack.IALSRecommender(
        above_one, factors, max_cg_steps=steps, train_epochs=ITERATIONS, **settings
    )
    with contextlib.redirect_stdout(io.StringIO()):  # Its progress bar has no switch.
        model.learn()
    return model.get_user_embedding(), model.get_item_embedding()


def compare_fits(matrix, factors, options):
    """Time the same number of iterations, then ours with the fewest that reach the peers' loss."""

    def measure(fit, *more):
        work = partial(fit, matrix, factors, options.penalty, *more)
        seconds, found = best_time(work, options.repeats)
        return seconds, loss(*found, matrix, options.penalty)

    ours, our_loss = measure(fit_ours)
    line = f"{factors:4} factors: {ours:.3f} s"
    goal = np.inf
    for name, fit in ("implicit", fit_implicit), ("irspack", fit_irspack):
        seconds, its_loss = measure(fit, options.peer_steps)
        line += (
            f" | {name} {seconds:.2f} s, {seconds / ours:.1f}x, loss {its_loss / our_loss - 1:+.2%}"
        )
        goal = min(goal, its_loss)
    for iterations in range(3, ITERATIONS + 1):
        seconds, our_loss = measure(fit_ours, iterations)
        if our_loss <= goal:
            line += f" | their best loss in {iterations} iterations, {seconds:.3f} s"
            break
    print(line, flush=True)


def compare_top_k(matrix, options):
    model = rl.ALS(penalty=options.penalty).fit(matrix)
    users = np.arange(min(matrix.shape[0], 25_000))
    queries, seen = model.user_factors[users], matrix[users]
    work = partial(top_k, queries, model.item_factors, 20, seen)
    ours, (_, scores) = best_time(work, options.repeats)
    timings = []
    for blas_threads in 1, thread_count():
        with threadpool_limits(1, "blas"):
            peer = implicit.cpu.als.AlternatingLeastSquares(model.factors)
        peer.user_factors, peer.item_factors = queries, model.item_factors
        with threadpool_limits(blas_threads, "blas"):
            seconds, (_, theirs) = best_time(
                partial(peer.recommend, users, seen, 20), options.repeats
            )
        timings.append(seconds)
    print(
        f"top 20 for {len(users):,} users: {ours:.3f} s | implicit {min(timings):.2f} s, "
        f"{min(timings) / ours:.1f}x, {np.isclose(scores, theirs, 1e-4).mean():.2%} equal scores"
    )
    row = matrix[[0]]
    folding, query = best_time(partial(model.fold_in, row), 100)
    ranking, _ = best_time(partial(top_k, query, model.item_factors, 20, row), 100)
    kept, _ = best_time(partial(TopK(model.item_factors), query, 20, row), 100)
    print(
        f"one user: fold-in {folding * 1e3:.2f} ms, top 20 {ranking * 1e3:.2f} ms, "
        f"with a kept TopK {kept * 1e3:.2f} ms"
    )


@numba.njit(nogil=True)
def touch_rows(factors, columns):
    """Read each entry's row once, and do next to nothing with it."""
    sums, width = full(0, LANES), factors.shape[1]
    for entry in range(len(columns)):
        start = element(columns, entry) * width
        row = load(factors, start, LANES)
        for j in range(LANES, width, LANES):
            row = row + load(factors, start + j, LANES)
        sums = sums + row
    return total(sums)


def compare_limits(matrix, factors, options):
    """What a fit's arithmetic alone would take at BLAS's best rate, and its reads alone."""
    square = np.ones((2048, 2048), np.float32)
    rate = 2 * len(square) ** 3 / best_time(lambda: square @ square)[0]
    # An iteration has two half-steps, each with at least three products an entry. Every row changes
    # basis twice and enters half a Gram matrix.
    operations = ITERATIONS * 2 * (6 * matrix.nnz * factors + 2.5 * sum(matrix.shape) * factors**2)

    prepared, reads = Confidence(matrix), 0
    for rows, count in (prepared.by_user, matrix.shape[1]), (prepared.by_item, matrix.shape[0]):
        fixed = aligned_zeros(count, factors)
        fixed += 1
        shares = np.array_split(rows.columns, thread_count())
        work = partial(map_threads, partial(touch_rows, fixed), shares)
        reads += ITERATIONS * best_time(lambda work=work: list(work()), 5)[0]
    ours, _ = best_time(partial(fit_ours, matrix, factors, options.penalty), options.repeats)
    print(
        f"{factors:4} factors: {ours:.3f} s | arithmetic {operations / rate:.3f} s "
        f"at {rate / 1e9:.0f} GFLOP/s | reads {reads:.3f} s"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("logs", nargs="*", type=Path)
    parser.add_argument("--factors", nargs="+", type=int, default=[32, 64, 128, 256])
    parser.add_argument("--scale", type=int, default=1, help="of the simulated log")
    parser.add_argument("--scheme", default="log")
    parser.add_argument("--alpha", type=float, default=2.0)
    parser.add_argument("--penalty", type=float, default=1.0)
    parser.add_argument("--peer-steps", type=int, default=3, help="3 is both peers' default")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--limits", action="store_true")
    options = parser.parse_args()

    rl.ALS().fit(np.eye(3)).top_k(1)  # Compile.
    size = 21_000 * options.scale, int(10_000 * options.scale**0.5), 4_900_000 * options.scale
    for path in options.logs or [None]:
        log = rl.read(path) if path else rl.simulate(*size)
        matrix = confidence_of(log, options.scheme, options.alpha)
        del log
        print(f"{path.name if path else 'simulated'}: {matrix.shape}, {matrix.nnz:,} entries")
        for factors in options.factors:
            (compare_limits if options.limits else compare_fits)(matrix, factors, options)
        if not options.limits:
            compare_top_k(matrix, options)


if __name__ == "__main__":
    main()
