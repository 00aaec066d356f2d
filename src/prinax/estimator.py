"""`prinax.PCA`: scikit-learn's interface over `prinax.fit`."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from prinax.analysis import probabilistic
from prinax.arrays import Array
from prinax.errors import InputError
from prinax.fitting import fit
from prinax.model import Model
from prinax.options import check_choice
from prinax.plan import SOLVERS
from prinax.sources.recognize import checked_weights, is_frame, library_of
from prinax.summary import Summary

_SOLVERS = {
    "full": "svd",
    "covariance_eigh": "covariance",
    "arpack": "krylov",
    "randomized": "krylov",
} | {name: name for name in SOLVERS}

_RESUMABLE_ENTRIES = 2**16  # up to here, keeping what partial_fit needs costs nothing


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Principal component analysis, as a drop-in for `sklearn.decomposition.PCA`.

    Parameters
    ----------
    n_components : int, float, str or None
        A count, a share of the variance, the name of a rule such as "mle", or None for all.
    whiten : bool
        Give each score unit variance.
    svd_solver : str
        "auto", one of prinax's solvers, or one of scikit-learn's: "full" runs `svd`,
        "covariance_eigh" runs `covariance`, and "arpack" and "randomized" run `krylov`.
    copy, tol, iterated_power, n_oversamples, power_iteration_normalizer, random_state
        Accepted and unused: the input is never changed, and every solver is accurate and
        repeatable.
    center, scale, ddof
        As in `prinax.fit`.

    Attributes
    ----------
    model_ : prinax.Model
        The fitted model. The other attributes are scikit-learn's names for its parts:
        `components_`, `explained_variance_`, `explained_variance_ratio_`, `singular_values_`,
        `mean_`, `noise_variance_`, `n_components_`, `n_samples_`, `n_features_in_` and
        `feature_names_in_`.
    """

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
        center: bool = True,
        scale: bool = False,
        ddof: float = 1,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.center = center
        self.scale = scale
        self.ddof = ddof

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the components of X. Weights count as repeated rows; y is ignored."""
        self._fit(self._validated(X, reset=True, least_rows=2), sample_weight)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """`fit(X).transform(X)`."""
        rows = self._validated(X, reset=True, least_rows=2)
        self._fit(rows, sample_weight)
        return self.model_.transform(rows)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add rows. The answer equals one fit on all rows so far, and is found when first read."""
        summary = vars(self).get("_summary")
        if summary is None and self.__sklearn_is_fitted__():
            self._validated(X)
            raise InputError(
                "fit did not keep a summary of so much data, so rows cannot be added to it. "
                "Use partial_fit for the first batch too."
            )
        rows = self._validated(X, reset=summary is None, least_rows=1)
        self._summary = (summary or Summary()).update(rows, sample_weight)
        self._forget_results()
        return self

    def transform(self, X: Any) -> Any:
        """The scores of the rows of X."""
        return self._current_model().transform(self._validated(X))

    def inverse_transform(self, X: Any) -> Any:
        """The rows that the scores X stand for."""
        scores = X.to_numpy() if hasattr(X, "columns") else X
        return self._current_model().inverse_transform(scores)

    def score_samples(self, X: Any) -> Array:
        """Each row's log-likelihood under probabilistic PCA."""
        return probabilistic.log_likelihood(self._current_model(), self._validated(X))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The rows' mean log-likelihood."""
        return float(np.average(self.score_samples(X), weights=sample_weight))

    def get_covariance(self) -> Array:
        """The covariance of the data under probabilistic PCA."""
        return self._like_components(probabilistic.covariance(self._current_model()))

    def get_precision(self) -> Array:
        """The inverse of `get_covariance()`."""
        return self._like_components(probabilistic.precision(self._current_model()))

    @cached_property
    def model_(self) -> Model:
        if "_summary" not in vars(self):
            check_is_fitted(self)
        return self._solved(self._summary, self.n_components, None)

    @cached_property
    def components_(self) -> Array:
        return self.model_.components.copy()

    @cached_property
    def mean_(self) -> Array:
        return self._like_components(self.model_.mean)

    @property
    def explained_variance_(self) -> Array:
        return self._like_components(self.model_.explained_variance)

    @property
    def explained_variance_ratio_(self) -> Array:
        return self._like_components(self.model_.explained_variance_ratio)

    @property
    def singular_values_(self) -> Array:
        return self._like_components(self.model_.singular_values)

    @property
    def noise_variance_(self) -> float:
        return self.model_.noise_variance

    @property
    def n_components_(self) -> int:
        return self.model_.n_components

    @property
    def n_samples_(self) -> int:
        return self.model_.n_samples

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self) or "_summary" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _fit(self, rows: Any, sample_weight: Any) -> None:
        n_components = self.n_components
        if sample_weight is not None:
            sample_weight = checked_weights(
                sample_weight, rows.shape[0], "sample_weight", "row", "row {}".format
            )
            if not sample_weight.any():
                raise InputError("Every sample weight is zero. Give at least two rows a weight.")
            if n_components is None and not (sample_weight % 1).any():
                n_components = int(min(sample_weight.sum(), rows.shape[1]))  # as if repeated
        model = self._solved(rows, n_components, sample_weight)
        self._forget_results()
        self.model_ = model
        self.__dict__.pop("_summary", None)
        if rows.shape[0] * rows.shape[1] <= _RESUMABLE_ENTRIES and isinstance(rows, np.ndarray):
            self._summary = Summary.of_checked_rows(rows, sample_weight)

    def _forget_results(self) -> None:
        for name in ("model_", "components_", "mean_"):
            self.__dict__.pop(name, None)

    def _solved(self, rows: Any, n_components: Any, sample_weight: Any) -> Model:
        check_choice("svd_solver", self.svd_solver, tuple(_SOLVERS))
        keeps_none = isinstance(n_components, int | np.integer) and n_components == 0
        model = fit(
            rows,
            1 if keeps_none else n_components,
            center=self.center,
            scale=self.scale,
            whiten=self.whiten,
            ddof=self.ddof,
            sample_weight=sample_weight,
            solver=_SOLVERS[self.svd_solver],
        )
        if "feature_names_in_" in vars(self):
            model = replace(model, feature_names=tuple(self.feature_names_in_))
        return model.leading(0) if keeps_none else model

    def _validated(self, X: Any, reset: bool = False, least_rows: int = 1) -> Any:
        """scikit-learn's checks, less its pass to look for NaN, which the arithmetic finds."""
        is_plain = type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "fiub"
        if is_plain and len(X) >= least_rows and X.size and "feature_names_in_" not in vars(self):
            if reset:
                self.n_features_in_ = X.shape[1]
            if X.shape[1] == self.n_features_in_:
                return X
        if library_of(X) in ("dask", "torch", "cupy") and not is_frame(X):  # stays where it is
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(
            self,
            X,
            reset=reset,
            accept_sparse=("csr", "csc"),
            ensure_all_finite=False,
            ensure_min_samples=least_rows,
        )

    def _current_model(self) -> Model:
        """The fitted model, with any changes that the program has made to the attributes."""
        model, own = self.model_, vars(self)
        if "components_" in own and not np.array_equal(self.components_, model.components):
            components = np.array(self.components_)
            model = model.leading(min(len(components), model.n_components))
            model = replace(model, components=components)
        if "mean_" in own and not np.array_equal(self.mean_, self._like_components(model.mean)):
            remainder = np.zeros(model.n_features)
            columns = replace(model.columns, mean=remainder + self.mean_, mean_remainder=remainder)
            model = replace(model, columns=columns)
        return model if model.whiten == self.whiten else replace(model, whiten=self.whiten)

    def _like_components(self, values: Array) -> Array:
        """A copy in the dtype of the components, unless that dtype cannot hold the values."""
        dtype, largest = self.model_.components.dtype, np.abs(values).max(initial=0)
        return values.astype(dtype if 1e-30 < largest < 1e38 or not largest else values.dtype)
