"""Time preparation, MCA, robust PCA and sparse loadings beside their peers.

python benchmarks/methods.py [JOB ...]

The peers are scanpy, prince, scikit-learn, and R with rrcov.
"""

import subprocess
import sys
import tempfile
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
from measure import best_time, duration, hardware, peak_bytes, print_table, worst_error
from scipy.linalg import subspace_angles
from scipy.sparse import csr_matrix
from sklearn.decomposition import SparsePCA
from workloads import decaying, topic_counts

import prinax

HUBERT = """
rows <- matrix(readBin("rows.bin", "double", {n} * {p}), {n}, byrow = TRUE)
loadNamespace("rrcov")
took <- replicate(3, system.time(fit <<- rrcov::PcaHubert(rows, k = {k}))[["elapsed"]])
writeBin(c(min(took), rrcov::getLoadings(fit)), "result.bin")
"""


def cells():
    import anndata
    import scanpy

    counts, steps = topic_counts(60_000, 20_000, 0.06, np.float32), "total:1e4,log1p,top:2000"

    def ours():
        return prinax.PCA(50, prep=f"{steps},zscore:10").fit_transform(counts)

    def theirs():
        found = anndata.AnnData(csr_matrix(counts, copy=True))
        scanpy.pp.normalize_total(found, target_sum=1e4)
        scanpy.pp.log1p(found)
        scanpy.pp.highly_variable_genes(found, n_top_genes=2000, subset=True)
        scanpy.pp.scale(found, max_value=10)
        scanpy.pp.pca(found, 50, svd_solver="covariance_eigh")

    copying = best_time(counts.copy)[0]  # scanpy works in place, so its copy is not counted
    times = best_time(ours, patience=20)[0], best_time(theirs, patience=40)[0] - copying
    memory = " and ".join(f"{peak_bytes(call) / 1e6:,.0f}" for call in (ours, theirs))
    job = "counts of 60,000 cells x 20,000 genes, prepared, k = 50"
    return job, "scanpy, covariance_eigh", *times, f"{memory} MB"


def mca(is_from_file=True):
    import prince

    random = np.random.default_rng(0)
    traits = random.normal(size=(200_000, 4)) @ random.normal(size=(4, 40)) / 2
    codes = np.digitize(traits + random.normal(size=traits.shape), [-1.5, -0.5, 0.5, 1.5])
    answers = np.array(["never", "seldom", "sometimes", "often", "always"])
    frame = pd.DataFrame(answers[codes]).add_prefix("q")
    if is_from_file:  # equal cells then share one string, which is quicker to look up
        frame = pd.read_csv(StringIO(frame.to_csv(index=False)))
    ours, model = best_time(lambda: prinax.fit(frame, 5, categorical="all"))
    theirs, peer = best_time(lambda: prince.MCA(5, random_state=0).fit(frame), patience=20)
    remark = f"they differ by {worst_error(peer.eigenvalues_, model.explained_variance):.0e}"
    job = "MCA of 200,000 rows x 40 questions of 5 levels, from `read_csv`"
    job = job if is_from_file else "the same, with a Python string for each cell"
    return job, "prince", ours, theirs, remark


def mca_of_strings():
    return mca(is_from_file=False)


def robust():
    (n, p), k, bad = (20_000, 200), 5, 2000
    rows = decaying(n, p, np.float64)
    rows[:bad] += np.random.default_rng(1).normal(size=p) / 2
    ours, model = best_time(lambda: prinax.fit(rows, k, robust=True), repeats=5)
    with tempfile.TemporaryDirectory() as folder:
        rows.tofile(Path(folder, "rows.bin"))
        script = HUBERT.format(n=n, p=p, k=k)
        subprocess.run(["Rscript", "-e", script], cwd=folder, check=True, capture_output=True)
        theirs, *axes = np.fromfile(Path(folder, "result.bin"))
    clean = prinax.fit(rows[bad:], k).components.T
    both = model.components, np.reshape(axes, (k, p))
    angles = " and ".join(f"{np.degrees(subspace_angles(a.T, clean).max()):.1f}°" for a in both)
    job = "robust PCA of 20,000 x 200, a tenth bad, k = 5"
    return job, "rrcov's PcaHubert", ours, theirs, f"{angles} from the clean axes"


def sparse():
    random = np.random.default_rng(0)
    rows, supports = random.normal(size=(2000, 1000)), np.arange(100).reshape(5, 20)
    for support, deviation in zip(supports, (8, 7, 6, 5, 4), strict=True):
        rows[:, support] += random.normal(size=(2000, 1)) * deviation / 20**0.5
    ours, found = best_time(lambda: prinax.sparse_loadings(rows, 5, nonzeros=20), repeats=5)

    def n_right(axes):
        return sum(np.flatnonzero(axis).tolist() in supports.tolist() for axis in axes)

    peers = [best_time(lambda a=a: SparsePCA(5, alpha=a).fit(rows)) for a in (4, 8, 16, 32)]
    theirs, peer = min(peers, key=lambda pair: (-n_right(pair[1].components_), pair[0]))
    remark = f"{n_right(found.components)} and {n_right(peer.components_)} supports are right"
    job = "sparse loadings of 2,000 x 1,000, five of 20"
    return job, f"SparsePCA, alpha = {peer.alpha}", ours, theirs, remark


if __name__ == "__main__":
    results = []
    for measure in (cells, mca, mca_of_strings, robust, sparse):
        if measure.__name__ in (sys.argv[1:] or [measure.__name__]):
            job, peer, ours, theirs, remark = measure()
            ratio = f"**{theirs / ours:.1f}x**"
            results.append([job, duration(ours), peer, duration(theirs), ratio, remark])
    print_table(("job", "prinax", "peer", "time", "ratio", "remarks"), results)
    print(f"\n{hardware()}.")
