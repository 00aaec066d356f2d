"""The result of a fit: axes, variances, and the maps between rows and scores."""

from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from os import PathLike
from typing import Any

import numpy as np

from prinax._util.arrays import Array
from prinax._util.words import counted, numbered
from prinax.errors import InputError
from prinax.io.dataset import Dataset, Placement
from prinax.matrix.base import Matrix
from prinax.model.components import parse_components
from prinax.model.display import VarianceTable
from prinax.model.info import FitInfo
from prinax.model.new_rows import as_scores, map_rows, with_columns
from prinax.model.table import Table
from prinax.options import check_choice
from prinax.prep.missing import with_missing_filled, with_scorable_rows, without_incomplete_rows
from prinax.standardize.columns import PER_COLUMN, ColumnStatistics
from prinax.standardize.projection import Projection

_MISSING_REMEDY = (
    "Use missing='drop' to leave such rows out, or missing='impute', which needs dense data, to "
    "score them from the cells that they have."
)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted PCA. It is immutable; `prinax.fit` and `prinax.load` make one.

    Variances, errors and norms are in standardised units when the model is scaled.

    Attributes
    ----------
    components
        The axes, k x p, as unit rows. In each, the entry of largest size is positive.
    singular_values
        Those of the centred, scaled and weighted data, largest first.
    resolved
        False for a component beyond the numerical rank. Whitening scores it 0.
    total_norm, residual_norm
        The Frobenius norms of that data, and of the part that the components leave.
    residual_dimensions
        Over how many directions that part is in effect spread: (Σλ)² / Σλ² of the discarded λ.
    n_samples, total_weight
        The number of fitted rows, and the sum of their weights.
    feature_names
        The columns' names, or None if the data had none.
    info
        The solver, why it was chosen, the passes over the data and the accuracy reached.
    shrinkage
        After imputation, the share of each component that went into the imputed values.
    placement
        If the data had no names: where the fitted columns stood in it, and how many it had.
    files
        The files that the data was read from, which `save` will not replace. They are not saved.
    """

    components: Array
    singular_values: Array
    resolved: Array
    total_norm: float
    residual_norm: float
    residual_dimensions: float
    columns: ColumnStatistics
    n_samples: int
    total_weight: float
    ddof: float
    centered: bool
    scaled: bool
    whiten: bool
    feature_names: tuple[str, ...] | None
    info: FitInfo
    shrinkage: Array | None = None
    weighted_columns: bool = False
    placement: Placement | None = None
    files: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        per_column = (getattr(self.columns, name) for name in PER_COLUMN)
        for array in (self.components, self.singular_values, self.resolved, *per_column):
            array.setflags(write=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple((self._fields() | {"files": ()}).values())

    @property
    def n_components(self) -> int:
        return len(self.components)

    @property
    def n_features(self) -> int:
        return int(self.components.shape[1])

    @property
    def effective_rows(self) -> float:
        """How many rows the fit rests on. Weights are counts, unless they look like shares."""
        weight = self.total_weight
        return weight if weight > 1 and weight == round(weight) else max(weight, self.n_samples)

    @cached_property
    def component_names(self) -> tuple[str, ...]:
        return numbered("PC", self.n_components)

    @property
    def mean(self) -> Array:
        """What is subtracted from each column: zeros without centring."""
        return self.columns.mean

    @property
    def scale(self) -> Array:
        """What each column is divided by: its deviation if scaled, over the root of its weight."""
        return self.columns.scale

    @property
    def standard_deviations(self) -> Array:
        """The square roots of the variances, which stay finite for data near 1e±200."""
        deviations: Array = self.singular_values / (self.total_weight - self.ddof) ** 0.5
        return deviations

    @property
    def explained_variance(self) -> Array:
        return _squared(self.standard_deviations)

    @property
    def explained_variance_ratio(self) -> Array:
        """Each component's share of the true total, however few components are kept."""
        return _squared(self.singular_values / self.total_norm)

    @property
    def cumulative_variance_ratio(self) -> Array:
        return np.cumsum(self.explained_variance_ratio).clip(max=1)

    @property
    def total_variance(self) -> float:
        return float(_squared(self.total_norm / (self.total_weight - self.ddof) ** 0.5))

    @property
    def noise_variance(self) -> float:
        """The variance that is left, spread evenly over the p − k discarded directions."""
        degrees = (self.total_weight - self.ddof) * max(self.n_features - self.n_components, 1)
        return float(_squared(self.residual_norm / degrees**0.5))

    @property
    def reconstruction_error(self) -> float:
        """The mean squared distance of the fitted rows to their reconstruction."""
        return float(_squared(self.residual_norm / self.total_weight**0.5))

    @property
    def relative_error(self) -> float:
        """The share of the variance that is lost."""
        return (self.residual_norm / self.total_norm) ** 2

    @property
    def error_curve(self) -> Array:
        """`error_curve[j]` is the reconstruction error with j components, from 0 to k."""
        return _squared(self._residual_norms() / self.total_weight**0.5)

    @property
    def axes(self) -> Table:
        """The unit axes, with a row for each variable: R's `rotation`."""
        return self.variable_table(self.components.T)

    @property
    def loadings(self) -> Table:
        """The axes times their standard deviations, with a row for each variable."""
        return self.variable_table(self.components.T * self.standard_deviations)

    @cached_property
    def variable_names(self) -> tuple[str, ...]:
        """`feature_names`, or V1, V2 and so on if the data had none."""
        return self.feature_names or numbered("V", self.n_features)

    def dominant_column(self) -> tuple[str, float] | None:
        """The name and share of a column that holds nearly all the variance by its units alone."""
        sizes = self.columns.spread / self.scale
        column = int(sizes.argmax())
        share = float(1 / np.square(sizes / sizes[column]).sum())
        is_dominant = share >= 0.9 and not self.scaled and self.n_features > 1
        return (self.variable_names[column], share) if is_dominant else None

    def variable_table(self, values: Array) -> Table:
        return Table(values, self.variable_names, self.component_names, "variable", self.files)

    def transform(self, data: Any, *, missing: str | None = None, **reading: Any) -> Any:
        """Encode rows as scores, n x k.

        float32 and float16 rows give float32 scores, a frame gives a frame, and one 1-D row gives
        1-D scores. An iterator of blocks gives an iterator, Dask gives Dask, and an array on a
        device gives one there. Named columns are matched by name.

        Parameters
        ----------
        missing
            "error", "drop", or "impute" to score a row from the cells that it has. By default a
            model that was fitted with imputation imputes, and any other refuses a gap. A row
            with no values has nothing to impute from, and scores NaN.
        **reading
            The options of `prinax.read`.
        """
        prepare = partial(self._every_row, missing=missing, reading=reading)
        encode = partial(self.projection.encode, allows_empty=self._imputes(missing))
        return map_rows(data, prepare, encode, self.component_names, _MISSING_REMEDY)

    def inverse_transform(self, scores: Any) -> Any:
        """Decode scores into rows in the original units, n x p."""
        prepare = partial(as_scores, count=self.n_components)
        return map_rows(
            scores, prepare, self.projection.decode, self.feature_names, "Remove the row."
        )

    def row_errors(self, data: Any, *, missing: str | None = None, **reading: Any) -> Any:
        """Each row's squared distance to its reconstruction. The options are `transform`'s."""

        def errors(rows: Matrix) -> Any:
            gains = self.whitening if self.whiten else np.ones(self.n_components)
            return self.projection.distances(rows, gains, self._imputes(missing))[:, 1]

        prepare = partial(self._every_row, missing=missing, reading=reading)
        return map_rows(data, prepare, errors, None, _MISSING_REMEDY)

    def prepare(self, data: Any, missing: str | None = None, **reading: Any) -> Dataset:
        """The data with exactly the model's columns, and its gaps dealt with as `missing` says.

        Imputing leaves out the rows that have no values, and notes which they are.
        """
        dataset = self._every_row(data, "error", reading)
        matrix = dataset.matrix
        if self._imputes(missing) and matrix.dtype.kind == "f" and not matrix.sparse:
            dataset = with_scorable_rows(dataset)
        return self._with_missing_settled(dataset, missing)

    def _every_row(self, data: Any, missing: str | None, reading: dict[str, Any]) -> Dataset:
        dataset = with_columns(data, self.feature_names, self.n_features, reading, self.placement)
        return self._with_missing_settled(dataset, missing)

    def _imputes(self, missing: str | None) -> bool:
        return missing == "impute" or (missing is None and self.shrinkage is not None)

    def _with_missing_settled(self, dataset: Dataset, missing: str | None) -> Dataset:
        if missing is None and (self.shrinkage is None or dataset.matrix.sparse):
            return dataset
        check_choice("missing", missing or "impute", ("error", "drop", "impute"))
        if missing == "drop":
            return without_incomplete_rows(dataset)
        if missing == "error" or dataset.matrix.dtype.kind != "f":
            return dataset
        return with_missing_filled(dataset, self.columns, self.components.T, self.fill_shrinkage())

    def truncate(self, n_components: int | float) -> "Model":
        """The model with only its first components: a count, or a share of the variance."""
        wanted = parse_components(n_components)
        if wanted.count is not None and wanted.count > self.n_components:
            raise InputError(
                f"The model has {counted(self.n_components, 'component')}, so it cannot keep "
                f"{wanted.count}. Fit again with n_components={wanted.count}."
            )
        if wanted.count is not None:
            return self.leading(wanted.count)
        if wanted.share is None:
            raise InputError(f"truncate takes a count or a share, not {n_components!r}.")
        if wanted.share == 1 and self.relative_error < 1e-12:
            return self.leading(int(np.flatnonzero(self.resolved)[-1]) + 1)
        is_enough = _squared(self._residual_norms() / self.total_norm) <= 1 - wanted.share + 1e-12
        if not is_enough.any():
            raise InputError(
                f"The model holds {1 - self.relative_error:.2%} of the variance, less than the "
                f"{wanted.share:.2%} asked for. Fit again with n_components={wanted.share}."
            )
        return self.leading(max(int(is_enough.argmax()), 1))

    def leading(self, count: int) -> "Model":
        """The first `count` components, from none to all."""
        if count == self.n_components:
            return self
        norm = float(self._residual_norms()[count])
        shares = _squared(np.append(self.singular_values[count:], self.residual_norm) / (norm or 1))
        concentration = shares[:-1] @ shares[:-1] + shares[-1] ** 2 / self.residual_dimensions
        return replace(
            self,
            components=self.components[:count].copy(),
            singular_values=self.singular_values[:count],
            resolved=self.resolved[:count],
            residual_norm=norm,
            residual_dimensions=float(1 / (concentration or 1)),
            shrinkage=None if self.shrinkage is None else self.shrinkage[:count],
        )

    def noting(self, note: str) -> "Model":
        return replace(self, info=replace(self.info, notes=(*self.info.notes, note)))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to exactly this path, atomically, as an .npz archive with no pickle."""
        from prinax._util.files import check_not_read
        from prinax.model.file import write_fields

        check_not_read(path, self.files)
        write_fields(path, self._fields())

    @property
    def whitening(self) -> Array:
        """One over each component's standard deviation, or 0 beyond the numerical rank."""
        return np.asarray(1 / np.where(self.resolved, self.standard_deviations, np.inf))

    @cached_property
    def projection(self) -> Projection:
        return Projection(self.columns, self.components.T, self.whitening if self.whiten else None)

    def __repr__(self) -> str:
        return self.summary().as_text()

    def _repr_html_(self) -> str:
        return self.summary().as_html()

    def summary(self) -> VarianceTable:
        """The table that the model prints as."""
        steps = {
            "centred" if self.centered else "not centred": True,
            "scaled": self.scaled,
            "columns weighted": self.weighted_columns,
            "rows weighted": self.total_weight != self.n_samples,
            "whitened": self.whiten,
        }
        done = ", ".join(step for step, is_done in steps.items() if is_done)
        title = f"PCA of {self.n_samples:,} rows x {self.n_features:,} columns ({done})"
        return VarianceTable(
            title, self.standard_deviations, self.explained_variance_ratio, self.info
        )

    def _fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def _residual_norms(self) -> Array:
        norms = np.append(self.singular_values, self.residual_norm)
        return np.hypot.accumulate(norms[::-1])[::-1]

    def fill_shrinkage(self) -> Array:
        """The share of each component that goes into the imputed values of a new row."""
        if self.shrinkage is not None:
            return np.minimum(self.shrinkage, 1 - 1e-10)
        shares, left = self.explained_variance_ratio, self.n_features - self.n_components
        noise = max(self.relative_error / left if left else shares[-1], 1e-10 * shares[0])
        return np.asarray(1 - noise / np.maximum(shares, noise))


def load(path: str | PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote. Loading runs no code from the file.

    Raises
    ------
    FileFormatError
        If the file is damaged, is not a model, or is from a newer release.
    """
    from prinax.model.file import read_fields

    return Model(**read_fields(path))


@np.errstate(over="ignore", under="ignore")
def _squared(values: Array | float) -> Array:
    return np.asarray(np.square(values))
