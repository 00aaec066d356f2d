"""The routes that find only some pairs, or reuse what a fit has, against the exact answer."""

import numpy as np
import pytest
from exact import assert_contract
from numpy.testing import assert_allclose
from scipy import sparse

import prinax


def planted(n, deviations, dtype=np.float64, seed=0):
    random, p = np.random.default_rng(seed), len(deviations)
    axes = np.linalg.qr(random.standard_normal((p, p)))[0]
    return (random.standard_normal((n, p)) * deviations @ axes + 2).astype(dtype)


SPECTRA = {
    "falling": np.arange(1, 161) ** -0.5,
    "flat": np.ones(160),
    "steep": 0.8 ** np.arange(160),
    "low rank": np.append(np.ones(12), np.zeros(148)),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("spectrum", SPECTRA)
def test_a_partial_eigensolve_meets_the_contract(spectrum, dtype, monkeypatch):
    from prinax.solvers import leading

    calls, find = [], leading.leading_eigenvectors
    monkeypatch.setattr(leading, "leading_eigenvectors", lambda *a: calls.append(1) or find(*a))
    monkeypatch.setattr("prinax._util.tuning.PARTIAL_EIGH_SIZE", 0)
    monkeypatch.setattr("prinax._util.tuning.PARTIAL_EIGH_SHARES", (1, 1))
    data = planted(900, SPECTRA[spectrum], dtype)
    model, whole = prinax.fit(data, 20, solver="covariance"), prinax.fit(data).truncate(20)
    assert_contract(model, data)
    assert calls
    if spectrum in ("falling", "flat"):
        assert_allclose(model.residual_dimensions, whole.residual_dimensions, rtol=1e-3)


@pytest.mark.parametrize("spectrum", SPECTRA)
@pytest.mark.parametrize("scale", [False, True])
def test_float64_through_corrected_16_bit_products(spectrum, scale, monkeypatch):
    for name in ("PAIRED_PRODUCTS", "ROUNDED_COLUMNS", "CORRECTED_COLUMNS_PER_PAIR"):
        monkeypatch.setattr(f"prinax._util.tuning.{name}", 0)
    data = planted(9000, SPECTRA[spectrum])
    model = prinax.fit(data, 15, scale=scale, solver="covariance")
    assert_contract(model, data, scale=scale)
    if spectrum == "falling" and "16-bit" in model.info.reason:  # the processor has such products
        assert "corrected" in model.info.reason


def test_small_variances_of_unlike_columns_come_from_the_matrix():
    sizes = np.append(np.ones(400), np.geomspace(1e-2, 1e-5, 20))
    data = np.random.default_rng(0).standard_normal((1500, 420)) * sizes
    model = prinax.fit(data)
    assert_contract(model, data)
    assert (model.info.passes, "by themselves" in model.info.reason) == (1, True)


@pytest.mark.parametrize("k", [None, 7, 0.8])
@pytest.mark.parametrize(
    "options", [{}, {"whiten": True}, {"scale": True}, {"center": False}, {"ddof": 0}]
)
@pytest.mark.parametrize("unit", [1, 1e-180])
def test_wide_data_is_scored_by_its_fit_as_transform_would(k, options, unit):
    data = planted(40, np.arange(1, 901) ** -0.3) * unit
    estimator = prinax.PCA(k, **options)
    scores = estimator.fit_transform(data)
    assert_allclose(scores, estimator.transform(data), rtol=0, atol=1e-11 * abs(scores).max())
    axes = estimator.components_
    assert_allclose(axes @ axes.T, np.eye(len(axes)), atol=1e-11)


@pytest.mark.parametrize("solver", ["covariance", "gram", "krylov"])
@pytest.mark.parametrize(("density", "largest"), [(0.03, 9), (0.3, 9), (0.3, 10**5), (0.3, None)])
@pytest.mark.parametrize("shape", [(700, 60), (60, 700)])
def test_sparse_kernels_with_repeated_entries_and_weights(
    shape, density, largest, solver, monkeypatch
):
    monkeypatch.setattr("prinax._util.tuning.COMPILED_SPARSE_ENTRIES", 0)
    random, each = np.random.default_rng(1), round(density * shape[1])
    columns = random.integers(0, shape[1], shape[0] * each)  # unsorted, and some twice in a row
    values = random.integers(1, largest, len(columns)) if largest else random.random(len(columns))
    data = sparse.csr_array((values * 1.0, columns, np.arange(shape[0] + 1) * each), shape)
    for options in ({}, {"scale": True, "sample_weight": random.integers(0, 4, shape[0])}):
        assert_contract(prinax.fit(data, 4, solver=solver, **options), data.toarray(), **options)
