"""Distances by one of SciPy's metrics, checked as they are computed."""

import math
from typing import Any

import numpy as np

from prinax._util.arrays import FLOAT64, Array, quiet
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.messages import advice, option
from prinax.methods.mds.distances import check_distances
from prinax.standardize.extremes import NonFiniteError, require_finite

# SciPy defines these for true and false only, and most give nonsense for counts.
_BOOLEAN = {"dice", "jaccard", "jacc", "ja", "j", "matching", "rogerstanimoto", "russellrao"}
_BOOLEAN |= {"sokalmichener", "sokalsneath", "yule"}
_ROUNDING = 1e-12  # how far below 0 a distance may come out
_TRIED_ROWS = 32  # a function is tried on these, to see whether it is a distance


def finite_rows(dataset: Dataset) -> Array:
    try:
        require_finite(dataset.matrix)
    except NonFiniteError as error:
        raise dataset.explain(error, "Remove such rows, or fill them in.") from None
    return np.array(dataset.to_numpy(), FLOAT64, order="C")


class Metric:
    """The distances to the rows of `fitted`, by a metric's name or by a function of two rows."""

    def __init__(self, metric: Any, fitted: Dataset) -> None:
        self._metric, self._fitted = metric, fitted
        self.name = str(getattr(metric, "__name__", metric)).lower()
        if self.name == "kulczynski1":
            raise InputError(
                advice("{metric='kulczynski1'} is a similarity. Use 'jaccard' or 'dice'.")
            )
        self.is_boolean = self.name in _BOOLEAN
        self.points = points = self.points_of(fitted)
        # SciPy would estimate these anew from each pair of blocks.
        self._options: dict[str, Array] = {}
        if self.name in ("seuclidean", "se", "s"):
            self._options["V"] = np.where(np.ptp(points, axis=0), points.var(axis=0, ddof=1), 1)
        elif self.name in ("mahalanobis", "mahal", "mah"):
            self._options["VI"] = np.linalg.pinv(np.atleast_2d(np.cov(points.T)))
        if callable(metric) and not self.is_boolean:  # it may be a similarity, or not symmetric
            tried = slice(0, _TRIED_ROWS)
            distances = self.distances(points[tried], fitted, tried, tried)
            if distances.max() > _ROUNDING:
                check_distances(np.abs(distances), fitted)

    def points_of(self, dataset: Dataset) -> Array:
        """The rows as the metric takes them: for a boolean one, whether each cell is above 0."""
        points = finite_rows(dataset)
        if not self.is_boolean:
            return points
        if points.min(initial=0) < 0:
            row, column = np.argwhere(points < 0)[0]
            raise InputError(
                option(metric=self.name)
                + f" compares presence and absence, and {dataset.row_name(row)}, column "
                f"{dataset.column_name(column)} is negative. Give counts, or 0 and 1."
            )
        return points > 0

    def among_fitted(self, rows: slice, columns: slice) -> Array:
        """A block of the matrix of distances, whose columns start at the first."""
        values = self._computed(self.points[rows], columns)
        # Some metrics put a row at a distance from itself, or give it none. pdist never asks.
        np.fill_diagonal(values[:, rows.start :], 0)
        return self._checked(values, self._fitted, rows)

    def distances(self, points: Array, dataset: Dataset, rows: slice, columns: slice) -> Array:
        """From `points`, which are these rows of the dataset, to the first fitted ones."""
        return self._checked(self._computed(points, columns), dataset, rows)

    @quiet
    def _computed(self, points: Array, columns: slice) -> Array:
        from scipy.spatial.distance import cdist

        try:
            return np.asarray(cdist(points, self.points[columns], self._metric, **self._options))
        except ValueError as error:
            raise InputError(
                option(metric=self._metric)
                + f" cannot be used: {error}. Name one of scipy's cdist."
            ) from None

    def _checked(self, values: Array, dataset: Dataset, rows: slice) -> Array:
        if values.min() >= -_ROUNDING and values.max() < math.inf:
            return values
        row, column = np.argwhere(~((values >= -_ROUNDING) & (values < math.inf)))[0]
        raise InputError(
            f"The {self.name} distance from {dataset.row_name(rows.start + row)} to "
            f"{self._fitted.row_name(column)} is "
            f"{'negative' if values[row, column] < 0 else 'not finite'} ({values[row, column]}). "
            "Leave out rows that are all zero or constant, or use another metric."
        )
