"""The result of a fit: axes, variances, and the maps between rows and scores."""

from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from os import PathLike
from typing import Any, Unpack, overload

import numpy as np

from prinax._util.arrays import Array
from prinax._util.words import counted, numbered
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.matrix.base import Matrix
from prinax.messages import option
from prinax.model.components import parse_components
from prinax.model.display import VarianceTable
from prinax.model.info import FitInfo
from prinax.model.new_rows import as_scores, as_table, map_rows, with_columns
from prinax.model.table import Table
from prinax.options import NewRowOptions, spelling_out, with_defaults
from prinax.prep.absent import Filler, widened
from prinax.prep.genotypes import matched
from prinax.prep.grids import POLE_WEIGHT
from prinax.prep.missing import with_missing_filled, with_scorable_rows
from prinax.prep.prepared import Preparation, Prepared
from prinax.standardize.columns import PER_COLUMN, ColumnStatistics
from prinax.standardize.projection import Projection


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
    ddof, centered, scaled, whiten, robust
        As the fit was asked.
    info
        The solver, why it was chosen, the passes over the data and the accuracy reached.
    shrinkage
        After imputation, the share of each component that went into the imputed values.
    """

    components: Array
    singular_values: Array
    resolved: Array
    total_norm: float
    residual_norm: float
    residual_dimensions: float
    n_samples: int
    total_weight: float
    ddof: float
    centered: bool
    scaled: bool
    whiten: bool
    info: FitInfo
    _columns: ColumnStatistics
    _preparation: Preparation
    shrinkage: Array | None = None
    robust: bool = False
    _weighted_columns: bool = False
    #: The files that the data was read from, which `save` will not replace. They are not saved.
    _files: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        per_column = (getattr(self._columns, name) for name in PER_COLUMN)
        for array in (self.components, self.singular_values, self.resolved, *per_column):
            array.setflags(write=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple((self._fields() | {"_files": ()}).values())

    @property
    def n_components(self) -> int:
        return len(self.components)

    @property
    def n_features(self) -> int:
        return int(self.components.shape[1])

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The names of the components' columns, or None if the data had none and all were kept."""
        return self._preparation.feature_names

    @property
    def prep(self) -> str:
        """The steps that prepare the rows, as they would be typed. With none, it is empty."""
        return self._preparation.text

    @property
    def levels(self) -> dict[str, tuple[str, ...]]:
        """Each categorical column's levels, whose indicators are the components' last columns."""
        categories = self._preparation.categories
        return dict(categories.levels) if categories else {}

    @property
    def _dimensions(self) -> int:
        """In how many directions the columns can vary."""
        return int(np.count_nonzero(self._columns.spread)) - self._n_redundant

    @property
    def _n_redundant(self) -> int:
        """The indicators of a categorical column that varies add up to 1, and so lose one."""
        return sum(len(levels) > 1 for levels in self.levels.values())

    @property
    def _effective_rows(self) -> float:
        """How many rows the fit rests on. Weights are counts, unless they look like shares."""
        weight = self.total_weight
        return weight if weight > 1 and weight == round(weight) else max(weight, self.n_samples)

    @cached_property
    def _component_names(self) -> tuple[str, ...]:
        return numbered("PC", self.n_components)

    @property
    def mean(self) -> Array:
        """What is subtracted from each prepared column: zeros without centring."""
        origin = self._preparation.origin
        return self._columns.mean if origin is None else self._columns.mean + origin

    @property
    def scale(self) -> Array:
        """What each column is divided by: its deviation if scaled, over the root of its weight."""
        return self._columns.scale

    @property
    def standard_deviations(self) -> Array:
        """The square roots of the variances, which stay finite for data near 1e±200."""
        return np.asarray(self.singular_values / (self.total_weight - self.ddof) ** 0.5)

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
        return self._variable_table(self.components.T)

    @property
    def loadings(self) -> Table:
        """The axes times their standard deviations, with a row for each variable."""
        return self._variable_table(self.components.T * self.standard_deviations)

    @cached_property
    def _variable_names(self) -> tuple[str, ...]:
        """`feature_names`, or V1, V2 and so on if the data had none."""
        if self.feature_names is None and (grid := self._preparation.fitted_grid):
            return tuple(grid.cell_names())
        return self.feature_names or numbered("V", self.n_features)

    @property
    def patterns(self) -> Any:
        """The axes in the shape of one observation, with NaN in the cells that were left out.

        It is an xarray DataArray if the data's axes had names.
        """
        grid, names = self._preparation.fitted_grid, list(self._component_names)
        return grid.shaped(self.components, "component", names) if grid else self.components

    def _shaped(self, values: Array, rows: Dataset) -> Any:
        """A row of values for each of these rows, in the shape of an observation."""
        index = rows.frame.indexes[0] if rows.frame and rows.frame.indexes else rows.ids
        dim, grid = getattr(index, "name", None) or rows.id_name, self._preparation.fitted_grid
        return grid.shaped(values, "observation" if dim == "id" else dim, index) if grid else values

    def _variable_table(self, values: Array) -> Table:
        return Table(values, self._variable_names, self._component_names, "variable", self._files)

    @overload
    def transform(self, data: Array, **options: Unpack[NewRowOptions]) -> Array: ...
    @overload
    def transform(self, data: Any, **options: Unpack[NewRowOptions]) -> Any: ...
    @spelling_out(NewRowOptions)
    def transform(self, data: Any, **options: Unpack[NewRowOptions]) -> Any:
        """Encode rows as scores, n x k.

        float32 and float16 rows give float32 scores, a frame gives a frame, and one 1-D row gives
        1-D scores. An iterator of blocks gives an iterator, Dask gives Dask, and an array on a
        device gives one there. Named columns are matched by name.

        Parameters
        ----------
        **options
        """
        grid = self._preparation.grid
        if grid and (stack := grid.as_stack(data)) is not None:
            return self.transform(stack, **options)[0]
        encode = partial(self._projection.encode, allows_empty=self._imputes(options))
        return map_rows(data, partial(self._prepare, options), encode, self._component_names)

    @overload
    def inverse_transform(self, scores: Array) -> Array: ...
    @overload
    def inverse_transform(self, scores: Any, *, shaped: bool = False) -> Any: ...
    def inverse_transform(self, scores: Any, *, shaped: bool = False) -> Any:
        """Decode scores into rows, n x p.

        They are in the original units, or with `prep` in the prepared ones: no step is undone.
        A categorical column comes back as its indicators, which add up to 1. With `shaped`,
        each row is an image or a map again, as in `patterns`.
        """
        read, decode = partial(as_scores, count=self.n_components), self._projection.decode
        if shaped:
            rows = read(table := as_table(scores))
            rebuilt = rows.matrix.fetch(self.inverse_transform(replace(rows, frame=None)))
            found = self._shaped(rebuilt, rows)
            return found if table is scores else found[0]
        return map_rows(scores, read, decode, self.feature_names, "Remove the row.")

    @overload
    def row_errors(self, data: Array, **options: Unpack[NewRowOptions]) -> Array: ...
    @overload
    def row_errors(self, data: Any, **options: Unpack[NewRowOptions]) -> Any: ...
    def row_errors(self, data: Any, **options: Unpack[NewRowOptions]) -> Any:
        """Each row's squared distance to its reconstruction. The options are `transform`'s."""

        def errors(rows: Matrix) -> Any:
            gains = self._whitening if self.whiten else np.ones(self.n_components)
            return self._projection.distances(rows, gains, self._imputes(options))[:, 1]

        return map_rows(data, partial(self._prepare, options), errors, None)

    def _prepare(
        self,
        options: NewRowOptions,
        data: Any,
        sample_weight: Any = None,
        drops_empty: bool = False,
    ) -> Dataset:
        """New rows with exactly the model's columns, and their missing cells dealt with.

        Imputing scores a row with no values as NaN, unless `drops_empty` leaves it out.
        """
        preparation, imputes = self._preparation, self._imputes(options)
        if isinstance(data, Prepared) and data.preparation is preparation:
            return data
        is_plain = not (preparation.chain or preparation.categories or preparation.reference)
        if type(data) is np.ndarray and is_plain and not (options or imputes or drops_empty):
            return with_columns(data, preparation, {})  # nothing else is done, and speed matters
        reading = with_defaults(NewRowOptions, options)
        # As in a fit, there is a weight for each row before any is dropped.
        rows = with_columns(data, preparation, options and reading).weighted(sample_weight)
        if preparation.reference:
            cohort = matched(rows, preparation.reference, preparation.input_names or ())
            filled = self._filler(cohort.is_absent).filled_calls(cohort.matrix, cohort.excess)
            return Prepared.of(replace(cohort.rows, matrix=filled), preparation)
        is_absent = None
        if rows.shape[1] < preparation.n_inputs:
            fitted = preparation.chain.kept if preparation.chain else slice(None)
            rows, is_absent = widened(rows, preparation.input_names or (), fitted)
        is_asked = options.get("missing") == "impute"
        if preparation.categories and reading["unseen"] == "missing":
            rows = preparation.categories.with_unseen_emptied(rows)
        rows = preparation.replay(rows, options.get("missing") == "drop", imputes)
        if imputes and rows.matrix.dtype.kind == "f" and (is_asked or not rows.matrix.sparse):
            rows = with_scorable_rows(rows) if drops_empty and not rows.matrix.sparse else rows
            shrinkage = self._fill_shrinkage()
            rows = with_missing_filled(rows, self._columns, self.components.T, shrinkage)
        if is_absent is not None:
            filler = self._filler(np.pad(is_absent, (0, self.n_features - len(is_absent))))
            rows = replace(rows, matrix=filler.filled(rows.matrix))
        return Prepared.of(rows, preparation)

    def _filler(self, is_absent: Array) -> Filler:
        return Filler(self._columns, self.components.T * np.sqrt(self._fill_shrinkage()), is_absent)

    def _imputes(self, options: NewRowOptions) -> bool:
        missing = options.get("missing")
        return missing == "impute" or (missing is None and self.shrinkage is not None)

    def truncate(self, n_components: int | float) -> Model:
        """The model with only its first components: a count, or a share of the variance."""
        wanted = parse_components(n_components)
        if wanted.count is not None and wanted.count > self.n_components:
            raise InputError(
                f"The model has {counted(self.n_components, 'component')}, so it cannot keep "
                f"{wanted.count}. Fit again with " + option(n_components=wanted.count) + "."
            )
        if wanted.count is not None:
            return self._leading(wanted.count)
        if wanted.share is None:
            raise InputError(f"truncate takes a count or a share, not {n_components!r}.")
        if wanted.share == 1 and self.relative_error < 1e-12:
            return self._leading(int(np.flatnonzero(self.resolved)[-1]) + 1)
        is_enough = _squared(self._residual_norms() / self.total_norm) <= 1 - wanted.share + 1e-12
        if not is_enough.any():
            raise InputError(
                f"The model holds {1 - self.relative_error:.2%} of the variance, less than the "
                f"{wanted.share:.2%} asked for. Fit again with "
                + option(n_components=wanted.share)
                + "."
            )
        return self._leading(max(int(is_enough.argmax()), 1))

    def _leading(self, count: int) -> Model:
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

    def _noting(self, note: str) -> Model:
        return replace(self, info=replace(self.info, notes=(*self.info.notes, note)))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to exactly this path, atomically, as an .npz archive with no pickle."""
        from prinax._util.files import check_not_read
        from prinax.model.file import write_fields

        check_not_read(path, self._files)
        write_fields(path, self._fields())

    @property
    def _whitening(self) -> Array:
        """One over each component's standard deviation, or 0 beyond the numerical rank."""
        return np.asarray(1 / np.where(self.resolved, self.standard_deviations, np.inf))

    @cached_property
    def _projection(self) -> Projection:
        score_factors = self._whitening if self.whiten else None
        weights = self._preparation.column_weights if self._preparation.weights_latitude else None
        is_pole = weights is not None and weights <= POLE_WEIGHT
        return Projection(self._columns, self.components.T, score_factors, self.mean, is_pole)

    def __repr__(self) -> str:
        return self._summary().as_text()

    def _repr_html_(self) -> str:
        return self._summary().as_html()

    def _summary(self) -> VarianceTable:
        """The table that the model prints as."""
        steps = {
            "centred" if self.centered else "not centred": True,
            "scaled": self.scaled,
            "scaled by allele frequency": bool(self._preparation.reference),
            "columns weighted": self._weighted_columns,
            "rows weighted": self.total_weight != self.n_samples,
            "robust": self.robust,
            "whitened": self.whiten,
        }
        done = ", ".join(step for step, is_done in steps.items() if is_done)
        title = f"PCA of {self.n_samples:,} rows x {self.n_features:,} columns ({done})"
        shares, n_numeric = self.explained_variance_ratio, self._preparation.n_numeric
        if self.levels:
            levels = counted(self.n_features - n_numeric, "level")
            parts = [f"{counted(len(self.levels), 'categorical column')} with {levels}"]
            parts += [counted(n_numeric, "scaled numeric column")] * bool(n_numeric)
            title = f"{'FAMD' if n_numeric else 'MCA'} of {self.n_samples:,} rows: "
            title += ", ".join(parts + [step for step in [*steps][-2:] if steps[step]])
        if self.prep:
            n_inputs = self._preparation.n_inputs
            source = f" from {n_inputs:,} columns" * (n_inputs != n_numeric)
            title += f"\nPrepared{source} by {self.prep}."
            title += " Rebuilt rows are in the prepared units." * bool(self._preparation.chain)
        return VarianceTable(title, self.standard_deviations, shares, self.info)

    def _fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def _residual_norms(self) -> Array:
        norms = np.append(self.singular_values, self.residual_norm)
        return np.hypot.accumulate(norms[::-1])[::-1]

    def _fill_shrinkage(self) -> Array:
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
