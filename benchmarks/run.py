"""Time prinax beside scikit-learn's solvers on data in memory, with each one's error.

python benchmarks/run.py [WORKLOAD ...] [--chart FILE.svg]
"""

import argparse
import timeit
from functools import partial

import numpy as np
from measure import (
    ACCURATE,
    best_time,
    duration,
    exact_shares,
    hardware,
    peak_bytes,
    peer,
    peer_shares,
    print_table,
    worst_error,
)
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from workloads import WORKLOADS

import prinax
from prinax.charts import Chart
from prinax.charts.marks import PALETTE

HEADER = (
    "workload",
    "k",
    "prinax",
    "error",
    "memory",
    "best accurate peer",
    "time",
    "error",
    "memory",
    "ratio",
    "target",
)


def compare(workload, points):
    data = workload.make()
    ours = partial(prinax.fit, data, workload.k, scale=workload.scale)
    ours()  # compiles the kernels, the first time ever
    seconds, model = best_time(ours, repeats=5)
    exact = exact_shares(data, model.n_components, workload.scale)
    results = {"prinax": (seconds, worst_error(model.explained_variance_ratio, exact))}
    for solver in workload.peers:
        taken, fitted = best_time(
            partial(peer(workload.k, solver, workload.scale).fit, data), repeats=5
        )
        results[solver] = taken, worst_error(peer_shares(fitted), exact)
    for tool, (taken, error) in results.items():
        points.append(
            {
                "workload": workload.name,
                "tool": tool,
                "time": taken / seconds,
                "error": max(error, 1e-15),
            }
        )
    best = min(
        workload.peers, key=lambda solver: (results[solver][1] > ACCURATE, results[solver][0])
    )
    memory = peak_bytes(ours), peak_bytes(partial(peer(workload.k, best, workload.scale).fit, data))
    kind = "sparse " * hasattr(data, "nnz") + data.dtype.name
    cells = [f"{workload.name}: {data.shape[0]:,} x {data.shape[1]:,} {kind}", workload.k or "all"]
    for tool, peak in zip(("prinax", best), memory, strict=True):
        name = [tool + " (not accurate)" * (results[tool][1] > ACCURATE)] * (tool != "prinax")
        cells += [
            *name,
            duration(results[tool][0]),
            f"{results[tool][1]:.0e}",
            f"{peak / 1e6:.0f} MB",
        ]
    return cells, results[best][0] / seconds, workload.target


def small_rows():
    data = load_iris().data
    model, theirs = prinax.fit(data, 2), PCA(2).fit(data)
    exact = exact_shares(data, 2)
    errors = [
        f"{worst_error(shares, exact):.0e}"
        for shares in (model.explained_variance_ratio, peer_shares(theirs))
    ]
    for title, target, *calls in [
        (
            "small: 150 x 4, `PCA.fit_transform`",
            2,
            lambda: prinax.PCA(2).fit_transform(data),
            lambda: PCA(2).fit_transform(data),
        ),
        (
            "one row: `transform`",
            5,
            lambda: model.transform(data[:1]),
            lambda: theirs.transform(data[:1]),
        ),
    ]:
        ours, peers = (min(timeit.repeat(call, number=300, repeat=7)) / 300 for call in calls)
        yield (
            [title, 2, duration(ours), errors[0], "", "default", duration(peers), errors[1], ""],
            peers / ours,
            target,
        )


def limits():
    """The speed of large matrix products, which bounds the rows that form a covariance."""
    rates = []
    for dtype in ("float64", "float32"):
        square = np.ones((3000, 3000), dtype)
        rates.append(
            f"{2 * 3000**3 / best_time(partial(np.matmul, square, square))[0] / 1e9:.0f} in {dtype}"
        )
    return f"Matrix products, in GFLOP/s: {' and '.join(rates)}."


def draw(points, path):
    tools = list(dict.fromkeys(point["tool"] for point in points))
    log = {"type": "quantitative", "scale": {"type": "log", "nice": False, "padding": 25}}
    place = {
        "x": {
            "field": "time",
            "title": "Time, as a multiple of prinax's",
            **log,
            "axis": {"values": [0.25, 0.5, 1, 2, 4, 8, 16]},
        },
        "y": {
            "field": "error",
            "title": "Worst relative error in a variance",
            **log,
            "axis": {"format": ".0e"},
        },
    }
    style = {
        "color": {"field": "tool", "title": None, "scale": {"domain": tools, "range": PALETTE}},
        "shape": {"field": "tool", "title": None, "scale": {"domain": tools}},
    }
    marks = {"type": "point", "filled": True, "size": 80, "opacity": 0.85}
    line = {"type": "rule", "strokeDash": [4, 4], "color": "#666666"}
    layers = [
        {"data": {"values": points}, "mark": marks, "encoding": place | style},
        {"data": {"values": [{"error": ACCURATE}]}, "mark": line, "encoding": {"y": place["y"]}},
    ]
    subtitle = "One point for each workload and solver. A peer counts as accurate below the line."
    Chart.of("Time against error, beside scikit-learn", layers, 520, 340, subtitle).save(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--chart")
    arguments = parser.parse_args()
    points, chosen = [], [w for w in WORKLOADS if w.name in (arguments.names or [w.name])]
    results = [compare(workload, points) for workload in chosen]
    if not arguments.names or "small" in arguments.names:
        results += small_rows()
    print_table(
        HEADER, [[*cells, f"**{ratio:.2f}x**", f"{target:g}x"] for cells, ratio, target in results]
    )
    print(f"\nGeometric mean: {np.exp(np.log([ratio for _, ratio, _ in results]).mean()):.2f}x.")
    print(f"{hardware()}. {limits()}")
    if arguments.chart:
        draw(points, arguments.chart)


if __name__ == "__main__":
    main()
