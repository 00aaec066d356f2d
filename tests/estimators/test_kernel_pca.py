"""Kernel PCA, against scikit-learn's exact solver."""

import tracemalloc

import numpy as np
import pytest
from exact import falling, signs_towards
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn import decomposition
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.estimator_checks import parametrize_with_checks

import prinax


def assert_same_axes(found, expected, **tolerance):
    assert_allclose(found * signs_towards(found, expected), expected, **tolerance)


@parametrize_with_checks(
    [prinax.KernelPCA(), prinax.KernelPCA(2, kernel="rbf", fit_inverse_transform=True)]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "sigmoid", "cosine", "precomputed"])
@pytest.mark.parametrize(("n", "storage"), [(80, sparse.csr_array), (700, np.asarray)])
def test_kernel_pca_matches_the_exact_solver(kernel, n, storage):
    data, new = np.split(falling(n + 9, 6) / 2, [n])
    if kernel == "precomputed":
        data, new = rbf_kernel(data), rbf_kernel(new, data)
    inverts = kernel in ("rbf", "poly")
    ours = prinax.KernelPCA(4, kernel=kernel, fit_inverse_transform=inverts)
    theirs = decomposition.KernelPCA(
        4, kernel=kernel, fit_inverse_transform=inverts, eigen_solver="dense"
    )
    assert_allclose(ours.fit_transform(storage(data)), theirs.fit_transform(data), atol=1e-8)
    assert_allclose(ours.eigenvalues_, theirs.eigenvalues_, rtol=1e-9)
    assert_allclose(scores := ours.transform(storage(new)), theirs.transform(new), atol=1e-8)
    if inverts:
        assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-7)


def test_a_linear_kernel_is_pca_even_far_from_the_origin():
    data = falling(500, 5) + 1e7
    assert_same_axes(
        prinax.KernelPCA().fit_transform(data), prinax.fit(data).transform(data), atol=1e-7
    )


def test_a_kernel_over_the_budget_is_computed_again():
    data = falling(5000, 5)
    expected = prinax.KernelPCA(3, kernel="rbf").fit_transform(data)
    tracemalloc.start()
    found = prinax.KernelPCA(3, kernel="rbf", memory="10MB").fit_transform(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(found, expected, atol=1e-8)
    assert peak < 5000**2 * 8 / 3


def test_a_kernel_with_no_positive_eigenvalue_is_refused():
    with pytest.raises(prinax.InputError, match="no positive eigenvalue"):
        prinax.KernelPCA(2, kernel="precomputed").fit(squareform(pdist(falling(50, 4))))
