"""How passes are divided among many threads, and the memory that they then take."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from exact import assert_contract, falling
from scipy import sparse
from threadpoolctl import threadpool_limits

import prinax
from prinax._util import threads as pool
from prinax._util import tuning
from prinax._util.arrays import FLOAT32, FLOAT64
from prinax.matrix import blocking, costs, sharing
from prinax.matrix.dense import DenseMatrix
from prinax.matrix.sparse import SparseMatrix, sparse_block
from prinax.solvers import basis
from prinax.standardize.first_pass import Standardization, first_pass
from prinax.standardize.standardized import Standardized

LARGE = [
    (60_000, 1_536, FLOAT64),
    (80_000, 1_280, FLOAT32),
    (60_000, 784, FLOAT64),
    (20_000, 5_000, FLOAT32),
    (300_000, 200, FLOAT64),
    (4_000_000, 32, FLOAT64),
]


@pytest.fixture(params=[16, 64])
def threads(request, monkeypatch):
    """Allows that many threads of ours, and one of BLAS's, however many cores there are."""
    monkeypatch.setattr(pool._blas(), "lib_controllers", [])
    monkeypatch.setattr(pool, "_counts_from_environment", lambda: [request.param])
    with threadpool_limits(1):
        yield request.param


def shaped(n, p, dtype):
    return DenseMatrix(np.lib.stride_tricks.as_strided(np.zeros(p, dtype), (n, p), (0, 0)))


def cores_at_work(matrix, plan):
    if plan.sharing > 1:
        return min(plan.sharing, len(sharing.tiles(matrix.shape[1], plan.sharing)))
    return len(matrix.runs(plan))


@pytest.mark.parametrize(("n", "p", "dtype"), LARGE)
def test_every_core_works_on_a_large_dense_pass(threads, n, p, dtype):
    matrix = shaped(n, p, dtype)
    Z = Standardized(matrix, dtype=dtype, allowance=costs.allowance(matrix))
    cross = blocking.cross_plan(matrix, dtype, Z.allowance, None)
    for plan in (cross, Z.block_plan(16), Z.block_plan(256), Z._sum_plan(16)):
        assert cores_at_work(matrix, plan) == threads


@pytest.mark.parametrize("dtype", [FLOAT32, FLOAT64])
def test_a_cross_product_of_any_width_keeps_most_cores_busy_within_the_allowance(threads, dtype):
    for p in range(53, 2_400, 37):
        matrix = shaped(100_000, p, dtype)
        matrix.strided = True  # so that each block is copied
        allowance = costs.allowance(matrix)
        plan = blocking.cross_plan(matrix, dtype, allowance, None)
        assert cores_at_work(matrix, plan) > threads / 2
        worker_bytes = p * p * (8 + dtype.itemsize) + plan.rows * p * dtype.itemsize
        assert len(matrix.runs(plan)) * worker_bytes <= allowance


def test_a_qr_has_many_workers_or_leaves_the_cores_to_lapack(threads):
    def workers(p):
        matrix = shaped(200_000, p, FLOAT64)
        return len(matrix.runs(blocking.factor_plan(matrix, tuning.LEAST_ALLOWANCE_BYTES, None)))

    assert [workers(p) for p in (100, 400, 784, 1_536)] == [threads, 13, 1, 1]


def test_every_core_works_on_a_krylov_basis(threads):
    vectors = shaped(50_000, 300, FLOAT64)
    assert len(vectors.runs(basis._block_plan(vectors.values))) == threads


def test_every_core_works_on_a_sparse_pass(threads):
    n, p, per_row = 100_000, 2_000, 85
    columns = np.tile(np.arange(per_row), n)
    counts = sparse.csr_array((np.ones(n * per_row), columns, np.arange(n + 1) * per_row), (n, p))
    matrix = SparseMatrix(sparse_block(counts))
    Z = Standardized(matrix, allowance=costs.allowance(matrix))
    cross = blocking.cross_plan(matrix, FLOAT64, Z.allowance, None)
    for plan in (cross, Z.block_plan(8), Z._sum_plan(8)):
        assert cores_at_work(matrix, plan) == threads


def test_no_worker_gets_a_sum_that_is_larger_than_its_work(threads):
    n = 20_000
    matrix = SparseMatrix(
        sparse_block(sparse.diags_array([1.0] * 65, offsets=range(65), shape=(n, n)))
    )
    assert len(matrix.runs(Standardized(matrix)._sum_plan(8))) == 4


def test_results_are_merged_in_row_order(threads):
    matrix = shaped(1_000, 3, FLOAT64)
    plan = replace(matrix.blocks_of(21), workers=threads - 3)
    rows = matrix.collect(lambda span, _block: np.r_[span], plan)
    np.testing.assert_array_equal(np.concatenate(rows), np.arange(1_000))


@pytest.mark.parametrize("p", [150, 600])
def test_a_cross_product_is_right_and_within_the_allowance(threads, p):
    values, allowance = falling(2_400_000 // p, p) + 50, 20 * 10**6
    raw = Standardized(DenseMatrix(values), allowance=allowance)
    tracemalloc.start()
    Z, measured = first_pass(raw, Standardization(), with_cross=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= allowance
    expected = np.cov(values.T) * (len(values) - 1)
    for found in (measured.cross.matrix, Z.cross_product().matrix, Z.rotated_cross(np.eye(p))):
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12 * expected.max())


@pytest.mark.parametrize("solver", ["covariance", "gram"])
@pytest.mark.parametrize("kind", ["float64", "float32", "integers", "csr", "csc", "fuller csr"])
def test_threads_that_share_a_cross_product_meet_the_contract(threads, solver, kind, monkeypatch):
    shared, add = [], sharing.SharedCross.add
    monkeypatch.setattr(sharing.SharedCross, "add", lambda *given: shared.append(add(*given)))
    monkeypatch.setattr(tuning, "LEAST_ALLOWANCE_BYTES", 10**6)
    monkeypatch.setattr(tuning, "THREADED_SECONDS", 0)
    values = falling(*((900, 200) if solver == "covariance" else (200, 900)))
    if kind == "integers":
        data = np.rint(1000 * values).astype(np.int32)
    elif kind.startswith("float"):
        data = values.astype(kind)
    else:
        is_kept = np.random.default_rng(0).random(values.shape) < (0.03 if len(kind) == 3 else 0.3)
        data = sparse.csr_array(values * is_kept).asformat(kind[-3:])
    how = {"scale": True, "sample_weight": np.arange(len(values)) % 3 + 0.5}
    for options in ({}, how):
        assert_contract(prinax.fit(data, 5, solver=solver, **options), data, **options)
    assert shared


@pytest.mark.parametrize("batch", [300, 1_500])
def test_a_stream_of_short_or_tall_batches_meets_the_contract(threads, batch):
    values = falling(1_500, 700)
    batches = (values[first : first + batch] for first in range(0, len(values), batch))
    assert_contract(prinax.fit(batches, 5), values)
