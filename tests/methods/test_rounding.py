"""Data whose roundings lean one way, on each side of the sizes at which a fit changes its route.

Large data repeats a few distinct rows, so that its exact answer is that of a small weighted table.
"""

import numpy as np
import pytest
from exact import assert_contract, assert_stated_accuracy, contract_ratios, exact_pca, planted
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
    assert_stated_accuracy(model, true)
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


def against_rounding(kind, seed, n, p):
    """Values on no grid, whose errors would add up or be uneven if they were rounded carelessly."""
    random = np.random.default_rng(seed)
    noise = random.normal(size=(n, p))
    mixed = noise / np.arange(1, p + 1) ** 0.5 @ np.linalg.qr(random.normal(size=(p, p)))[0]
    match kind:
        case "repeated rows":
            return mixed[np.sort(random.integers(0, 40, n))]
        case "few values":
            return random.choice([0, np.pi, -np.e], (n, p), p=[0.6, 0.3, 0.1])
        case "outlying cells":
            return mixed * np.where(random.random((n, p)) < 1e-4, 300, 1)
        case "outlying rows":
            return mixed * np.where(random.random((n, 1)) < 1e-3, 100, 1)
        case "unlike columns":
            return (mixed + 2) * np.logspace(3, -3, p)
        case "twin columns":
            mixed[:, 1] = mixed[:, 0] + 0.03 * noise[:, -1] * mixed[:, 0].std()
            return mixed * np.where(np.arange(p) < 2, 30, 1)
        case "drifting":
            return mixed + np.linspace(0, 3, n)[:, None] * noise[0]
        case "sorted":
            return mixed[np.argsort(mixed[:, 0])] + 1000
        case "flat":
            return planted(n, p, np.ones(p), seed)
        case "multiples":
            return np.outer(noise[:, 0], 2.0 ** random.integers(-2, 3, p))
        case "low rank":
            return noise[:, :4] @ noise[:4] + 0.05 * noise


ROUNDED_KINDS = [
    "repeated rows",
    "few values",
    "outlying cells",
    "outlying rows",
    "unlike columns",
    "twin columns",
    "drifting",
    "sorted",
    "flat",
    "multiples",
    "low rank",
]


def check_paired(data, wanted, **standardization):
    """Fit each number of components or share, and say which kept their 16-bit products."""
    true, kept = exact_pca(data, **standardization), []
    for k in wanted:
        model = prinax.fit(data, k, solver="covariance", **standardization)
        assert max(contract_ratios(model, true, data.dtype).values()) <= 1, model.info
        assert_stated_accuracy(model, true)
        kept.append("too coarse" not in model.info.reason)
    return kept


@pytest.mark.parametrize("dtype", ["f4", "f2"])
@pytest.mark.parametrize("kind", ROUNDED_KINDS)
def test_rounding_at_random_keeps_the_contract(kind, dtype, paired):
    data = against_rounding(kind, 0, 9001, 45).astype(dtype)
    weights = np.random.default_rng(0).integers(0, 4, len(data)) / 3
    for standardization in ({}, {"scale": True}, {"center": False, "sample_weight": weights}):
        check_paired(data, [2, 10, 0.9, None], **standardization)
        # With a loose tolerance there is no way back, so the rounding's own estimate is judged.
        model = prinax.fit(data, 10, solver="covariance", tol=0.01, **standardization)
        assert "too coarse" not in model.info.reason or kind == "multiples"
        assert_stated_accuracy(model, exact_pca(data, **standardization))
    assert set(paired) == {"rounded"}


@pytest.mark.parametrize("kind", ROUNDED_KINDS)
def test_corrected_rounding_keeps_the_contract_of_float64(kind, paired, monkeypatch):
    monkeypatch.setattr("prinax._util.tuning.CORRECTED_COLUMNS_PER_PAIR", 1)
    data = against_rounding(kind, 0, 9001, 61)
    weights = np.random.default_rng(0).integers(0, 4, len(data)) / 3
    for standardization in ({}, {"scale": True}, {"center": False, "sample_weight": weights}):
        check_paired(data, [1, 3, 10], **standardization)
    assert set(paired) == {"rounded"}


@pytest.mark.parametrize("size", [1e-45, 1e-28, 1e-15, 1e15, 1e40])
@pytest.mark.parametrize("scale", [False, True])
def test_corrected_rounding_suits_values_of_any_size(size, scale, paired, monkeypatch):
    monkeypatch.setattr("prinax._util.tuning.CORRECTED_COLUMNS_PER_PAIR", 1)
    data = against_rounding("low rank", 0, 4001, 61) * size
    assert check_paired(data, [3], scale=scale) == [True]
    assert set(paired) == {"rounded"}


def test_rounding_that_is_too_coarse_is_done_again_in_floats(paired):
    data = planted(9001, 45, np.logspace(0, -3, 45)).astype("f4")
    assert check_paired(data, [1, None]) == [True, False]
    assert set(paired) == {"rounded"}


@pytest.mark.parametrize("seed", range(6))
def test_the_stated_accuracy_covers_the_difference_of_twin_columns(seed, paired):
    first, second = np.random.default_rng(seed).normal(size=(2, 4001))
    data = np.column_stack([first, first + 0.03 * second]).astype("f4")
    model = prinax.fit(data, solver="covariance", tol=0.05)
    assert model.info.passes == 1
    assert_stated_accuracy(model, exact_pca(data))
    assert set(paired) == {"rounded"}


@pytest.mark.parametrize(
    ("dtype", "gain"), [("i2", 1), ("f2", 1), ("f4", 255), ("f8", 255), ("f4", 10), ("f8", 1000)]
)
@pytest.mark.parametrize("kind", ["repeated rows", "twin columns", "flat", "multiples", "low rank"])
def test_values_on_a_grid_keep_the_contract(kind, dtype, gain, paired):
    values = against_rounding(kind, 1, 4001, 45)
    data = (np.rint(values / np.abs(values).max(axis=0) * 120 + 130) / gain).astype(dtype)
    for standardization in ({}, {"scale": True}, {"center": False}):
        check_paired(data, [2, 0.9, None], **standardization)
    assert set(paired) == {gain}


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize(
    ("dtype", "gain", "offset"),
    [("f2", 1, 300), ("f4", 1, 3e6), ("f4", 10, 1e3), ("f4", 10, 1e5), ("f8", 100, 4e4)],
)
def test_a_grid_far_from_zero_keeps_the_contract(dtype, gain, offset, scale, paired):
    steps = np.random.default_rng(0).integers(0, 3, (4001, 20))
    data = (offset + steps / gain).astype(dtype)
    check_paired(data, [2, None], scale=scale)
    model = prinax.fit(data, 2, solver="covariance")
    np.testing.assert_allclose(model.mean, data.mean(axis=0, dtype=float), rtol=2e-7)
    assert gain != 1 or set(paired) == {1}


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_column_that_varies_in_its_last_digit_is_not_put_on_the_grid(dtype, paired):
    data = (np.random.default_rng(0).integers(0, 99, (4001, 20)) / 10).astype(dtype)
    data[:, 3] = 0.3
    data[1000:1100, 3] = np.nextafter(data[0, 3], 1, dtype=dtype)
    check_paired(data, [None], scale=True)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("gain", [1, 10])
def test_a_grid_that_only_the_sample_shows_keeps_the_contract(dtype, gain, paired, monkeypatch):
    random = np.random.default_rng(0)
    data = random.integers(-3, 4, (4001, 20)) / gain
    data[32:, 0] = 0.437 + 1e-3 * random.normal(size=4001 - 32)
    data[:32, 0] = np.arange(32) % 2 / gain
    data = data.astype(dtype)
    monkeypatch.setattr("prinax.matrix.pairing._sample", lambda *_: data[:32])
    check_paired(data, [2, None], scale=True)
    assert False in paired
