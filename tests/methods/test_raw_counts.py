"""The note on raw counts appears where PC1 is the depth of counting, and nowhere else."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits

import prinax
from prinax.matrix.dense import DenseMatrix
from prinax.methods.raw_counts import raw_counts_note

RNG = np.random.default_rng(0)


def counts(length, width, depth_spread=0.4, level=3.0):
    rng = np.random.default_rng(1)
    rates = np.outer(rng.lognormal(0, depth_spread, length), rng.lognormal(level, 2, width))
    return rng.poisson(rates * rng.gamma(30, 1 / 30, rates.shape))


def ratings():
    return (RNG.normal(3, 1, (300, 1)) + RNG.normal(0, 0.7, (300, 36))).round().clip(1, 5)


def lit_spots():
    """Images of one small spot, whose PC1 is their brightness."""
    spot = np.exp(-np.square(np.mgrid[-8:8, -8:8]).sum(axis=0) / 6)
    return (RNG.uniform(50, 500, (200, 1, 1)) * spot).clip(0, 255).astype("u1").reshape(200, -1)


def is_noted(data, **options):
    return "raw counts" in str(prinax.fit(data, 2, **options))


@pytest.mark.parametrize("shape", [(8, 5000), (40, 60), (3000, 300)])
@pytest.mark.parametrize("kind", [np.asarray, np.float32, sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("scale", [False, True])
def test_raw_counts_are_noted(shape, kind, scale):
    assert is_noted(kind(counts(*shape)), scale=scale)


def test_the_command_suggests_steps_that_take_the_depth_out(command):
    values = counts(30, 200)
    np.save("counts.npy", values)
    assert "--prep total,log1p" in command("fit", "counts.npy").err
    assert not is_noted(values, prep="total,log1p")


@pytest.mark.parametrize(
    "make",
    [
        ratings,
        lambda: np.column_stack([ratings(), RNG.lognormal(10, 0.5, 300).round()]),  # an income
        lambda: load_digits().data,
        lit_spots,
        lambda: RNG.poisson(RNG.uniform(500, 9000, (200, 1)), (200, 64)),  # 16-bit patches
        lambda: counts(40, 300) * 0.37,
        lambda: counts(40, 300) - 1,
        lambda: RNG.multinomial(10_000, RNG.dirichlet(np.full(100, 0.1)), 40),  # equal totals
    ],
)
def test_other_data_is_not_noted(make):
    assert not is_noted(make())
    assert not is_noted(make(), scale=True)


def test_wine_is_not_noted(wine):
    assert not is_noted(wine)
    assert not is_noted((wine.select_dtypes("number") * 100).round().astype(int))


def test_only_a_sample_is_read(monkeypatch):
    rows = prinax.read(counts(5000, 50))
    model, lengths, read = prinax.fit(rows, 2), [], DenseMatrix.read

    def recorded(matrix, span):
        lengths.append(span.stop - span.start)
        return read(matrix, span)

    monkeypatch.setattr(DenseMatrix, "read", recorded)
    assert raw_counts_note(model, rows)
    assert sum(lengths) == 64
