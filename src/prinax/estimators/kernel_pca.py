"""`prinax.KernelPCA`: PCA in the space that a kernel stands for."""

from typing import Any, Self

import numpy as np
from scipy import linalg, sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from prinax._util import tuning
from prinax._util.arrays import FLOAT64, Array, spans
from prinax._util.limits import MDS_POINTS
from prinax._util.memory import require_memory
from prinax.errors import InputError
from prinax.io.recognize import as_frame
from prinax.matrix.dense import unmasked
from prinax.matrix.sparse_structure import check_structure
from prinax.messages import bad_option
from prinax.methods.mds.centring import DoubleCentred, Embedding, embed
from prinax.options import check_choice

_KERNELS = ("linear", "poly", "polynomial", "rbf", "laplacian", "sigmoid", "cosine", "precomputed")
_ACCEPTED = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


class KernelPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Kernel PCA, as a drop-in for `sklearn.decomposition.KernelPCA`.

    Parameters
    ----------
    n_components, kernel, gamma, degree, coef0, kernel_params, alpha, fit_inverse_transform, \
remove_zero_eig, copy_X
        As in scikit-learn. A component whose eigenvalue is not positive scores 0.
    eigen_solver, tol, max_iter, iterated_power, random_state, n_jobs
        Accepted and unused: the answer is always accurate and repeatable.
    memory
        The most to spend on the kernel matrix, 1 GB by default. What does not fit is computed
        again in each pass.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        kernel: Any = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        fit_inverse_transform: bool = False,
        eigen_solver: str = "auto",
        tol: float = 0,
        max_iter: int | None = None,
        iterated_power: int | str = "auto",
        remove_zero_eig: bool = False,
        random_state: Any = None,
        copy_X: bool = True,
        n_jobs: int | None = None,
        memory: int | str | None = None,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.alpha = alpha
        self.fit_inverse_transform = fit_inverse_transform
        self.eigen_solver = eigen_solver
        self.tol = tol
        self.max_iter = max_iter
        self.iterated_power = iterated_power
        self.remove_zero_eig = remove_zero_eig
        self.random_state = random_state
        self.copy_X = copy_X
        self.n_jobs = n_jobs
        self.memory = memory

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components of X, which is the kernel matrix if `kernel` is "precomputed"."""
        self._check_parameters()
        copy = self.copy_X and self.kernel != "precomputed"
        X = validate_data(self, _screened(X), copy=copy, ensure_min_samples=2, **_ACCEPTED)
        size = X.shape[0]
        MDS_POINTS.check(size, "The data", "Fit on a sample, and transform the other rows.")
        if self.kernel == "precomputed":
            _check_kernel_matrix(X)
        self.X_fit_, self.gamma_ = X, 1 / X.shape[1] if self.gamma is None else self.gamma
        # These kernels give one answer about any origin, and lose no digits about the mean.
        can_shift = self.kernel in ("linear", "rbf") and not sparse.issparse(X)
        self._origin = X.mean(axis=0, dtype=FLOAT64) if can_shift else None
        rows = self._shifted(X)
        operator = DoubleCentred(
            lambda first, second: self._entries(rows[first], rows, second), size, self.memory
        )
        found = embed(operator, None if self.n_components is None else min(self.n_components, size))
        drops_zeros = self.remove_zero_eig or self.n_components is None
        kept = found.is_positive if drops_zeros else slice(None)
        self.eigenvalues_ = (found.values * found.is_positive)[kept].astype(X.dtype)
        self.eigenvectors_ = found.vectors[:, kept].astype(X.dtype, copy=False)
        self._embedding = Embedding(found.values[kept], found.vectors[:, kept], found.column_means)
        if self.fit_inverse_transform:
            self._fit_inverse(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """The fitted rows' scores, which need no further pass."""
        return self.fit(X)._embedding.coordinates.astype(self.X_fit_.dtype, copy=False)

    def transform(self, X: Any) -> Any:
        """The scores of new rows, or of their kernel values against the fitted rows."""
        check_is_fitted(self)
        X = validate_data(self, _screened(X), reset=False, **_ACCEPTED)
        fitted = self._shifted(self.X_fit_)
        scores = self._embedding.place(
            lambda span: self._entries(self._shifted(X[span]), fitted, slice(None)), X.shape[0]
        )
        return scores.astype(X.dtype, copy=False)

    def inverse_transform(self, X: Any) -> Array:
        """Approximate rows for these scores, by the ridge regression that `fit` learnt."""
        if not hasattr(self, "dual_coef_"):
            raise NotFittedError("inverse_transform needs a fit with fit_inverse_transform=True.")
        scores, fitted = check_array(X), self.X_transformed_fit_
        blocks = spans(0, len(scores), max(tuning.SCANNED_ENTRIES // len(fitted), 1))
        rows = [self._pairwise(scores[span], fitted) @ self.dual_coef_ for span in blocks]
        return np.concatenate(rows)

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _check_parameters(self) -> None:
        if not callable(self.kernel):
            check_choice("kernel", self.kernel, _KERNELS)
        count = self.n_components
        if count is not None and not (isinstance(count, int | np.integer) and count >= 1):
            raise bad_option("n_components", count, "must be a whole number from 1, or None.")
        if self.gamma is not None and not self.gamma >= 0:
            raise InputError(f"gamma={self.gamma!r} must not be negative.")
        if self.fit_inverse_transform and self.kernel == "precomputed":
            raise InputError(
                "A precomputed kernel has no rows to go back to. Drop fit_inverse_transform."
            )

    def _shifted(self, rows: Any) -> Any:
        """The rows in float64, less the fitted mean where the kernel allows that."""
        if self._origin is None:
            return rows if self.kernel == "precomputed" else rows.astype(FLOAT64, copy=False)
        return _dense(rows) - self._origin

    def _entries(self, rows: Any, fitted: Any, columns: slice) -> Array:
        """The kernel's values between `rows` and the fitted rows that `columns` picks."""
        if self.kernel == "precomputed":
            return _dense(rows[:, columns])
        if self.kernel == "rbf" and self._origin is not None:
            return _gaussian(rows, fitted[columns], self.gamma_)
        return self._pairwise(rows, fitted[columns])

    def _pairwise(self, first: Any, second: Any) -> Array:
        named = {"gamma": self.gamma_, "degree": self.degree, "coef0": self.coef0}
        options = self.kernel_params or {} if callable(self.kernel) else named
        values = pairwise_kernels(first, second, self.kernel, filter_params=True, **options)
        return np.asarray(values)

    def _fit_inverse(self, rows: Any) -> None:
        remedy = "Drop fit_inverse_transform, fit on fewer rows, or allow more memory."
        require_memory(24 * rows.shape[0] ** 2, self.memory, "The inverse regression", remedy)
        self.X_transformed_fit_ = scores = self._embedding.coordinates
        matrix = self._pairwise(scores, scores)
        matrix[np.diag_indices_from(matrix)] += self.alpha
        self.dual_coef_ = linalg.solve(matrix, _dense(rows), assume_a="sym", overwrite_a=True)


def _dense(rows: Any) -> Array:
    return np.asarray(rows.toarray() if sparse.issparse(rows) else rows)


def _gaussian(first: Array, second: Array, gamma: float) -> Array:
    """exp(−γ‖x − y‖²), in one buffer."""
    values: Array = (2 * gamma * first) @ second.T
    values -= gamma * np.einsum("ij,ij->i", second, second)
    values -= gamma * np.einsum("ij,ij->i", first, first)[:, None]
    return np.asarray(np.exp(values, out=values))


def _screened(rows: Any) -> Any:
    """Rows whose indices, masks and names scikit-learn's conversion would take on trust."""
    if sparse.issparse(rows):
        check_structure(rows)
    return unmasked(as_frame(rows))


def _check_kernel_matrix(matrix: Any) -> None:
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"A precomputed kernel is square, and this one has shape {matrix.shape}.")
    probe = np.random.default_rng(0).standard_normal(matrix.shape[0]).astype(matrix.dtype)
    image = matrix @ probe
    if np.linalg.norm(image - probe @ matrix) > 1e-4 * np.linalg.norm(image):
        raise InputError("The precomputed kernel is not symmetric. Average it with its transpose.")
