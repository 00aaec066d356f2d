"""Time each feature through each interface at two sizes, beside scikit-learn where it has one.

python benchmarks/features.py SCRATCH_FOLDER
"""

import os
import sys
from functools import partial

import joblib
import numpy as np
import pandas as pd
from measure import best_time, command, duration, print_table, process
from scipy import sparse
from sklearn.decomposition import PCA, IncrementalPCA
from workloads import decaying, topic_counts

import prinax

SIZES = (50_000, 500_000)


def timed(call):
    return best_time(call, repeats=5, patience=1.5)[0]


class Inputs:
    def __init__(self, n):
        self.rows = decaying(n, 60, np.float64, seed=11)
        self.wide = decaying(100, 4 * n, np.float32, seed=11)
        self.counts = topic_counts(n // 2, 3000, 0.01, seed=11)
        self.frame = pd.DataFrame(self.rows.round(6)).add_prefix("x").astype({"x0": "f4"})
        is_missing = np.random.default_rng(11).random(self.rows.shape) < 0.01
        self.gappy = np.where(is_missing, np.nan, self.rows)
        self.points = self.rows[: int((50 * n) ** 0.5)]  # so that their pairs grow as n does


def shared_jobs(data):
    """What the function, the estimator and the peer all have: a verb, and its data."""
    yield "fit", "fit", data.rows
    yield "fit a frame", "fit", data.frame
    yield "fit 100 rows of 4n", "fit", data.wide
    yield "fit CSR", "fit", data.counts
    yield "fit CSC", "fit", sparse.csc_array(data.counts)
    yield "transform", "transform", data.rows
    yield "transform a frame", "transform", data.frame
    yield "transform CSR", "transform", data.counts
    yield "transform CSC", "transform", sparse.csc_array(data.counts)
    yield "inverse", "inverse_transform", data.rows


def in_process(data):
    """Each job's name, with its seconds by the function, the estimator and the peer."""
    for name, verb, rows in shared_jobs(data):
        solver = "arpack" if rows.shape[1] > 60 else "covariance_eigh"
        model, *estimators = prinax.fit(rows, 10), prinax.PCA(10), PCA(10, svd_solver=solver)
        calls = [partial(prinax.fit, n_components=10) if verb == "fit" else getattr(model, verb)]
        calls += [getattr(estimator.fit(rows), verb) for estimator in estimators]
        argument = model.transform(rows) if verb == "inverse_transform" else rows
        yield name, [timed(partial(call, argument)) for call in calls]
    for name, calls in other_jobs(data).items():
        yield name, [call and timed(call) for call in (*calls, None, None)[:3]]


def other_jobs(data):
    rows, gappy, model = data.rows, data.gappy, prinax.fit(data.rows, 10)
    batches = np.array_split(rows, len(rows) // 500)

    def streamed(estimator):
        return [estimator.partial_fit(batch) for batch in batches][-1].components_

    return {
        "a stream": [
            lambda: prinax.fit(iter(batches), 10),
            lambda: streamed(prinax.PCA(10)),
            lambda: streamed(IncrementalPCA(10)),
        ],
        "mle": [
            lambda: prinax.fit(rows, "mle"),
            lambda: prinax.PCA("mle").fit(rows),
            lambda: PCA("mle", svd_solver="covariance_eigh").fit(rows),
        ],
        "drop gaps": [
            lambda: prinax.fit(gappy, 10, missing="drop"),
            None,
            lambda: PCA(10).fit(gappy[~np.isnan(gappy).any(axis=1)]),
        ],
        "impute": [lambda: prinax.impute(gappy, 3)],
        "all rules for k": [lambda: prinax.choose_k(rows)],
        "odd rows": [lambda: prinax.analyze(model, rows).odd_rows],
        "report": [lambda: prinax.report(model, rows, "report.html")],
        "compress": [lambda: prinax.compress(rows, "rows.pcz")],
        "decompress": [lambda: prinax.decompress("rows.pcz")],
        "MDS of √(50n) points": [lambda: prinax.mds(data.points, metric="cityblock")],
    }


def in_new_processes(data):
    """Each command's seconds, and those of a script that uses pandas and scikit-learn."""
    np.save("rows.npy", data.rows)
    np.save("points.npy", data.points)
    np.save("gappy.npy", data.gappy)
    sparse.save_npz("counts.npz", data.counts, compressed=False)
    prinax.Table(data.frame.to_numpy(), range(len(data.frame)), list(data.frame)).save("rows.csv")
    joblib.dump(PCA(10).fit(data.frame), "peer.pkl")
    imports = "import joblib, numpy, pandas, scipy.sparse; from sklearn.decomposition import PCA"
    table, fitted = "pandas.read_csv('rows.csv', index_col=0)", "joblib.load('peer.pkl')"
    for line, script in {
        "fit rows.npy -k 10": "PCA(10).fit(numpy.load('rows.npy'))",
        "fit counts.npz -k 10": "PCA(10).fit(scipy.sparse.load_npz('counts.npz'))",
        "fit rows.csv -k 10 -o model.npz": f"PCA(10).fit({table})",
        "transform model.npz rows.csv -o scores.csv": (
            f"pandas.DataFrame({fitted}.transform({table})).to_csv('theirs.csv')"
        ),
        "inverse model.npz scores.csv -o rebuilt.npy": (
            f"numpy.save('theirs.npy', {fitted}.inverse_transform("
            "pandas.read_csv('scores.csv', index_col=0).to_numpy()))"
        ),
        "fit gappy.npy -k 3 --missing impute": None,
        "fit rows.npy --choose-k": None,
        "fit rows.npy -k 10 --report report.html": None,
        "compress rows.npy -o rows.pcz": None,
        "decompress rows.pcz -o back.npy": None,
        "mds points.npy --metric cityblock": None,
    }.items():
        ours = command(*line.split())[0]
        yield f"`prinax {line}`", [ours, script and process(f"{imports}; {script}")[0]]


def cells(seconds):
    *ours, theirs = seconds
    ratios = [f" ({theirs / own:.1f}x)" if own and theirs else "" for own in ours]
    return [duration(own) + ratio if own else "" for own, ratio in zip(ours, ratios, strict=True)]


def main():
    os.chdir(sys.argv[1])
    tables = {in_process: {}, in_new_processes: {}}
    for data in map(Inputs, SIZES):
        for jobs, rows in tables.items():
            for name, seconds in jobs(data):
                rows.setdefault(name, [name]).extend(cells(seconds))
    interfaces = [f"{way}, n = {n:,}" for n in SIZES for way in ("function", "estimator")]
    print_table(("feature", *interfaces), tables[in_process].values())
    print()
    print_table(
        ("whole process", *(f"n = {n:,}" for n in SIZES)), tables[in_new_processes].values()
    )


if __name__ == "__main__":
    main()
