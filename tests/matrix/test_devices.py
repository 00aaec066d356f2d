"""Tensors and arrays of other libraries, and damaged sparse matrices."""

import numpy as np
import pytest
from exact import assert_contract, falling, planted
from numpy.testing import assert_allclose
from scipy import sparse

import prinax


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
