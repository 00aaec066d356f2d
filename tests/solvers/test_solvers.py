"""What is particular to each solver, and to the planner."""

import tracemalloc

import numpy as np
import pytest
from exact import assert_contract, falling, planted
from scipy import sparse

import prinax
from prinax.matrix.dense import DenseMatrix
from prinax.solvers import plan, power


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize(
    ("deviations", "k"),
    [
        ([3.0] * 40 + [2.0] * 5 + [0.5] * 300, 44),
        ([*(3 + 1e-7 * np.arange(40)), *np.linspace(2, 0.1, 300)], 42),
        ([3, 2, 1], 30),
        (np.linspace(1.05, 1, 450), 12),
        ([1.001] + [1.0] * 499, 1),
        (np.logspace(0, -12, 100), 80),
    ],
    ids=["repeated", "nearly repeated", "rank below k", "flat", "barely above", "graded"],
)
def test_krylov_on_awkward_spectra(deviations, k, dtype):
    data = planted(900, 500, deviations).astype(dtype)
    assert_contract(prinax.fit(data, k, solver="krylov"), data)


def test_krylov_survives_exact_breakdown():
    data = np.zeros((400, 300))
    data[:4, :2] = [[1, 0], [-1, 0], [0, 2], [0, -2]]
    assert_contract(prinax.fit(sparse.csr_array(data), 20, solver="krylov"), data)


@pytest.mark.parametrize("share", [0.3, 0.8, 0.995])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_krylov_grows_until_it_reaches_a_share(share, storage):
    data = falling(700, 400)
    shares = np.cumsum(1 / np.arange(1, 401)) / (1 / np.arange(1, 401)).sum()
    model = prinax.fit(storage(data), share, solver="krylov")
    assert model.n_components == np.count_nonzero(shares < share) + 1
    assert_contract(model, data)


def test_a_share_does_not_compute_the_whole_spectrum():
    model = prinax.fit(planted(2500, 2000, 0.5 ** np.arange(30)), 0.9)
    assert (model.n_components, model.info.solver) == (2, "krylov")
    assert model.info.passes < 12


def test_a_slow_iteration_hands_over():
    data = planted(3000, 1100, np.linspace(1.02, 1, 1100))
    model = prinax.fit(data, 3)
    assert model.info.solver == "covariance"
    assert "converging slowly" in model.info.reason
    np.testing.assert_allclose(model.standard_deviations, np.linspace(1.02, 1, 1100)[:3], rtol=1e-8)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i4"])
@pytest.mark.parametrize("shape", [(1501, 203), (203, 1501)])
@pytest.mark.parametrize("storage", ["C", "F", "csr", "csc", "csr64"])
def test_compiled_kernels(monkeypatch, dtype, shape, storage):
    monkeypatch.setattr("prinax._util.tuning.COMPILED_SECONDS", 0)
    monkeypatch.setattr("prinax._util.tuning.COPIED_SPARSE_ENTRIES", 0)
    monkeypatch.setattr("prinax._util.tuning.COMPILED_SCORING_WORK", 0)
    values = np.maximum(planted(*shape, 0.8 ** np.arange(60)) * 1000, 0).astype(dtype)
    if storage in "CF":
        data = np.asarray(values, order=storage)
    else:
        data = sparse.coo_array(values).asformat(storage[:3])
    if storage == "csr64":
        data.indices, data.indptr = data.indices.astype("i8"), data.indptr.astype("i8")
    standardization = {"scale": True, "sample_weight": np.arange(shape[0]) % 3}
    model = prinax.fit(data, 19, solver="krylov", **standardization)
    assert_contract(model, values, **standardization)
    expected = (values - model.mean) / model.scale @ model.components.T
    np.testing.assert_allclose(
        model.transform(data), expected, atol=1e-4 if dtype == "f4" else 1e-10
    )


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array])
@pytest.mark.parametrize("solver", ["covariance", "gram", "krylov"])
def test_duplicate_and_unsorted_entries_add_up(kind, solver):
    random = np.random.default_rng(0)
    indices, values = random.integers(0, 120, 2400), random.integers(1, 200, 2400).astype("u1")
    data = kind((values.copy(), indices.copy(), np.arange(121) * 20), shape=(120, 120))
    model = prinax.fit(data, 4, scale=True, solver=solver)
    np.testing.assert_array_equal(data.data, values)
    np.testing.assert_array_equal(data.indices, indices)
    assert_contract(model, data.astype(float).toarray(), scale=True)


def test_power_says_when_it_cannot_converge(monkeypatch):
    monkeypatch.setattr(power, "MAX_ITERATIONS", 300)
    with pytest.raises(prinax.ConvergenceError, match=r"component 2 .* solver='auto'"):
        prinax.fit(planted(100, 5, [3, 1.0001, 1]), 2, solver="power")


def test_the_svd_is_retried_with_gesvd(monkeypatch):
    data = falling(100, 6)
    with monkeypatch.context() as patch:
        patch.setattr(np.linalg, "svd", lambda *_: np.linalg.cholesky(-np.eye(2)))
        model = prinax.fit(data, solver="svd")
    assert_contract(model, data)


def test_a_failed_eigensolver_gives_way_to_the_svd(monkeypatch):
    monkeypatch.setattr(np.linalg, "eigh", lambda *_: np.linalg.cholesky(-np.eye(2)))
    data = falling(100, 6)
    model = prinax.fit(data)
    assert model.info.solver == "svd"
    assert_contract(model, data)


@pytest.mark.parametrize(
    ("shape", "k", "solver"),
    [
        ((10**6, 100), 10, "covariance"),
        ((100, 2 * 10**6), 10, "gram"),
        ((20_000, 5000), 50, "krylov"),
        ((5000, 1500), 1500, "covariance"),
    ],
)
def test_the_planner_needs_only_the_shape(shape, k, solver):
    matrix = DenseMatrix(np.broadcast_to(0.0, shape))
    assert plan.choose_plan(matrix, k, "auto", 10**10).route.solver == solver


def test_a_job_that_cannot_fit_is_refused_at_once():
    with pytest.raises(prinax.MemoryLimitError, match=r"needs about [\d.]+ TB.*fewer components"):
        prinax.fit(sparse.eye_array(10**6, format="csr"))


@pytest.mark.parametrize("kind", ["tall", "wide", "bytes", "sparse"])
def test_the_input_is_never_copied_whole(kind):
    random = np.random.default_rng(0)
    if kind == "sparse":
        data = sparse.csr_array((random.random((60_000, 400)) < 0.4) * 0.9 ** np.arange(400))
        size = data.data.nbytes + data.indices.nbytes
    else:
        shape = {"tall": (400_000, 40), "wide": (200, 80_000), "bytes": (1_500_000, 64)}[kind]
        data = random.integers(100, 200, shape, "u1").astype("u1" if kind == "bytes" else "f8")
        size = data.nbytes
    options = {"scale": kind != "sparse", "solver": "krylov" if kind == "sparse" else "auto"}
    prinax.fit(data, 1, **options)  # so that loading code is not counted
    tracemalloc.start()
    prinax.fit(data, 1, **options).transform(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size / 3
