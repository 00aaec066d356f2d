"""Timing, memory and error, measured in the same way for every tool."""

import re
import subprocess
import sys
import time
import tracemalloc
from importlib.metadata import version
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

ACCURATE = 1e-4
# Linux hands a parent's peak to its children, so each process reports its own.
PEAK = """
import atexit, re, sys
peak = lambda: re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
atexit.register(lambda: print(peak(), file=sys.stderr))
"""


def best_time(call, repeats=3, patience=6.0):
    """The best of a few runs, and the last result. A slow call is repeated less."""
    times = []
    while len(times) < repeats and sum(times) < patience:
        time.sleep(0.15)  # idle BLAS threads spin for a while, at the next tool's expense
        started = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - started)
    return min(times), result


def process(script, repeats=3):
    """The seconds of a whole process, its peak resident megabytes, and its output."""
    command = [sys.executable, "-c", f"{PEAK}\n{script}"]
    seconds, done = best_time(
        lambda: subprocess.run(command, capture_output=True, text=True, check=True), repeats
    )
    return seconds, int(done.stderr.split()[-1]) * 1024 // 10**6, done.stdout


def command(*arguments, repeats=3):
    words = [*map(str, arguments)]
    return process(f"from prinax.cli.main import run; assert not run({words})", repeats)


def peak_bytes(call):
    """The most that Python and NumPy had allocated at once. LAPACK's workspace is not seen."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def peer(k, solver, scale=False, whiten=False):
    pca = PCA(k, svd_solver=solver, whiten=whiten, random_state=0)
    return make_pipeline(StandardScaler(), pca) if scale else pca


def best_peer(peers, times, errors):
    """The quickest accurate peer, and its name for a table, which says if none is accurate."""
    best = min(peers, key=lambda name: (errors[name] > ACCURATE, times[name]))
    return best, best + " (not accurate)" * (errors[best] > ACCURATE)


def peer_shares(fitted):
    return (fitted[-1] if hasattr(fitted, "steps") else fitted).explained_variance_ratio_


def exact_shares(data, count, scale=False):
    """Variance ratios in float64, by SciPy and NumPy alone."""
    (n, p), data = data.shape, data if sparse.issparse(data) else np.asarray(data)
    mean = np.asarray(data.mean(axis=0, dtype=np.float64)).ravel()
    if sparse.issparse(data):
        data = data.astype(np.float64)
        mean = np.asarray(data.mean(axis=0)).ravel()

        def product(vector):
            return data.T @ (data @ vector) - n * mean * (mean @ vector)

        values = eigsh(LinearOperator((p, p), product, dtype=float), count, tol=1e-10)[0]
        return np.sort(values)[::-1] / (data.multiply(data).sum() - n * mean @ mean)
    cross = np.zeros((min(n, p),) * 2)
    for first in range(0, max(n, p), 4096):
        span = slice(first, first + 4096)
        part = data[span] - mean if n >= p else (data[:, span] - mean[span]).T
        cross += part.T @ part
    if scale:
        cross /= np.sqrt(np.outer(cross.diagonal(), cross.diagonal()))
    return np.linalg.eigvalsh(cross)[::-1][:count] / np.trace(cross)


def worst_error(shares, exact):
    """The largest relative error, over the components that have any variance."""
    count = min(len(shares), np.count_nonzero(exact > 1e-12 * exact[0]))
    return float(np.abs(shares[:count] / exact[:count] - 1).max())


def hardware():
    from threadpoolctl import threadpool_info

    blas = next(library for library in threadpool_info() if library["user_api"] == "blas")
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn"))
    return (
        f"{len(names)} cores of {names[0]}; {blas['internal_api']} "
        f"{blas['version']} ({blas.get('architecture')} kernels); {versions}"
    )


def print_table(header, rows):
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.001 else f"{seconds * 1e6:.0f} µs"
