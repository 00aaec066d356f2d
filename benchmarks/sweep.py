"""Check the planner on random workloads: against our own solvers, and against scikit-learn.

python benchmarks/sweep.py FIRST_SEED COUNT [--no-peers | --no-planner]
"""

import argparse
from functools import partial

import numpy as np
from measure import ACCURATE, best_time, peer, peer_shares, worst_error
from scipy import sparse
from workloads import decaying, topic_counts

import prinax

timed = partial(best_time, repeats=3, patience=1.5)


def random_workload(seed):
    random = np.random.default_rng([seed, 7])

    def between(low, high):
        return float(np.exp(random.uniform(np.log(low), np.log(high))))

    dtype = random.choice([np.float32, np.float64])
    if random.random() < 0.3:
        n, p = int(between(2e3, 1e5)), int(between(200, 2e4))
        density = min(between(1e5, 4e6) / (n * p), 0.2)
        data = topic_counts(n, p, max(density, 3 / p), dtype, seed=seed)
        data, kind = data.asformat(random.choice(["csr", "csr", "csc"])), f"sparse {density:.1e}"
    else:
        entries = between(3e5, 4e7)
        short = int(between(20, min(entries**0.5, 3500)))
        n, p = (short, int(entries / short))[:: -1 if random.random() < 0.75 else 1]
        power, offset = random.choice([0, 0.5, 1, 1, 2]), random.choice([0, 0.1, 2])
        data = decaying(n, p, dtype, power, 1e-3 if power else 1, offset, seed)
        kind = f"1/i^{power:g}"
    k = int(between(2, min(min(data.shape) / 3, 120)))
    return data, k, f"{n} x {p} {data.dtype} {kind} k={k}"


def against_own(data, k, checks_planner):
    for solver in ("auto", "krylov")[: 1 + checks_planner]:
        prinax.fit(data, k, solver=solver)  # compiles the kernels, the first time ever
    seconds, model = timed(lambda: prinax.fit(data, k))
    n, p = data.shape
    solvers = ["krylov"] + (["covariance" if p <= n else "gram"] if min(n, p) <= 6000 else [])
    others = {
        name: timed(partial(prinax.fit, data, k, solver=name))[0]
        for name in solvers * checks_planner
    }
    return seconds, model, others


def against_peers(data, k, model):
    """The best accurate times for `fit` and for `fit_transform`."""
    n, p = data.shape
    solvers = ["arpack"] + ["covariance_eigh"] * (p <= 3000)
    if not sparse.issparse(data):
        solvers += ["randomized"] + ["full"] * (n * p * min(n, p) < 2e9)
    fits = {}
    for solver in solvers:
        seconds, fitted = timed(partial(peer(k, solver).fit, data))
        if worst_error(peer_shares(fitted), model.explained_variance_ratio) <= ACCURATE:
            fits[solver] = seconds
    close = [solver for solver, seconds in fits.items() if seconds < 2 * min(fits.values())]
    both = [timed(partial(peer(k, solver).fit_transform, data))[0] for solver in close]
    return min(fits.values(), default=np.nan), min(both, default=np.nan)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first_seed", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--no-planner", action="store_true")
    arguments = parser.parse_args()
    regrets, gains = [], []
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.count):
        data, k, title = random_workload(seed)
        seconds, model, others = against_own(data, k, not arguments.no_planner)
        regrets.append(seconds / min(others.values(), default=seconds))
        own = " ".join(f"{name} {value:.3f}" for name, value in others.items())
        line = f"{seed} {title}: {model.info.solver}/{model.info.passes} {seconds:.3f} s ({own})"
        line += f" = {regrets[-1]:.2f} of our best" * bool(others)
        if not arguments.no_peers:
            both = timed(partial(prinax.PCA(k).fit_transform, data))[0]
            gains.append(np.divide(against_peers(data, k, model), (seconds, both)))
            line += f"; fit {gains[-1][0]:.2f}x, fit_transform {gains[-1][1]:.2f}x the peer"
        print(line, flush=True)
    if not arguments.no_planner:
        print(f"Planner: worst {max(regrets):.2f}, {sum(np.greater(regrets, 1.25))} over 1.25.")
    if gains:
        mean = np.exp(np.nanmean(np.log(gains), axis=0)).round(2)
        print(
            f"fit, fit_transform: worst {np.nanmin(gains, axis=0).round(2)}, geometric mean {mean}"
        )


if __name__ == "__main__":
    main()
