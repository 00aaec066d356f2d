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
EIGH, ITERATIVE = ("covariance_eigh",), ("arpack", "randomized")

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
