"""Data whose roundings lean one way, on each side of the sizes at which a fit changes its route.

The rows are copies of a few distinct ones, so the exact answer is that of a small weighted table.
"""

import numpy as np
import pytest
from exact import assert_contract, exact_pca, planted
from scipy import sparse

import prinax

# Around the shortcut (2¹⁹ cells, 128 columns), float32 products (2¹⁶ cells), the compiled sums
# (2²⁴ cells, 640 columns), the Gram route and the Krylov solver.
SHAPES = [
    (21_000, 3),
    (22_000, 3),
    (174_000, 3),
    (175_000, 3),
    (4000, 128),
    (4000, 129),
    (100_000, 17),
    (5_500_000, 3),
    (5_600_000, 3),
    (1_000_000, 17),
    (26_000, 640),
    (26_300, 650),
    (3000, 1400),
    (90, 9000),
]
PATTERNS = ["runs", "shuffled", "idle", "few values", "drifting"]


def repeated_rows(seed, n, p, pattern):
    """Distinct rows, and which of them each row of the data is."""
    random = np.random.default_rng(seed)
    count = min(random.choice([4, 12, 40]), n)
    rank = min(count - 1, p)
    spreads = np.logspace(0, -random.choice([0.5, 1, 2, 3, 3.5, 6]), rank)
    distinct = planted(count, p, spreads, seed) + random.choice([0, 1, 30]) * random.normal(size=p)
    which = np.concatenate([np.arange(count), random.integers(0, count, n - count)])
    if pattern == "idle":
        which[count:] *= random.random(n - count) < 0.1
    elif pattern == "few values":
        distinct = (random.random((count, p)) < 0.4) * random.random()
        distinct[:2, 0] = 0, 0.1
    elif pattern == "drifting":
        distinct += np.linspace(0, random.choice([3, 300]), count)[:, None] * random.normal(size=p)
    return distinct, np.sort(which) if pattern in ("runs", "few values", "drifting") else which


def check(distinct, which, k, storage=np.asarray, weights=None, solver="auto", **standardization):
    data = storage(distinct[which])
    model = prinax.fit(data, k, sample_weight=weights, solver=solver, **standardization)
    counts = np.bincount(which, weights, len(distinct))
    # Rows of weight 0 give the small table as many components as the model has.
    extra = max(model.n_components - len(distinct), 0)
    table, counts = np.pad(distinct, ((0, extra), (0, 0))), np.pad(counts, (0, extra))
    true = assert_contract(model, table, sample_weight=counts, **standardization)
    sigmas = (true.sigmas * true.unit).astype(float)[: model.n_components]
    assert (sigmas[model.resolved] > 1e-14 * sigmas[0]).all(), model.info
    errors = np.abs(model.singular_values - sigmas) - 4e-16 * sigmas[0]  # less the reference's own
    assert (errors <= model.info.accuracy * sigmas)[model.resolved].all(), model.info
    return model


def check_random_case(seed, n, p):
    random = np.random.default_rng([seed, n, p])
    distinct, which = repeated_rows(seed + n, n, p, PATTERNS[seed % len(PATTERNS)])
    is_light = n * p < 2**22
    check(
        distinct.astype(random.choice(["f8", "f8", "f4"])),
        which,
        min(random.choice([2, 3, 10, 20]), p),
        [np.asarray, np.asfortranarray, sparse.csr_array][random.choice([0, 0, 1, 2]) * is_light],
        random.integers(0, 3, n) * 0.5 + (np.arange(n) < 40) if random.random() < 0.25 else None,
        random.choice(["auto", "krylov", "svd"]) if is_light and min(n, p) < 999 else "auto",
        center=random.random() < 0.8,
        scale=random.random() < 0.3,
    )


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("n", "p"), SHAPES)
def test_the_contract_holds_and_the_stated_accuracy_is_true(n, p, seed):
    check_random_case(seed, n, p)


@pytest.mark.parametrize("seed", range(3))
def test_long_runs_of_equal_rows(seed):
    check(planted(4, 3, [1, 0.5, 0.01], seed), np.arange(4).repeat(1_500_000), 3)


@pytest.mark.parametrize("solver", ["auto", "krylov", "svd"])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_null_components_of_repeated_rows_score_nothing(solver, storage):
    distinct = np.random.default_rng(0).normal(size=(12, 17))
    copies = 100_000 if (solver, storage) == ("auto", np.asarray) else 15_000
    which = np.arange(12).repeat(copies)
    check(distinct, which, 17, storage, solver=solver)
    model = prinax.fit(storage(distinct[which]), whiten=True, solver=solver)
    assert model.resolved.sum() == 11
    assert not model.transform(distinct)[:, 11:].any()


@pytest.mark.parametrize("idle", [7, 1e30, 1e300, -1.7e308])
@pytest.mark.parametrize("solver", ["auto", "gram", "svd", "krylov"])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize("size", [1, 1e-200])
def test_a_row_of_weight_zero_changes_nothing(idle, solver, storage, center, size):
    rows = np.array([[1, 100, 1e-3], [2, 100, 5e-3], [4, 100, 2e-3]]) * size
    data = storage(np.vstack([rows, [3, idle, idle]]))
    for scale in (True, False):
        standardization = {"center": center, "scale": scale}
        model = prinax.fit(data, 2, sample_weight=[1, 1, 1, 0], solver=solver, **standardization)
        assert_contract(model, rows, **standardization)


@pytest.mark.parametrize(("dtype", "noise"), [("f4", 1e-4), ("f4", 1e-5), ("f8", 1e-10)])
@pytest.mark.parametrize("solver", ["auto", "covariance"])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_a_remainder_below_the_rounding_of_the_total_is_measured(dtype, noise, solver, storage):
    random = np.random.default_rng(0)
    data = random.normal(size=(1200, 5)) @ random.normal(size=(5, 300))
    data = (data + noise * random.normal(size=data.shape)).astype(dtype)
    model = prinax.fit(storage(data), 5, solver=solver)
    expected = exact_pca(data).variances[5:].sum() * 1199 / 1200
    assert model.reconstruction_error == pytest.approx(expected, rel=1e-2)
