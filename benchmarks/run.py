"""Time prinax beside scikit-learn's solvers on data in memory, with each one's error.

python benchmarks/run.py [WORKLOAD | everyday | tuned ...] [--chart FILE.svg]
"""

import argparse
import pickle
import tempfile
import timeit
from functools import partial

import numpy as np
from measure import (
    ACCURATE,
    best_peer,
    best_time,
    duration,
    exact_shares,
    hardware,
    peak_bytes,
    peer,
    peer_shares,
    print_table,
    process,
    worst_error,
)
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from workloads import EVERYDAY, WORKLOADS

import prinax
from prinax.charts import Chart
from prinax.charts.coloring import PALETTE
from prinax.charts.marks import quantity

MEASURES = ("error", "memory")
HEADER = ("workload", "k", "prinax", "first call", *MEASURES, "peer", "time", *MEASURES)
EVERYDAY_HEADER = ("workload", "k", "prinax", "error", "peer", "time", "error")
FIRST_CALL = """
import pickle, time, prinax
data, fit = pickle.load(open({path!r}, "rb")), prinax.fit
data = data.copy()  # into memory that NumPy allocated, as for the other calls
started = time.perf_counter()
fit(data, {workload.k}, scale={workload.scale})
print(time.perf_counter() - started)
"""


def first_call(workload, data):
    """The seconds of a fit in a new process, which has yet to load the kernels."""
    with tempfile.NamedTemporaryFile() as file:
        pickle.dump(data, file, protocol=5)
        file.flush()
        return float(process(FIRST_CALL.format(path=file.name, workload=workload), repeats=1)[2])


def compare(workload, points):
    data = workload.make()
    calls = {"prinax": partial(prinax.fit, data, workload.k, scale=workload.scale)}
    model = calls["prinax"]()  # compiles the kernels, the first time ever
    exact = exact_shares(data, model.n_components, workload.scale)
    times = {"prinax": best_time(calls["prinax"], repeats=5)[0]}
    errors = {"prinax": worst_error(model.explained_variance_ratio, exact)}
    for solver in workload.peers:
        calls[solver] = partial(peer(workload.k, solver, workload.scale).fit, data)
        times[solver], fitted = best_time(calls[solver], repeats=5)
        errors[solver] = worst_error(peer_shares(fitted), exact)
    points += [
        {"tool": tool, "time": times[tool] / times["prinax"], "error": max(errors[tool], 1e-15)}
        for tool in calls
    ]

    def measures(tool):
        return f"{errors[tool]:.0e}", f"{peak_bytes(calls[tool]) / 1e6:.0f} MB"

    best, name = best_peer(workload.peers, times, errors)
    ours = duration(times["prinax"]), duration(first_call(workload, data)), *measures("prinax")
    theirs = name, duration(times[best]), *measures(best)
    cells = [title(workload, data), workload.k or "all", *ours, *theirs]
    return cells, times[best] / times["prinax"], workload.target


def compare_everyday(workload):
    """`PCA(k).fit_transform`, as people call it."""
    data, options = workload.make(), {"scale": workload.scale, "whiten": workload.whiten}
    estimators = {"prinax": prinax.PCA(workload.k, **options)}
    estimators |= {solver: peer(workload.k, solver, **options) for solver in workload.peers}
    exact = exact_shares(data, estimators["prinax"].fit(data).n_components_, workload.scale)
    times, errors = {}, {}
    for tool, estimator in estimators.items():
        times[tool] = best_time(partial(estimator.fit_transform, data), repeats=5)[0]
        errors[tool] = worst_error(peer_shares(estimator), exact)
    best, name = best_peer(workload.peers, times, errors)
    ours, theirs = ((duration(times[tool]), f"{errors[tool]:.0e}") for tool in ("prinax", best))
    cells = [title(workload, data), workload.k or "all", *ours, name, *theirs]
    return cells, times[best] / times["prinax"], workload.target


def title(workload, data):
    kind = "sparse " * hasattr(data, "nnz") + (
        "frame" if hasattr(data, "iloc") else data.dtype.name
    )
    return f"{workload.name}: {data.shape[0]:,} x {data.shape[1]:,} {kind}"


def print_results(header, results):
    if results:
        rows = [[*cells, f"**{ratio:.2f}x**", f"{target:g}x"] for cells, ratio, target in results]
        print_table((*header, "ratio", "target"), rows)
        mean = np.exp(np.log([ratio for _, ratio, _ in results]).mean())
        print(f"\nGeometric mean: {mean:.2f}x.\n")


def small_rows():
    data = load_iris().data
    model, theirs, exact = prinax.fit(data, 2), PCA(2).fit(data), exact_shares(data, 2)
    error = f"{worst_error(model.explained_variance_ratio, exact):.0e}"
    their_error = f"{worst_error(peer_shares(theirs), exact):.0e}"
    fits = [lambda kind=kind: kind(2).fit_transform(data) for kind in (prinax.PCA, PCA)]
    transforms = [partial(fitted.transform, data[:1]) for fitted in (model, theirs)]
    for title, target, calls in [
        ("small: 150 x 4, `PCA.fit_transform`", 2, fits),
        ("one row: `transform`", 5, transforms),
    ]:
        ours, peers = (min(timeit.repeat(call, number=300, repeat=7)) / 300 for call in calls)
        own, other = [duration(ours), "", error, ""], [duration(peers), their_error, ""]
        yield [title, 2, *own, "default", *other], peers / ours, target


def limits():
    """The speed of large matrix products, which bounds the rows that form a covariance."""
    rates = []
    for dtype in ("float64", "float32"):
        square = np.ones((3000, 3000), dtype)
        seconds = best_time(partial(np.matmul, square, square))[0]
        rates.append(f"{2 * 3000**3 / seconds / 1e9:.0f} in {dtype}")
    return f"Matrix products, in GFLOP/s: {' and '.join(rates)}."


def draw(points, path):
    tools = list(dict.fromkeys(point["tool"] for point in points))
    log, multiples = {"type": "log", "nice": False, "padding": 25}, [0.5, 1, 2, 4, 8, 16, 32]
    place = {
        "x": quantity("time", "Time, over prinax's", scale=log, axis={"values": multiples}),
        "y": quantity("error", "Worst error in a variance", scale=log, axis={"format": ".0e"}),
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
    Chart.of("Time against error", layers, 340, "{}").given(notes=subtitle).save(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--chart")
    arguments = parser.parse_args()
    names, points = set(arguments.names or ["everyday", "tuned"]), []
    everyday = [compare_everyday(each) for each in EVERYDAY if names & {each.name, "everyday"}]
    print_results(EVERYDAY_HEADER, everyday)
    tuned = [compare(each, points) for each in WORKLOADS if names & {each.name, "tuned"}]
    print_results(HEADER, tuned + list(small_rows() if names & {"small", "tuned"} else ()))
    print(f"{hardware()}. {limits()}")
    if arguments.chart:
        draw(points, arguments.chart)


if __name__ == "__main__":
    main()
