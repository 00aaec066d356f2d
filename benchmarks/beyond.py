"""Time files, Dask, CSV, imputation and PCA's relatives beside their peers.

python benchmarks/beyond.py SCRATCH_FOLDER [JOB ...]

The peers are dask-ml, statsmodels and prince. The huge job writes 20 GB.
"""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
from measure import (
    best_time,
    command,
    duration,
    exact_shares,
    hardware,
    print_table,
    process,
    worst_error,
)
from scipy.spatial.distance import pdist, squareform
from sklearn import decomposition
from workloads import decaying

import prinax

FOLDER = Path(sys.argv[1])
ROWS = []


def record(job, ours, peer, theirs, remark=""):
    against = [duration(theirs), f"**{theirs / ours:.1f}x**"] if theirs else ["", ""]
    ROWS.append([job, duration(ours), peer, *against, remark])
    print(ROWS[-1], file=sys.stderr, flush=True)


def array_file():
    path = FOLDER / "2GB.npy"
    if not path.exists():
        np.save(path, decaying(1_000_000, 256, np.float64))
        os.sync()
    return path, exact_shares(np.load(path, "r"), 32)


def file():
    path, exact = array_file()
    ours, model = best_time(lambda: prinax.fit(path, 32, memory="400MB"))
    peak = command("fit", path, "-k", 32, "--memory", "400MB", repeats=1)[1]
    error = worst_error(model.explained_variance_ratio, exact)
    for peer in (decomposition.IncrementalPCA(32, copy=False), decomposition.PCA(32)):
        theirs, fitted = best_time(lambda peer=peer: peer.fit(np.load(path, "c")))
        their_error = worst_error(fitted.explained_variance_ratio_, exact)
        remark = f"{peak} MB resident; errors {error:.0e} and {their_error:.0e}"
        record("2 GB .npy, k = 32", ours, f"{type(peer).__name__} on a memory map", theirs, remark)


def huge():
    small, path = np.load(array_file()[0], "r"), FOLDER / "huge.npy"
    with path.open("wb") as out:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10 * len(small), 256)}
        np.lib.format.write_array_header_1_0(out, header)
        for _ in range(10):
            out.write(small.data)
    os.sync()
    seconds, peak, out = command("fit", path, "-k", 32, "--memory", "400MB", "--json", repeats=1)
    path.unlink()
    shares = np.array(json.loads(out)["explained_variance_ratio"])
    error = worst_error(shares, exact_shares(small, 32))
    record("20 GB .npy, whole process", seconds, "", None, f"{peak} MB resident; error {error:.0e}")


def dask():
    import dask.array as da
    from dask_ml.decomposition import PCA

    path, exact = array_file()
    array = da.from_array(np.load(path, "r"), (62_500, 256), name=False)
    ours, model = best_time(lambda: prinax.fit(array, 32))
    theirs, _ = best_time(lambda: PCA(32, svd_solver="full").fit(array))
    error = worst_error(model.explained_variance_ratio, exact)
    record("the 2 GB array in Dask", ours, "dask-ml, full", theirs, f"error {error:.0e}")


def csv():
    for shape in [(500_000, 50), (330, 20_000)]:
        path = FOLDER / "table.csv"
        values = decaying(*shape, np.float64).round(6 if shape[1] < 100 else 4)
        pl.from_numpy(values, orient="row").write_csv(path)
        imports = "import pandas; from sklearn.decomposition import PCA"
        theirs = process(f"{imports}; PCA(5).fit(pandas.read_csv('{path}'))")[0]
        job = f"{path.stat().st_size / 1e6:.0f} MB CSV of {shape[1]:,} columns, whole process"
        record(job, command("fit", path, "-k", 5)[0], "pandas and scikit-learn", theirs)
    wine = Path(__file__).parents[1] / "examples" / "wine.csv"
    record("`prinax --help`", command("--help")[0], "", None)
    record("`prinax fit examples/wine.csv`", command("fit", wine)[0], "", None)


def impute():
    from statsmodels.multivariate.pca import PCA

    random = np.random.default_rng(0)
    signal = random.standard_normal((20_000, 10)) @ random.standard_normal((10, 200))
    whole = signal + random.standard_normal(signal.shape)
    hidden = random.random(whole.shape) < 0.1
    gappy = np.where(hidden, np.nan, whole)
    ours, completed = best_time(lambda: prinax.impute(gappy, 10, scale=True))
    theirs, fitted = best_time(lambda: PCA(gappy, 10, missing="fill-em"))
    errors = [
        f"{np.sqrt(np.square(rows - whole)[hidden].mean()):.5f}"
        for rows in (completed, fitted.projection)
    ]
    remark = f"errors on hidden cells {' and '.join(errors)}"
    record("imputing 10% of 20,000 x 200", ours, "statsmodels, fill-em", theirs, remark)


def kernel():
    data = decaying(8000, 50, np.float64)
    ours, found = best_time(lambda: prinax.KernelPCA(20, kernel="rbf").fit(data))
    peer = decomposition.KernelPCA(20, kernel="rbf", eigen_solver="arpack")
    theirs, fitted = best_time(lambda: peer.fit(data))
    remark = f"they differ by {worst_error(found.eigenvalues_, fitted.eigenvalues_):.0e}"
    record("kernel PCA, 8,000 x 50, RBF, k = 20", ours, "scikit-learn, arpack", theirs, remark)
    rows = "numpy.random.default_rng(0).standard_normal((50_000, 50)) / numpy.arange(1, 51) ** 0.5"
    seconds, peak, _ = process(
        f"import numpy, prinax; prinax.KernelPCA(20, kernel='rbf').fit({rows})", 1
    )
    record("kernel PCA, 50,000 x 50, whole process", seconds, "", None, f"{peak} MB resident")


def mds():
    distances = squareform(pdist(decaying(8000, 20, np.float64), "cityblock"))
    ours, found = best_time(lambda: prinax.mds(distances))
    started, centred = time.perf_counter(), -0.5 * distances**2
    centred -= centred.mean(axis=0)
    values = np.linalg.eigh(centred - centred.mean(axis=1, keepdims=True))[0][::-1]
    theirs = time.perf_counter() - started
    remark = f"they differ by {worst_error(found.eigenvalues, values):.0e}"
    record("MDS of 8,000 points", ours, "a full eigendecomposition", theirs, remark)


def reading():
    import pandas as pd
    import prince

    frame = pd.DataFrame(decaying(100_000, 100, np.float64)).add_prefix("x")

    def our_tables():
        found = prinax.analyze(prinax.fit(frame, 5, scale=True, ddof=0), frame)
        rows = found.scores, found.row_cos2, found.row_contributions
        return *rows, found.correlations, found.variable_cos2, found.variable_contributions

    def their_tables():
        found = prince.PCA(n_components=5).fit(frame)
        rows = found.row_coordinates(frame), found.row_cosine_similarities(frame)
        columns = found.column_correlations, found.column_cosine_similarities_
        return *rows, found.row_contributions_, *columns, found.column_contributions_

    ours, theirs = best_time(our_tables)[0], best_time(their_tables)[0]
    record("FactoMineR's tables, 100,000 x 100", ours, "prince", theirs)
    path, page = FOLDER / "million.npy", FOLDER / "report.html"
    np.save(path, decaying(1_000_000, 50, np.float64))
    seconds = command("fit", path, "-k", 5, "--report", page)[0]
    size = f"{page.stat().st_size / 1e6:.1f} MB"
    record("the report for 1,000,000 x 50, whole process", seconds, "", None, size)


if __name__ == "__main__":
    for job in (file, huge, dask, csv, impute, kernel, mds, reading):
        if job.__name__ in (sys.argv[2:] or [job.__name__]):
            job()
    print_table(("job", "prinax", "peer", "time", "ratio", "remarks"), ROWS)
    print(f"\n{hardware()}.")
