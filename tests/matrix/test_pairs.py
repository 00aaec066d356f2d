"""Cross products in 16-bit integers, against exact integers and extended precision."""

import subprocess
import sys

import numpy as np
import pytest
from exact import assert_contract
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import prinax
from prinax.matrix.base import Pairing
from prinax.matrix.dense import DenseBlock
from prinax.matrix.kernels import pairs
from prinax.matrix.kernels.pairs import PairedSums

#: The dtype and the gain of each route.
ROUTES = [("u1", 1), ("f8", 255), ("f4", 255), ("f4", "rounded"), ("f2", "rounded")]


def table(dtype, gain, n=5003, p=37):
    random = np.random.default_rng(0)
    values = np.clip(random.normal(100, 60 / np.arange(1, p + 1) ** 0.2, (n, p)), 0, 255)
    return (values / 99 if gain == "rounded" else np.rint(values) / gain).astype(dtype)


def fit(data, **standardization):
    model = prinax.fit(data, 3, solver="covariance", **standardization)
    assert_contract(model, data, **standardization)
    return model


def summed(values, shift, pairing, weights=None):
    sums = PairedSums(len(shift), values.dtype, pairing, [])
    assert sums.add(slice(0, len(values)), DenseBlock(values), shift.astype(float), weights)
    return sums


def assert_exact(sums, deviations):
    totals, products = sums.totals()
    assert_array_equal(totals, deviations.sum(axis=0))
    assert_array_equal(products, deviations.T @ deviations)


@settings(max_examples=40)
@given(n=st.integers(1, 2100), p=st.integers(1, 70), dtype=st.sampled_from(["u1", "i1", "?"]))
def test_bytes_multiply_exactly_at_their_extremes(n, p, dtype):
    random = np.random.default_rng([n, p])
    ends = np.array([-128, 127] if dtype == "i1" else [0, 255]).astype(dtype)
    values, shift = random.choice(ends, (n, p)), random.choice(ends, p).astype(int)
    assert_exact(summed(values, shift, Pairing(1, 1024)), values - shift)


@pytest.mark.parametrize(("size", "run"), [(1400, 1024), (1500, 512), (8000, 32), (11_500, 16)])
def test_a_run_is_halved_until_no_sum_overflows(size, run):
    values = np.random.default_rng(0).choice([-size, size], (2049, 1)).repeat(33, axis=1)
    sums = summed(values.astype("i2"), np.zeros(33), Pairing(1, 1024))
    assert sums.run == run
    assert_exact(sums, values)


@pytest.mark.parametrize("value", [32_768, -32_769, 65_536, 2.0**32, 1e300, 0.5, np.nan, np.inf])
@pytest.mark.parametrize("row", [0, 1, 1024])
def test_a_block_with_no_exact_form_is_refused_and_adds_nothing(value, row):
    values = np.ones((1025, 3))
    sums = summed(values, np.zeros(3), Pairing(1, 1024))
    values[row, 2] = value
    assert not sums.add(slice(0, 1025), DenseBlock(values), np.zeros(3), None)
    assert_exact(sums, np.ones((1025, 3)))


@settings(max_examples=40)
@given(
    n=st.integers(1, 2100),
    p=st.integers(1, 70),
    dtype=st.sampled_from(["f4", "f2"]),
    run=st.sampled_from([128, 256]),
)
def test_rounded_products_are_within_their_stated_variance(n, p, dtype, run):
    random = np.random.default_rng([n, p])
    values = (random.normal(1, 1, (n, p)) * np.logspace(-2, 2, p)).astype(dtype)
    shift, weights = np.logspace(-2, 2, p).astype("f4"), random.integers(0, 3, n) / 2
    sums = summed(values, shift, Pairing(None, run), weights)
    totals, products = sums.totals()
    deviations = values.astype(np.longdouble) - shift
    exact = deviations.T * weights @ deviations
    spread = np.sqrt(np.outer(exact.diagonal(), np.max(sums.variances, axis=0)))
    assert (np.abs(products - exact) <= 5 * np.hypot(spread, spread.T)).all()
    assert_allclose(products.diagonal(), exact.diagonal().astype(float), rtol=5e-7)
    assert (np.abs(totals - weights @ deviations) <= 5e-7 * weights @ np.abs(deviations)).all()


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", ">i2", ">f2", ">f4", ">f8"]
)
@pytest.mark.parametrize("order", ["C", "F"])
def test_whole_numbers_of_every_dtype(dtype, order, paired):
    fit((table("u1", 1) // (128 if dtype == "?" else 2)).astype(dtype, order))
    assert set(paired) == {1}


@pytest.mark.parametrize("dtype", ["f4", "f2", ">f4", ">f2"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_rounded_floats_of_every_layout(dtype, order, paired):
    fit(table("f8", "rounded").astype(dtype, order)[::-1, 1:])
    assert set(paired) == {"rounded"}


def test_the_whole_range_of_uint16(paired):
    data = table("u2", 1)
    data[:, 0] += 65_280
    fit(data)
    assert set(paired) == {1}
    data[4400:4500:2, 1] = 65_535
    fit(data)
    assert False in paired


@pytest.mark.parametrize(
    ("dtype", "gain", "value"),
    [("i8", 1, 2**62), ("f8", 255, 0.123456), ("f4", 255, 0.123456), ("f8", 255, 1e200)],
)
def test_a_late_value_may_leave_the_grid(dtype, gain, value, paired):
    data = table(dtype, gain)
    data[4400, 5] = value
    fit(data, scale=True)
    assert set(paired) == {gain, False}


@pytest.mark.parametrize("size", [1e-36, 1e-24, 1e-9, 1e9, 1e20, 1e37])
@pytest.mark.parametrize("scale", [False, True])
def test_a_rounded_column_of_any_size(size, scale, paired):
    data = table("f4", "rounded")
    data[:, 5] *= np.float32(size)
    fit(data, scale=scale)
    assert "rounded" in paired


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize(("dtype", "gain"), ROUTES[1:])
def test_a_cell_that_is_not_finite_is_found(dtype, gain, value, paired):
    data = table(dtype, gain)
    data[4400, 36] = value
    with pytest.raises(prinax.InputError, match=r"row 4,?400, column 36"):
        prinax.fit(data, 3, solver="covariance")
    assert gain in paired


@pytest.mark.parametrize("idle", [7, 3e38])
def test_rows_of_weight_zero_change_nothing(idle, paired):
    data, weights = table("f4", "rounded"), np.random.default_rng(0).random(5003)
    weights[:1500] = weights[4001] = 0
    data[weights == 0] = idle + data[weights == 0]
    model = prinax.fit(data, 3, solver="covariance", sample_weight=weights)
    assert_contract(model, data[weights > 0], sample_weight=weights[weights > 0])
    assert set(paired) == {"rounded"}


@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize(("dtype", "gain"), ROUTES)
def test_constant_columns_stay_constant(dtype, gain, center, paired):
    data = table(dtype, gain)
    data[:, 2] = 0
    assert fit(data, scale=True, center=center).info.constant_columns == (2,)
    assert set(paired) == {gain}
    data[:, 9] = data[0, 9]
    assert fit(data, scale=True, center=center).info.constant_columns == (2, 9)


@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize(("dtype", "gain"), [("i4", 1), ("f4", 1), ("f4", "rounded")])
def test_a_huge_offset_costs_no_digits(dtype, gain, center, paired):
    fit(table(dtype, gain) + (4_000_000 if gain == 1 else 3000), center=center)
    assert set(paired) == {gain}


@pytest.mark.parametrize(("dtype", "gain"), ROUTES[:4])
@pytest.mark.parametrize("is_shared", [True, False])
def test_any_number_of_threads_gives_the_same_answer(dtype, gain, is_shared, paired, monkeypatch):
    data = table(dtype, gain, *((5003, 101) if is_shared else (66_001, 5)))
    monkeypatch.setattr("prinax._util.tuning.OWN_CROSS_BYTES", 0 if is_shared else 2**22)
    found = []
    for threads in (1, 2, 16, 64):
        for module in ("_util.threads", "matrix.base", "matrix.pairing"):
            monkeypatch.setattr(f"prinax.{module}.thread_count", lambda count=threads: count)
        found.append(fit(data).singular_values)
    assert_allclose(found, [found[0]] * 4, rtol=1e-5 if dtype == "f4" else 1e-13)
    assert set(paired) == {gain}


@pytest.mark.parametrize("pairing", [Pairing(1, 64), Pairing(None, 128), Pairing(None, 256)])
def test_threads_that_share_a_product_change_none_of_its_bits(pairing):
    values = table("f4", 1, 3001, 300)
    alone = summed(values, np.full(300, 128), pairing).totals()
    for threads in (2, 16, 64):
        shared = summed(values, np.full(300, 128), pairing._replace(threads=threads)).totals()
        assert_array_equal(np.vstack(shared), np.vstack(alone))


@pytest.mark.parametrize("broken", ["pack", "multiply", "mirror"])
@pytest.mark.parametrize(("dtype", "gain"), ROUTES)
def test_a_kernel_that_cannot_run_changes_nothing(dtype, gain, broken, paired, monkeypatch):
    run = pairs.run
    monkeypatch.setattr(pairs, "run", lambda name, *rest: broken not in name and run(name, *rest))
    fit(table(dtype, gain))
    assert set(paired) == {broken == "mirror" and gain}


ON_HASWELL = """
import numpy as np
from llvmlite import binding

features = binding.get_host_cpu_features()
newer = "avx512", "avx10", "avxvnni", "avxifma", "avxneconvert", "amx", "evex", "gfni", "vaes"
features.update({name: False for name in features if name.startswith(newer)})
binding.get_host_cpu_features, binding.get_host_cpu_name = lambda: features, lambda: "haswell"

from prinax.matrix.base import Pairing
from prinax.matrix.dense import DenseBlock
from prinax.matrix.kernels.pairs import PairedSums

whole = np.random.default_rng(0).integers(-2000, 2000, (2051, 77))
exact = whole.T @ whole
for dtype, pairing in ("i2", Pairing(1, 1024, 2)), ("f2", Pairing(None, 128)):
    sums = PairedSums(77, np.dtype(dtype), pairing, [])
    assert sums.panel_width == 16
    assert sums.add(slice(0, 2051), DenseBlock(whole.astype(dtype)), np.zeros(77), None)
    assert np.abs(sums.totals()[1] - exact).max() <= (0 if pairing.gain else 3e-5 * exact.max())
"""


@pytest.mark.usefixtures("paired")
def test_the_narrower_tiles_of_avx2():
    subprocess.run([sys.executable, "-c", ON_HASWELL], check=True, timeout=120)
