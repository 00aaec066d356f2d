"""The data that the benchmarks run on: seeded generators and two real data sets."""

import gzip
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

FASHION = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")
WORDNET = Path("/usr/share/wordnet")


@dataclass(frozen=True)
class Workload:
    name: str
    make: Callable
    k: int | float | None
    target: float
    peers: tuple[str, ...]
    scale: bool = False
    whiten: bool = False


def decaying(n, p, dtype, power=1.0, floor=1e-3, offset=1.0, seed=0):
    """Variances that fall as 1/i**power over a noise floor, about a mean that is not zero."""
    random = np.random.default_rng(seed)
    rank = min(n, p, 512)
    axes = np.linalg.qr(random.standard_normal((p, rank)))[0].T
    axes = (axes * np.arange(1, rank + 1)[:, None] ** (-power / 2)).astype(dtype)
    mean = (offset * random.standard_normal(p)).astype(dtype)
    data = np.empty((n, p), dtype)
    step = max(2**22 // p, 1)
    for first in range(0, n, step):
        rows = data[first : first + step]
        random.standard_normal(dtype=dtype, out=rows)
        rows *= floor**0.5
        rows += random.standard_normal((len(rows), rank), dtype) @ axes + mean
    return data


def topic_counts(n, p, density, dtype=np.float64, topics=40, seed=0):
    """Zipf counts: each row mixes words that all rows share with those of two topics."""
    random = np.random.default_rng(seed)
    orders = np.array([np.arange(p), *(random.permutation(p) for _ in range(topics))], np.int32)
    zipf = 1 / np.arange(1, p + 1)
    zipf /= zipf.sum()
    words = random.choice(p, 2**20, p=zipf)

    def rows(count, draws):
        mixes = np.pad(random.integers(1, topics + 1, (count, 2)), ((0, 0), (0, 1)))
        topic = np.take_along_axis(mixes, random.integers(0, 3, (count, draws)), axis=1)
        columns = orders[topic, words[random.integers(0, len(words), (count, draws))]].ravel()
        starts = np.arange(count + 1, dtype=np.int32) * draws
        part = sparse.csr_array((np.ones(len(columns), dtype), columns, starts), (count, p))
        part.sum_duplicates()
        return part

    draws = max(round(density * p), 1)
    for _ in range(4):  # repeated words merge, so draw more until the density is reached
        draws = max(round(draws * density * p * 200 / rows(200, draws).nnz), 1)
    step = max(2**22 // draws, 1)
    return sparse.vstack([rows(min(step, n - i), draws) for i in range(0, n, step)], format="csr")


def embeddings(n, p, dtype):
    """Rows of length 1 about a shared direction, with a slowly falling spectrum."""
    rows = decaying(n, p, np.float32, power=0.7, floor=4e-3, offset=0.08)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return rows.astype(dtype, copy=False)


def rectified(n, p):
    """Features after a ReLU: none is negative, and many are zero."""
    rows = decaying(n, p, np.float32, offset=0.03)
    return np.maximum(rows, 0, out=rows)


def scaled_cells(n, p):
    """Logarithms of counts in twelve types of cell, standardised and clipped at 10."""
    random = np.random.default_rng(0)
    rates = np.exp(random.normal(-2, 1, p) + random.normal(0, 0.5, (12, p)))
    types, rows = random.integers(0, 12, n), np.empty((n, p), np.float32)
    for first in range(0, n, 2000):
        rows[first : first + 2000] = np.log1p(random.poisson(rates[types[first : first + 2000]]))
    rows -= rows.mean(axis=0, dtype=float)
    rows /= rows.std(axis=0, dtype=float)
    return rows.clip(max=10, out=rows)


def activations(n, p):
    """A few columns are far larger than the rest, as in a language model."""
    rows = decaying(n, p, np.float32, power=0.8, offset=0.1)
    rows[:, :: p // 5] *= 20
    return rows


def spectra(n, p, noise=1e-3):
    """Mixtures of thirty smooth peaks on a baseline."""
    random = np.random.default_rng(0)
    places, widths = random.uniform(0, 1, (30, 1)), random.uniform(0.01, 0.1, (30, 1))
    peaks = np.exp(-0.5 * ((np.linspace(0, 1, p) - places) / widths) ** 2)
    return 0.5 + random.gamma(2, 0.1, (n, 30)) @ peaks + random.normal(0, noise, (n, p))


def ratings(n, p, per_row):
    """One to five stars, with some items far more popular than others."""
    random = np.random.default_rng(0)
    popularity = 1 / np.arange(10, p + 10)
    items = random.choice(p, n * per_row, p=popularity / popularity.sum()).astype(np.int32)
    stars, starts = random.integers(1, 6, len(items)), np.arange(n + 1, dtype=np.int32) * per_row
    matrix = sparse.csr_array((stars.astype(float), items, starts), (n, p))
    matrix.sum_duplicates()
    return matrix


def frame(values):
    import pandas as pd

    return pd.DataFrame(values).add_prefix("x")


def fashion_mnist():
    pixels = np.frombuffer(gzip.decompress(FASHION.read_bytes()), np.uint8, offset=16)
    return pixels.reshape(-1, 784)


def glosses():
    parts = (WORDNET / f"data.{part}" for part in ("noun", "verb", "adj", "adv"))
    lines = (line for part in parts for line in part.read_text().splitlines())
    return [line.split("|", 1)[1].strip() for line in lines if not line.startswith(" ")]


def gloss_tfidf():
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer().fit_transform(glosses())


f4, f8 = np.float32, np.float64
EIGH, FULL, ITERATIVE = ("covariance_eigh",), ("full",), ("arpack", "randomized")

WORKLOADS = [
    Workload("narrow", lambda: decaying(4_000_000, 32, f8), 8, 2.5, EIGH),
    Workload("tall", lambda: decaying(1_000_000, 100, f8), 10, 3, EIGH),
    Workload("standardised", lambda: decaying(1_000_000, 100, f8), 10, 5, EIGH, scale=True),
    Workload("images", fashion_mnist, 50, 2.5, (*EIGH, "randomized")),
    Workload("embeddings", lambda: decaying(300_000, 768, f4, offset=0.1), 128, 1.2, EIGH),
    Workload("every", lambda: decaying(5_000, 1_500, f8), None, 1.1, (*EIGH, "full")),
    Workload("wide", lambda: decaying(2_000, 100_000, f4), 20, 2, ITERATIVE),
    Workload("square32", lambda: decaying(20_000, 5_000, f4), 50, 4.5, ITERATIVE),
    Workload("square64", lambda: decaying(10_000, 4_000, f8), 20, 3, ITERATIVE),
    Workload("share", lambda: decaying(8_000, 3_000, f4, 2, 1e-5, 0.1), 0.9, 10, EIGH),
    Workload("cells", lambda: topic_counts(200_000, 2_000, 0.09, f4), 50, 4, ("arpack",)),
    Workload("text", lambda: topic_counts(200_000, 50_000, 0.002), 100, 5, ("arpack",)),
    Workload("glosses", gloss_tfidf, 100, 3, ("arpack",)),
]

#: Timed as `PCA(k).fit_transform`, against every solver of scikit-learn's that is in the running.
EVERYDAY = [
    Workload("pixels95", lambda: fashion_mnist() / 255, 0.95, 1.1, EIGH),
    Workload("pixels", lambda: fashion_mnist() / 255, 50, 1.4, EIGH),
    Workload("pixels32", lambda: fashion_mnist() / f4(255), 50, 6, (*EIGH, *ITERATIVE)),
    Workload("pixels-all", lambda: fashion_mnist()[:25_000] / 255, None, 1.05, EIGH),
    Workload("vectors", lambda: embeddings(100_000, 1_536, f4), 256, 1.5, EIGH),
    Workload("vectors16", lambda: embeddings(200_000, 512, np.float16), 64, 3, EIGH),
    Workload("features", lambda: rectified(20_000, 2_048), 200, 2, EIGH, whiten=True),
    Workload("scaled-cells", lambda: scaled_cells(50_000, 2_000), 50, 2, EIGH),
    Workload("activations", lambda: activations(10_000, 3_584), 10, 2.5, ITERATIVE),
    Workload(
        "faces",
        lambda: decaying(1_500, 2_500, f4, 1.3, 1e-4, 0.5),
        150,
        2,
        (*ITERATIVE, "full"),
        whiten=True,
    ),
    Workload("expression", lambda: decaying(500, 20_000, f8, floor=0.01, offset=5), None, 4, FULL),
    Workload("methylation", lambda: 0.5 + decaying(300, 400_000, f8, offset=0.1), 10, 5, ITERATIVE),
    Workload("table", lambda: frame(decaying(500_000, 40, f8)), 0.9, 4.5, EIGH, scale=True),
    Workload("returns", lambda: frame(decaying(2_500, 500, f8, 1.5, 0.01, 0)), None, 1.1, EIGH),
    Workload("bands", lambda: (spectra(300_000, 200, 0.01) * 3000).astype("u2"), 30, 3, EIGH),
    Workload("spectra", lambda: spectra(2_000, 1_200), 20, 3, (*EIGH, *ITERATIVE)),
    Workload("ratings", lambda: ratings(100_000, 20_000, 6), 5, 1.3, ("arpack",)),
    Workload("documents", lambda: topic_counts(20_000, 50_000, 0.002), 100, 6, ("arpack",)),
]
