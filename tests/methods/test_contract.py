"""The accuracy contract, for every solver, dtype, storage and treatment."""

import importlib.util
import itertools

import numpy as np
import pytest
from exact import assert_contract, exact_pca, falling, planted
from generate import hard_problem
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import prinax

SOLVERS = ["auto", "covariance", "gram", "svd", "krylov", "power"]


def treatments(n):
    weights = np.random.default_rng(1).integers(0, 4, n) * 0.7
    for center, scale, weight in itertools.product([True, False], [False, True], [None, weights]):
        yield {"center": center, "scale": scale, "sample_weight": weight, "ddof": int(center)}


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i8", "u1", "?"])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("shape", [(420, 170), (90, 260)], ids=["tall", "wide"])
def test_grid(solver, dtype, storage, shape, monkeypatch):
    monkeypatch.setattr("prinax._util.tuning.COPIED_SPARSE_ENTRIES", 0)  # as for large data
    values = planted(*shape, 0.75 ** np.arange(40)) * 300
    values = np.clip(values + 20, 0, 255) if dtype != "?" else values > 0
    if storage is not np.asarray and dtype == "f2":
        pytest.skip("SciPy has no sparse float16")
    data = storage(values.astype(dtype))
    for standardization in treatments(shape[0]):
        model = prinax.fit(data, 2 if solver == "power" else 6, solver=solver, **standardization)
        assert_contract(model, data, **standardization)
        assert solver in ("auto", model.info.solver)


@settings(max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    shape=st.sampled_from([(3, 1), (5, 9), (40, 12), (2500, 30), (400, 180), (60, 1200)]),
    k=st.sampled_from([1, 3, 25, None, 0.9]),
    solver=st.sampled_from(["auto", "auto", "svd", "krylov"]),
)
def test_data_that_is_hard_in_several_ways(seed, shape, k, solver):
    data, standardization = hard_problem(seed, *shape)
    k = min(k, *shape) if isinstance(k, int) else k
    assert_contract(prinax.fit(data, k, solver=solver, **standardization), data, **standardization)


@pytest.mark.parametrize("solver", ["auto", "svd", "krylov"])
def test_shared_hard_cases(shared, solver):
    spec = importlib.util.spec_from_file_location("hard_cases", shared / "hard_cases.py")
    cases = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(cases)
    for name, make in cases.CASES.items():
        case = make()
        options = {"scale": case.standardize, "whiten": case.whiten, "solver": solver}
        if case.expect == "error":
            with pytest.raises(prinax.InputError):
                prinax.fit(case.X, case.k, **options)
            continue
        model = prinax.fit(case.X, case.k, **options)
        assert_contract(model, case.X, scale=case.standardize)
        shares = cases.reference(case.X, case.standardize).ratio[: case.k]
        np.testing.assert_allclose(model.explained_variance_ratio, shares, atol=1e-5, err_msg=name)
        assert np.isfinite(model.transform(case.X)).all(), name


@pytest.mark.parametrize(
    "layout",
    [
        np.asfortranarray,
        lambda x: np.repeat(np.repeat(x, 2, 0), 2, 1)[::-2, ::2],
        lambda x: x.astype(">f8"),
        lambda x: x.astype(np.longdouble),
        lambda x: np.frombuffer(b"x" + x.tobytes(), offset=1).reshape(x.shape),
    ],
    ids=["fortran", "strided", "big-endian", "longdouble", "read-only and unaligned"],
)
@pytest.mark.parametrize("solver", ["covariance", "krylov"])
def test_any_layout_and_the_input_is_untouched(layout, solver):
    data = layout(falling(9000, 90))
    before = data.copy()
    model = prinax.fit(data, 5, solver=solver, scale=True)
    exact = assert_contract(model, data, scale=True)
    expected = exact.standardized * float(exact.unit) @ model.components.T
    np.testing.assert_allclose(model.transform(data), expected, atol=1e-10)
    np.testing.assert_array_equal(data, before)


@pytest.mark.parametrize(("dtype", "offset"), [("f4", 1e4), ("f4", 1e3), ("f8", 1e15)])
@pytest.mark.parametrize("solver", ["auto", "krylov", "svd"])
def test_a_constant_added_changes_nothing(dtype, offset, solver):
    data = (planted(300_000, 6, [3, 2, 1.5, 1, 0.7, 0.5]) + offset).astype(dtype)
    assert_contract(prinax.fit(data, solver=solver), data)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array, sparse.csc_array])
def test_nanosecond_timestamps_keep_their_last_tick(storage):
    ticks = np.random.default_rng(0).integers(-50, 50, (500, 3))
    data = storage(ticks + np.array([1_700_000_000_000_000_001, 0, 0]))
    model, plain = prinax.fit(data), prinax.fit(ticks)
    np.testing.assert_allclose(model.explained_variance, plain.explained_variance, rtol=1e-10)
    np.testing.assert_allclose(model.transform(data), plain.transform(ticks), atol=1e-9)


@pytest.mark.parametrize("span", [60, 86_400_000, 3e13])
@pytest.mark.parametrize("solver", ["auto", "krylov"])
def test_sparse_data_with_a_dense_column_of_timestamps(span, solver):
    random = np.random.default_rng(0)
    counts = sparse.random_array((3000, 300), density=0.03, random_state=random).toarray()
    counts *= 0.97 ** np.arange(300) * 50
    counts[:, 7] = 1.7e15 + np.sort(random.uniform(0, span, 3000))
    model = prinax.fit(sparse.csr_array(counts), 10, solver=solver)
    exact = assert_contract(model, counts)
    assert model.noise_variance == pytest.approx(exact.variances[10:].mean(), rel=1e-2)


@pytest.mark.parametrize(
    ("dtype", "size"), [("f8", 1e200), ("f8", 1e-200), ("f4", 1e30), ("f4", 1e-30)]
)
@pytest.mark.parametrize("scale", [False, True])
def test_extreme_magnitudes(dtype, size, scale):
    plain = falling(8000, 10)
    data = (plain * size).astype(dtype)
    model = prinax.fit(data, 4, scale=scale, whiten=True)
    assert_contract(model, data, scale=scale)
    scores = model.transform(data)
    np.testing.assert_allclose(scores.std(axis=0, ddof=1), 1, rtol=1e-4)
    expected = prinax.fit(plain, 4, scale=scale)
    rebuilt = expected.inverse_transform(expected.transform(plain))
    np.testing.assert_allclose(model.inverse_transform(scores) / size, rebuilt, atol=1e-3)


def test_columns_of_very_different_sizes_keep_their_small_variances():
    random = np.random.default_rng(0)
    data = (random.standard_normal((3000, 13)) + random.standard_normal((3000, 1))) * np.logspace(
        -6, 6, 13
    )
    np.testing.assert_allclose(
        prinax.fit(data).explained_variance, exact_pca(data).variances, rtol=1e-8
    )


def test_the_fit_moves_to_a_careful_route_and_says_so():
    data = planted(4000, 20, np.logspace(0, -10, 20))
    model = prinax.fit(data)
    assert_contract(model, data)
    assert model.info.passes == 2
    assert "second pass" in model.info.reason


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_misleading_first_rows(dtype):
    data = np.random.default_rng(0).standard_normal((200_000, 4)).astype(dtype)
    weights = np.ones(len(data))
    data[:70_000] += 1e7
    weights[:70_000] = 1e-22
    assert_contract(prinax.fit(data, sample_weight=weights), data, sample_weight=weights)


def test_one_extreme_row_counts():
    data = np.random.default_rng(0).standard_normal((20_000, 30)).astype("f4")
    data[12_345, 4] = 1e4
    model = prinax.fit(data, 3)
    assert_contract(model, data)
    assert model.components[0, 4] > 0.999


def test_large_integers_are_not_multiplied_in_float32():
    data = np.random.default_rng(0).integers(0, 3, (20_000, 8))
    data[15_000:] *= 40_001
    assert_contract(prinax.fit(data), data)


@pytest.mark.parametrize("solver", ["auto", "krylov", "power"])
@pytest.mark.parametrize("tol", [1e-2, 1e-4])
def test_tol_is_the_relative_error_in_sigma(solver, tol):
    data = falling(900, 500)
    model = prinax.fit(data, 8, solver=solver, tol=tol)
    np.testing.assert_allclose(
        model.explained_variance**0.5, exact_pca(data).variances[:8] ** 0.5, rtol=tol
    )
    if solver != "auto":
        assert model.info.passes < prinax.fit(data, 8, solver=solver).info.passes


@pytest.mark.parametrize("k", [5, 12, 100])
@pytest.mark.parametrize("small", [0.01, 0.03, 0.1])
def test_repeated_rows_above_a_cluster_of_small_variances(k, small):
    """Roundings of repeated rows lean one way, and a cluster of variances magnifies that."""
    random = np.random.default_rng(0)
    common = random.standard_normal((5, 400))[random.integers(0, 5, 16_000)]
    rare = common.mean(axis=0) + planted(500, 400, np.full(400, 55 * small))
    data = np.vstack([common, rare]).astype("f4")
    assert_contract(prinax.fit(data, k, solver="covariance"), data)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("solver", ["auto", "svd"])
@pytest.mark.parametrize("order", [np.asarray, np.sort])
def test_the_rounding_of_a_mean_is_no_variance(storage, solver, order):
    random = np.random.default_rng(1)
    data = (random.standard_normal((5, 8)) + 3)[order(random.integers(0, 5, 100_000))]
    model = prinax.fit(storage(data), solver=solver)
    assert (model.singular_values[4:] <= 1e-13 * model.singular_values[0]).all()
    assert model.resolved.sum() == 4


def test_locked_axes_leak_no_variance_into_null_ones():
    random = np.random.default_rng(1)
    data = (random.standard_normal((5, 700)) + 3)[np.sort(random.integers(0, 5, 40_000))]
    model = prinax.fit(data, 8, solver="krylov")
    assert (model.singular_values[4:] <= 1e-13 * model.singular_values[0]).all()


def test_krylov_on_narrow_sparse_data_works_on_the_short_side():
    data = sparse.csr_array(np.eye(5)[np.arange(600_000) % 5] * [5, 4, 3, 2, 1])
    assert_contract(prinax.fit(data, 4, solver="krylov"), data)
