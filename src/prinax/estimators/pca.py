"""`prinax.PCA`: scikit-learn's interface over `prinax.fit`."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self, get_args

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

from prinax._util import tuning
from prinax._util.arrays import FLOAT32, FLOAT64, Array
from prinax.analysis import probabilistic
from prinax.errors import InputError
from prinax.fitting import fit_with_rows
from prinax.io.arrays import checked_weights
from prinax.io.dataset import Dataset
from prinax.io.fitted_columns import match_columns
from prinax.io.frames.results import PandasStyle
from prinax.io.header import Header
from prinax.io.recognize import as_frame, as_series, kind_of, library_of
from prinax.matrix.dense import DenseMatrix, unmasked
from prinax.messages import Option, message_of, parts_of
from prinax.methods.assembly import Fit
from prinax.methods.summary import Summary
from prinax.model.model import Model
from prinax.options import FitOptions, Solver, check_choice

_SOLVERS: dict[str, Solver] = {
    "full": "svd",
    "covariance_eigh": "covariance",
    "arpack": "krylov",
    "randomized": "krylov",
    **{name: name for name in get_args(Solver)},
}

_EDITABLE = ("components_", "mean_", "scale_")


def _with_options_placed(error: InputError) -> InputError:
    """The error, saying where to give any option that it advises and the estimator lacks."""
    said = message_of(error)
    if not any(isinstance(part, Option) and part.name == "missing" for part in parts_of(said)):
        return error
    where = " PCA has no such options: give them to prinax.fit, or to its model_.transform."
    return type(error)(said + where)


class _NoAnswerYetError(InputError, NotFittedError):
    """The rows so far have no PCA. As an AttributeError, it makes `hasattr` false."""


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
    prep, categorical, center, scale, robust, ddof
        As in `prinax.fit`.
    allow_rows : bool
        Let a pickle keep what `partial_fit` needs even while that can give the rows away, which
        is until there are more rows than columns.

    Attributes
    ----------
    model_ : prinax.Model
        The fitted model. The other attributes are scikit-learn's names for its parts:
        `components_`, `explained_variance_`, `explained_variance_ratio_`, `singular_values_`,
        `mean_`, `scale_`, `noise_variance_`, `n_components_`, `n_samples_`, `n_features_in_` and
        `feature_names_in_`. `components_`, `mean_` and `scale_` may be edited: the methods and
        the other attributes follow, while `model_` stays as it was fitted.
    """

    # scikit-learn's PCA takes no weights, so routed ones pass by unless they are requested.
    __metadata_request__fit: ClassVar = {"sample_weight": False}
    __metadata_request__partial_fit: ClassVar = {"sample_weight": False}
    __metadata_request__score: ClassVar = {"sample_weight": False}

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
        prep: str | Sequence[str] | None = None,
        categorical: Any = None,
        center: bool = True,
        scale: bool = False,
        robust: bool = False,
        ddof: float = 1,
        allow_rows: bool = False,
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
        self.prep = prep
        self.categorical = categorical
        self.center = center
        self.scale = scale
        self.robust = robust
        self.ddof = ddof
        self.allow_rows = allow_rows

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the components of X. Weights count as repeated rows; y is ignored."""
        self._fit(self._validated(X, reset=True, least_rows=2), _aligned(sample_weight, X))
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """`fit(X).transform(X)`."""
        rows = self._validated(X, reset=True, least_rows=2)
        model, prepared, scores = self._fit(rows, _aligned(sample_weight, X))
        if model.robust:  # the rows that were set aside need scores too
            return model.transform(rows)
        if scores is not None and isinstance(rows, np.ndarray) and model.n_components:
            return scores
        if type(rows) is np.ndarray and not (model.prep or model.levels):
            return model._projection.encode(prepared.matrix)  # they have just been checked
        if model.levels:
            return model.transform(replace(prepared, frame=None))
        return model.transform(prepared if model.prep and library_of(rows) != "torch" else rows)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add rows. The answer equals one fit on all rows so far, and is found when first read."""
        if self.categorical is not None:
            raise InputError("partial_fit cannot learn the levels of categorical columns. Use fit.")
        summary = vars(self).get("_summary")
        if summary is None and "model_" in vars(self):
            self._validated(X)
            raise InputError(
                "Rows cannot be added, since this estimator has no summary of the earlier ones. "
                "A large or prepared fit keeps none: use partial_fit for the first batch too. Nor "
                "does a pickle or copy with no more distinct rows than columns, unless "
                "allow_rows=True."
            )
        rows = self._validated(X, reset=summary is None, least_rows=1)
        self._summary = (summary or Summary(prep=self.prep)).update(
            rows, _aligned(sample_weight, X)
        )
        self._is_streaming = True
        self._forget_results()
        return self

    def transform(self, X: Any) -> Any:
        """The scores of the rows of X."""
        try:
            return self._current_model().transform(self._new_rows(X))
        except InputError as error:
            raise _with_options_placed(error) from None

    def inverse_transform(self, X: Any) -> Any:
        """The rows that the scores X stand for."""
        scores = X
        if hasattr(X, "columns"):  # names other than the scores' own say nothing of their order
            names, own = [str(name) for name in X.columns], list(self.get_feature_names_out())
            is_named = len(names) == len(own) and not set(own).isdisjoint(names)
            order = match_columns(Header(names, len(names)), own) if is_named else slice(None)
            scores = X.to_numpy()[:, order]
        return self._current_model().inverse_transform(scores)

    def score_samples(self, X: Any) -> Array:
        """Each row's log-likelihood under probabilistic PCA."""
        return probabilistic.log_likelihood(self._current_model(), self._new_rows(X))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The rows' mean log-likelihood."""
        return float(np.average(self.score_samples(X), weights=_aligned(sample_weight, X)))

    def get_covariance(self) -> Array:
        """The covariance of the data under probabilistic PCA."""
        return self._like_components(probabilistic.covariance(self._current_model()))

    def get_precision(self) -> Array:
        """The inverse of `get_covariance()`."""
        return self._like_components(probabilistic.precision(self._current_model()))

    @cached_property
    def model_(self) -> Model:
        if "_summary" not in vars(self):
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted yet. Call fit or partial_fit first."
            )
        try:
            return self._solved(self._summary, self.n_components, None).model
        except InputError as error:
            raise _NoAnswerYetError(str(error)) from None

    @cached_property
    def components_(self) -> Array:
        return self.model_.components.copy()

    @cached_property
    def mean_(self) -> Array:
        return self._like_components(self.model_.mean)

    @cached_property
    def scale_(self) -> Array:
        return self._like_components(self.model_.scale)

    @property
    def explained_variance_(self) -> Array:
        return self._like_components(self._current_model().explained_variance)

    @property
    def explained_variance_ratio_(self) -> Array:
        return self._like_components(self._current_model().explained_variance_ratio)

    @property
    def singular_values_(self) -> Array:
        return self._like_components(self._current_model().singular_values)

    @property
    def noise_variance_(self) -> float:
        return self._current_model().noise_variance

    @property
    def n_components_(self) -> int:
        return len(vars(self).get("components_", self.model_.components))

    @property
    def n_samples_(self) -> int:
        return self.model_.n_samples

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __getstate__(self) -> dict[str, Any]:
        """What a pickle or a copy holds, which is never the rows."""
        state = dict(super().__getstate__())
        if (summary := state.pop("_summary", None)) is None:
            return state
        if self.allow_rows or not summary.reveals_rows:
            kept = summary.canonical()
            kept.allow_rows = self.allow_rows
            return state | {"_summary": kept}
        if state.get("_is_streaming"):
            cause = (
                f"With no more distinct rows than columns ({summary!r}), what partial_fit needs "
                "can give the rows away. Set allow_rows=True to pickle or copy it anyway."
            )
            if not self.__sklearn_is_fitted__():
                raise InputError(cause)
            effect = "The copy can transform, but cannot take more rows."
            warnings.warn(f"{effect} {cause}", stacklevel=2)
        return state | {"model_": self.model_}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _fit(self, rows: Any, sample_weight: Any) -> Fit:
        n_components = self.n_components
        if sample_weight is not None:
            sample_weight = checked_weights(
                sample_weight, rows.shape[0], "sample_weight", "row", "row {}".format
            )
            if not sample_weight.any():
                raise InputError("Every sample weight is zero. Give at least two rows a weight.")
            if n_components is None and not (sample_weight % 1).any():
                n_components = int(min(sample_weight.sum(), rows.shape[1]))  # as if repeated
        fit = self._solved(rows, n_components, sample_weight)
        model = fit.model
        self._forget_results()
        self.model_, self._is_streaming = model, False
        self.__dict__.pop("_summary", None)
        if (
            isinstance(rows, np.ndarray)
            and rows.size <= tuning.RESUMABLE_ENTRIES
            and not (model.prep or model.levels or model.robust)
        ):
            self._summary = Summary.of_checked_rows(rows, sample_weight)
        return fit

    def _forget_results(self) -> None:
        for name in ("model_", *_EDITABLE):
            self.__dict__.pop(name, None)

    def _solved(self, rows: Any, n_components: Any, sample_weight: Any) -> Fit:
        check_choice("svd_solver", self.svd_solver, tuple(_SOLVERS))
        keeps_none = isinstance(n_components, int | np.integer) and n_components == 0
        options: FitOptions = {"center": self.center, "scale": self.scale, "whiten": self.whiten}
        options |= {
            "prep": self.prep,
            "categorical": self.categorical,
            "robust": self.robust,
            "ddof": self.ddof,
            "sample_weight": sample_weight,
            "solver": _SOLVERS[self.svd_solver],
        }
        wanted = 1 if keeps_none else n_components
        try:
            model, prepared, scores = fit_with_rows(rows, wanted, options)
        except InputError as error:
            raise _with_options_placed(error) from None
        if "feature_names_in_" in vars(self) and not model.levels:
            named = replace(model._preparation, input_names=tuple(self.feature_names_in_))
            model, prepared = (
                replace(model, _preparation=named),
                replace(prepared, preparation=named),
            )
        return Fit(model._leading(0) if keeps_none else model, prepared, scores)

    def _new_rows(self, X: Any) -> Any:
        rows, model = self._validated(X), self.model_
        return replace(model._prepare({}, rows), frame=None) if model.levels else rows

    def _validated(self, X: Any, reset: bool = False, least_rows: int = 1) -> Any:
        """scikit-learn's checks, less its pass to look for NaN, which the arithmetic finds."""
        is_plain = type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "fiub"
        if is_plain and len(X) >= least_rows and X.size and "feature_names_in_" not in vars(self):
            if reset:
                self.n_features_in_ = X.shape[1]
            if X.shape[1] == self.n_features_in_:
                return X
        X = as_frame(X)
        is_pandas = kind_of(X) == "frame" and library_of(X) == "pandas"
        if is_pandas and len(X) >= least_rows and {*X.dtypes} in ({FLOAT32}, {FLOAT64}):
            return validate_data(self, X, reset=reset, skip_check_array=True).to_numpy()
        stays_in_place = library_of(X) in ("dask", "torch", "cupy") and kind_of(X) != "dask frame"
        if stays_in_place or (self.categorical is not None and kind_of(X) == "frame"):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(
            self,
            unmasked(X),
            reset=reset,
            accept_sparse=True,  # converting would trust indices that are yet to be checked
            ensure_all_finite=False,
            ensure_min_samples=least_rows,
        )

    def _current_model(self) -> Model:
        """The fitted model, with any changes that the program has made to the attributes."""
        model, own = self.model_, vars(self)
        if "components_" in own and not np.array_equal(self.components_, model.components):
            model = _with_components(model, np.array(self.components_))
        if "mean_" in own and not np.array_equal(self.mean_, self._like_components(model.mean)):
            zeros = np.zeros(model.n_features)
            origin = model._preparation.origin
            mean = self.mean_ - (zeros if origin is None else origin)
            columns = replace(model._columns, mean=mean, mean_remainder=zeros)
            model = replace(model, _columns=columns)
        if "scale_" in own and not np.array_equal(self.scale_, self._like_components(model.scale)):
            scale = np.ones(model.n_features) * self.scale_
            model = replace(model, _columns=replace(model._columns, scale=scale))
        return model if model.whiten == self.whiten else replace(model, whiten=self.whiten)

    def _like_components(self, values: Array) -> Array:
        """A copy in the dtype of the components, unless that dtype cannot hold the values."""
        dtype, largest = self.model_.components.dtype, np.abs(values).max(initial=0)
        return values.astype(dtype if 1e-30 < largest < 1e38 or not largest else values.dtype)


def _aligned(weights: Any, X: Any) -> Any:
    """The weights in the order of X's rows. A Series is matched to a pandas frame by its index."""
    if weights is None:
        return None
    weights = as_series(weights)
    if kind_of(weights) == "series" and library_of(X) == "xarray":
        X = X[:, 0].to_pandas()
    if not (kind_of(weights) == "series" and library_of(X) == "pandas"):
        return weights
    rows = Dataset(DenseMatrix(np.empty((len(X), 0))), frame=PandasStyle(X.index, X.index))
    return rows.aligned(weights, "sample_weight")


def _with_components(model: Model, components: Array) -> Model:
    """The model with other axes, each of which has the variance that the model gives its direction.

    So fitted axes keep their own variances, however they are flipped, picked or ordered.
    """
    if components.ndim != 2 or components.shape[1] != model.n_features:
        raise InputError(
            f"components_ has the shape {components.shape}. It needs a row for each component, "
            f"and {model.n_features:,} columns."
        )
    lengths = np.linalg.norm(components.astype(FLOAT64), axis=1, keepdims=True)
    cosines = components / np.where(lengths, lengths, 1) @ model.components.T
    rounding = 1e-5 if FLOAT32 in (components.dtype, model.components.dtype) else 1e-10
    nearest = cosines.round()
    overlaps = np.square(np.where(abs(cosines - nearest) < rounding, nearest, cosines))
    outside = (1 - overlaps.sum(axis=1)) * (lengths[:, 0] > 0)  # of the fitted axes' span
    outside[outside < rounding] = 0
    noise = outside * model.relative_error / max(model.n_features - model.n_components, 1)
    shares = model.explained_variance_ratio
    left = model.relative_error - noise.sum() + (1 - overlaps.sum(axis=0)) @ shares
    return replace(
        model,
        components=components.astype(model.components.dtype),
        singular_values=model.total_norm * np.sqrt(overlaps @ shares + noise),
        resolved=overlaps @ model.resolved + noise > 0,
        residual_norm=model.total_norm * max(float(left), 0) ** 0.5,
    )
