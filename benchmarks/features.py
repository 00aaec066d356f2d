"""Time each feature at two sizes, beside the nearest plain NumPy or scikit-learn call.

python benchmarks/features.py SCRATCH_FOLDER
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measure import best_time, duration, print_table
from scipy import sparse
from sklearn.decomposition import PCA, IncrementalPCA
from workloads import decaying, topic_counts

import prinax

FOLDER = Path(sys.argv[1])
timed = partial(best_time, repeats=3, patience=1.0)


def jobs(n):
    """Each job's name, our call, and the peer's call if there is one."""
    data, counts = decaying(n, 60, np.float64, seed=5), topic_counts(n // 2, 3000, 0.01, seed=5)
    wide, batches = decaying(100, 4 * n, np.float32, seed=5), np.array_split(data, n // 500)
    frame = pd.DataFrame(data).add_prefix("x").astype({"x0": "f4"})
    gappy = np.where(np.random.default_rng(0).random(data.shape) < 0.01, np.nan, data)
    model, theirs = prinax.fit(data, 10), PCA(10).fit(data)
    scores, columns = model.transform(data), sparse.csc_array(counts)
    sparse_model, sparse_theirs = prinax.fit(counts, 10), PCA(10).fit(counts)

    def streamed(estimator):
        return [estimator.partial_fit(batch) for batch in batches][-1].components_

    yield "transform", lambda: model.transform(data), lambda: theirs.transform(data)
    yield (
        "inverse",
        lambda: model.inverse_transform(scores),
        lambda: theirs.inverse_transform(scores),
    )
    yield "fit a frame", lambda: prinax.fit(frame, 10), lambda: PCA(10).fit(frame)
    yield (
        "fit 100 rows of 4n",
        lambda: prinax.fit(wide, 10),
        lambda: PCA(10, svd_solver="arpack").fit(wide),
    )
    yield "fit CSC", lambda: prinax.fit(columns, 10), lambda: PCA(10).fit(columns)
    yield (
        "transform CSR",
        lambda: sparse_model.transform(counts),
        lambda: sparse_theirs.transform(counts),
    )
    yield (
        "transform CSC",
        lambda: sparse_model.transform(columns),
        lambda: sparse_theirs.transform(columns),
    )
    yield "partial_fit", lambda: streamed(prinax.PCA(10)), lambda: streamed(IncrementalPCA(10))
    yield "mle", lambda: prinax.fit(data, "mle"), lambda: PCA("mle").fit(data)
    yield (
        "drop gaps",
        lambda: prinax.fit(gappy, 10, missing="drop"),
        lambda: PCA(10).fit(gappy[~np.isnan(gappy).any(axis=1)]),
    )
    yield "impute", lambda: prinax.impute(gappy, 3), None
    yield "all rules for k", lambda: prinax.choose_k(data), None
    yield "odd rows", lambda: prinax.analyze(model, data).odd_rows, None
    yield "report", lambda: prinax.report(model, data, FOLDER / "report.html"), None
    yield "compress", lambda: prinax.compress(data, FOLDER / "data.pcz"), None
    yield "decompress", lambda: prinax.decompress(FOLDER / "data.pcz"), None


def main():
    rows = {}
    for n in (50_000, 500_000):
        for name, ours, peer in jobs(n):
            seconds = timed(ours)[0]
            ratio = f" ({timed(peer)[0] / seconds:.1f}x)" if peer else ""
            rows.setdefault(name, [name]).append(duration(seconds) + ratio)
    print_table(("feature", "n = 50,000", "n = 500,000"), rows.values())


if __name__ == "__main__":
    main()
