"""Seeded data that is hard in several ways at once."""

import numpy as np
from scipy import sparse

SPECTRA = {
    "falling": lambda i: i**-0.5,
    "fast": lambda i: 0.7**i,
    "flat": lambda i: np.ones(len(i)),
    "graded": lambda i: 10.0 ** (-12 * i / len(i)),
    "low rank": lambda i: (i <= 3) / i,
    "steps": lambda i: 0.3 ** (i // 20),
    "spike": lambda i: np.where(i == 1, 1e3, i**-0.5),
}


def continuous(random, n, p):
    rank = min(n, p)
    deviations = SPECTRA[random.choice(list(SPECTRA))](np.arange(1.0, rank + 1))
    scores = random.standard_normal((n, rank))
    if random.random() < 0.5:
        scores = np.linalg.qr(scores - scores.mean(axis=0))[0] * n**0.5
    return scores * deviations @ np.linalg.qr(random.standard_normal((p, rank)))[0].T


def few_valued(random, n, p):
    """Roundings all lean the same way when few distinct values are summed."""
    kind = random.integers(3)
    if kind == 0:
        return (random.random((n, p)) < random.choice([0.02, 0.5])) * 0.1
    if kind == 1:
        return np.eye(p)[random.integers(0, p, n)] * 0.3
    return random.standard_normal((5, p))[random.integers(0, 5, n)]


def hard_problem(seed, n, p):
    """Data, and the centring, scaling and weights to fit it with."""
    random = np.random.default_rng(seed)

    def sometimes(chance):
        return random.random() < chance

    values = few_valued(random, n, p) if sometimes(0.25) else continuous(random, n, p)
    values[:2, 0] += [1, -1]
    is_sparse = sometimes(0.3)
    if is_sparse:
        values[2:] *= random.random((n - 2, p)) < random.choice([0.02, 0.3])
    dtype = np.dtype(random.choice(["f8", "f8", "f4", "f4", "i8", "u1"]))
    if sometimes(0.2) and dtype != "u1":
        values *= 10.0 ** random.uniform(-3, 3, p)
    if sometimes(0.4) and not is_sparse:
        values += random.standard_normal(p) * random.choice([0.1, 3, 1e3])
    if sometimes(0.15) and dtype != "u1" and p > 1:
        values[:, -1] = 1.7e9 + np.sort(random.uniform(0, random.choice([60, 1e7]), n))
    if sometimes(0.15) and p > 2:
        values[:, 1] = 0.1
    if sometimes(0.15):
        values = values[np.argsort(values[:, 0])]
    if dtype == "u1":
        values = np.abs(values) * (255 / np.abs(values).max())
        values[:2, 0] = [0, 255]
    elif dtype == "i8":
        values *= 1000
    elif sometimes(0.1):
        values *= 10.0 ** (random.choice([-1, 1]) * (200 if dtype == "f8" else 22))
    data = values.astype(dtype, order=random.choice(["C", "F"]))
    if is_sparse:
        data = sparse.coo_array(data).asformat(random.choice(["csr", "csc", "coo"]))
    standardization = {
        "center": sometimes(0.8),
        "scale": sometimes(0.3),
        "ddof": int(sometimes(0.7)),
    }
    if sometimes(0.3):
        weights = random.integers(0, 4, n) * random.choice([1, 0.7, 1e6])
        weights[:3] = 2
        standardization["sample_weight"] = weights
    return data, standardization
