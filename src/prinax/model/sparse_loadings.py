"""Components that each use a few columns, beside the dense ones."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Unpack

import numpy as np

from prinax._util.arrays import Array
from prinax._util.words import aligned, counted, listing, printable
from prinax.model.model import Model
from prinax.model.new_rows import map_rows
from prinax.model.table import Table
from prinax.options import NewRowOptions, spelling_out
from prinax.standardize.projection import Projection

_HEADER = ("", "columns", "variance", "share", "cumulative", "dense PCA")


@dataclass(frozen=True, eq=False, repr=False)
class SparseLoadings:
    """The result of `prinax.sparse_loadings`.

    Sparse components are not orthogonal, and their scores are correlated. So each variance is
    adjusted: it is what remains of the scores' variance after regression on the earlier ones.

    Attributes
    ----------
    components
        The axes, k x p, as unit rows. In each, the entry of largest size is positive.
    dense
        The ordinary PCA of the same data, with as many components.
    """

    components: Array
    dense: Model
    #: The upper triangular R for which RᵀR is the scores' covariance over the total variance.
    _factor: Array

    def __post_init__(self) -> None:
        self.components.setflags(write=False)

    @property
    def nonzeros(self) -> Array:
        """How many columns each component uses: fewer than asked, if no more would add variance."""
        return np.asarray(np.count_nonzero(self.components, axis=1))

    @property
    def explained_variance_ratio(self) -> Array:
        """Each component's adjusted variance, as a share of the true total."""
        return np.asarray(np.square(self._factor.diagonal()))

    @property
    def cumulative_variance_ratio(self) -> Array:
        return np.cumsum(self.explained_variance_ratio).clip(max=1)

    @property
    def explained_variance(self) -> Array:
        return self.explained_variance_ratio * self.dense.total_variance

    @property
    def axes(self) -> Table:
        """The unit axes, with a row for each variable."""
        return self.dense._variable_table(self.components.T + 0.0)  # a zero has no sign

    @property
    def loadings(self) -> Table:
        """The axes times their adjusted standard deviations, with a row for each variable."""
        deviations = np.abs(self._factor.diagonal()) * self._total_deviation
        return replace(self.axes, values=self.axes.values * deviations)

    @property
    def correlations(self) -> Table:
        """Those of the components' scores with one another. Without centring they are cosines."""
        unit, names = self._factor / self._score_norms, self.dense._component_names
        return Table(unit.T @ unit, names, names, "component", self.dense._files)

    @property
    def variables(self) -> dict[str, dict[str, float]]:
        """For each component, the variables that it uses with their entries, the largest first."""
        names, used = self.dense._variable_names, {}
        for component, axis in zip(self.dense._component_names, self.components, strict=True):
            largest = np.argsort(-np.abs(axis), kind="stable")[: np.count_nonzero(axis)]
            used[component] = {names[column]: float(axis[column]) for column in largest}
        return used

    @spelling_out(NewRowOptions)
    def transform(self, data: Any, **options: Unpack[NewRowOptions]) -> Any:
        """Encode rows as scores, n x k: the standardised rows times the axes.

        Rows are taken as `Model.transform` takes them. The dense model fills any imputed cells.

        Parameters
        ----------
        **options
        """
        dense = self.dense
        encode = partial(self._projection.encode, allows_empty=dense._imputes(options))
        return map_rows(data, partial(dense._prepare, options), encode, dense._component_names)

    @property
    def _total_deviation(self) -> float:
        dense = self.dense
        return float(dense.total_norm / (dense.total_weight - dense.ddof) ** 0.5)

    @property
    def _score_norms(self) -> Array:
        return np.asarray(np.linalg.norm(self._factor, axis=0))

    @cached_property
    def _projection(self) -> Projection:
        dense = self.dense
        whitening = 1 / (self._score_norms * self._total_deviation) if dense.whiten else None
        return Projection(dense._columns, self.components.T, whitening, dense.mean)

    def __repr__(self) -> str:
        return "\n".join([self._as_text(), *map(printable, self.dense.info.notes)])

    def _as_text(self) -> str:
        dense, names = self.dense, self.dense._component_names
        shares = np.column_stack(
            [
                self.explained_variance_ratio,
                self.cumulative_variance_ratio,
                dense.cumulative_variance_ratio,
            ]
        )
        rows = [
            (name, f"{count:,}", f"{variance:#.5g}".rstrip("."), *map("{:.2%}".format, parts))
            for name, count, variance, parts in zip(
                names, self.nonzeros, self.explained_variance, shares, strict=True
            )
        ]
        used = [
            f"{name}: {listing(list(entries.items()), lambda pair: '{} {:+.2g}'.format(*pair))}"
            for name, entries in self.variables.items()
        ]
        n_used = int(self.components.any(axis=0).sum())
        footer = (
            f"With {n_used:,} of {counted(dense.n_features, 'column')}, {shares[-1, 1]:.2%} of the "
            f"variance is kept. Dense PCA keeps {shares[-1, 2]:.2%}.",
            "Each variance leaves out what the component shares with those before it.",
        )
        title = "Sparse " + dense._summary().title.partition(" Rebuilt rows")[0]
        return "\n".join(
            [title, "", *aligned([_HEADER, *rows]), "", *map(printable, used), "", *footer]
        )
