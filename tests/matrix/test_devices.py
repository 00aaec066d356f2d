"""Tensors and arrays of other libraries, and damaged sparse matrices."""

from contextlib import contextmanager

import array_api_strict as xp
import numpy as np
import pytest
from exact import assert_contract, falling, planted
from numpy.testing import assert_allclose
from scipy import sparse

import prinax
from prinax.matrix.device import DeviceBlock, DeviceMatrix


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int32"])
def test_jax_without_float64_meets_the_contract(dtype):
    jnp = pytest.importorskip("jax.numpy")
    array = jnp.asarray(1000 * planted(2000, 12, np.logspace(0, -4, 12)) + 300).astype(dtype)
    values = np.asarray(array.astype("int32" if dtype == "int32" else "float32"))
    model = prinax.fit(array)
    assert_contract(model, values)
    scores = model.transform(array)
    assert type(scores) is type(array)
    assert_allclose(scores, model.transform(values), rtol=1e-6)


@pytest.mark.filterwarnings("ignore:Sparse .* tensor support is in beta")
@pytest.mark.parametrize("layout", ["coo", "csr", "csc", "bsr"])
def test_sparse_tensors(layout):
    torch = pytest.importorskip("torch")
    values = np.maximum(falling(60, 8), 0)
    blocks = {"blocksize": (2, 2)} if layout == "bsr" else {}
    tensor = torch.tensor(values).to_sparse(layout=getattr(torch, f"sparse_{layout}"), **blocks)
    model = prinax.fit(tensor.requires_grad_(), 3)
    assert_contract(model, values)
    assert_allclose(model.transform(tensor), model.transform(values), atol=1e-12)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def precisions(monkeypatch):
    """The bits in which each product over a device's rows is made, in order."""
    seen, product = [], DeviceBlock._summed_product

    def watched(block, other):
        seen.append(block.xp.finfo(block.values.dtype).bits)
        return product(block, other)

    monkeypatch.setattr(DeviceBlock, "_summed_product", watched)
    return seen


def on_device(tensor):
    return prinax.Dataset(DeviceMatrix(tensor))


@pytest.mark.parametrize("solver", ["covariance", "gram", "krylov"])
@pytest.mark.parametrize("kind", ["float32", "float16", "array api"])
def test_a_device_multiplies_short_floats_in_float32(torch, precisions, solver, kind):
    shape = (150, 3000) if solver == "gram" else (3000, 150)
    values = (falling(*shape) + 20).astype("f2" if kind == "float16" else "f4")
    if kind == "array api":
        data = xp.asarray(values, device=xp.Device("device1"))
    else:
        data = on_device(torch.tensor(values))
    how = {"scale": True, "sample_weight": np.arange(len(values)) % 3 + 0.5}
    for options in ({}, how):
        precisions.clear()
        model = prinax.fit(data, 4, solver=solver, **options)
        assert_contract(model, values, **options)
        assert precisions[0] == 32
        assert precisions.count(64) <= 1  # the check


def test_a_device_goes_back_to_float64_for_small_variances(torch, precisions):
    values = planted(2000, 150, np.logspace(0, -5, 150)).astype("f4")
    assert_contract(prinax.fit(on_device(torch.tensor(values))), values)
    assert (precisions[0], precisions[-1]) == (32, 64)


@pytest.mark.parametrize("solver", ["covariance", "krylov"])
def test_repeated_rows_on_a_device_that_adds_one_term_after_another(torch, monkeypatch, solver):
    matmul = torch.Tensor.__matmul__

    def in_sequence(left, right):
        if left.dtype != torch.float32:
            return matmul(left, right)
        total = left[..., :1].sum(-1, keepdim=True) * right[..., :1, :].sum(-2, keepdim=True)
        for at in range(1, left.shape[-1]):
            total += left[..., at : at + 1] * right[..., at : at + 1, :]
        return total

    monkeypatch.setattr(torch.Tensor, "__matmul__", in_sequence)
    values = np.repeat(falling(5, 60), 6000, axis=0).astype("f4")
    assert_contract(prinax.fit(on_device(torch.tensor(values)), 3, solver=solver), values)


@contextmanager
def lowered(torch, setting, monkeypatch):
    if setting == "tf32":  # what a GPU does: only 10 bits of each operand's fraction count
        matmul = torch.Tensor.__matmul__

        def cut(part):
            is_single = part.dtype == torch.float32
            return (part.view(torch.int32) & -(2**13)).view(torch.float32) if is_single else part

        monkeypatch.setattr(torch.Tensor, "__matmul__", lambda a, b: matmul(cut(a), cut(b)))
    torch.set_float32_matmul_precision("medium" if setting == "medium" else "highest")
    try:
        with torch.autocast("cpu", enabled=setting == "autocast"):
            yield
    finally:
        torch.set_float32_matmul_precision("highest")


@pytest.mark.parametrize("solver", ["covariance", "krylov"])
@pytest.mark.parametrize("setting", ["medium", "autocast", "tf32"])
def test_lowered_precision_cannot_break_the_contract(torch, monkeypatch, setting, solver):
    values = falling(3000, 150).astype("f4")
    made_before = on_device(torch.tensor(values))
    with lowered(torch, setting, monkeypatch):
        for data in (made_before, on_device(torch.tensor(values))):
            model = prinax.fit(data, 4, solver=solver)
            assert_contract(model, values)
            assert_allclose(model.transform(data), model.transform(values), atol=1e-5)


def damaged(kind, part, change):
    matrix = sparse.coo_array(np.arange(24.0).reshape(6, 4)).asformat(kind)
    setattr(matrix, part, change(getattr(matrix, part)))
    return matrix


def with_entry(at, value):
    def change(array):
        array[at] = value
        return array

    return change


@pytest.mark.parametrize(
    ("kind", "part", "change"),
    [
        ("coo", "row", with_entry(3, 10**9)),
        ("coo", "col", with_entry(3, -1)),
        ("coo", "data", lambda data: data[:5]),
        ("bsr", "indptr", with_entry(1, 10**9)),
        ("bsr", "indices", with_entry(0, 10**6)),
        ("csr", "indptr", with_entry(slice(1, 4), [2**31 - 1, -(2**31) + 5, -3])),
        ("csr", "indptr", with_entry(0, -(10**9))),
        ("csr", "indptr", with_entry(-1, 10**9)),
        ("csr", "indptr", lambda starts: starts[:-2]),
        ("csc", "indices", with_entry(0, 6)),
        ("csc", "indices", lambda indices: indices + 0.5),
        ("csc", "data", lambda data: data[:5]),
        ("lil", "rows", with_entry(1, [0, 1, 2, 10**9])),
        ("lil", "data", with_entry(1, [1.0] * 5000)),
        ("dia", "offsets", lambda offsets: offsets[:2]),
    ],
)
def test_a_damaged_sparse_matrix_is_refused_before_it_is_converted(kind, part, change):
    model = prinax.fit(falling(9, 4))
    for call in (prinax.fit, prinax.PCA().fit, prinax.KernelPCA().fit, model.transform, prinax.mds):
        with pytest.raises(prinax.InputError, match="damaged"):
            call(damaged(kind, part, change))
