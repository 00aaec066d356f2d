"""Labelled tables that say what a model's components mean, and which rows are odd."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Unpack

import numpy as np

from prinax._util.arrays import FLOAT64, Array, quiet
from prinax._util.words import counted, listing
from prinax.analysis.associations import Associations, associate, correlations, group_means
from prinax.analysis.labels import Label, as_floats, grouped
from prinax.analysis.limits import Limits, chance_level, limits
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.io.projected import fitted_rows, marking_projected, projected_rows
from prinax.messages import advice
from prinax.model.model import Model
from prinax.model.new_rows import as_table, with_columns
from prinax.model.table import Table
from prinax.options import About, NewRowOptions, declared, spelling_out, with_defaults
from prinax.standardize.extremes import NonFiniteError
from prinax.standardize.standardized import Standardized


class AnalysisOptions(NewRowOptions, total=False):
    """How rows are judged against a model, and how they are read."""

    level: Annotated[float, About(0.95, "The share of ordinary rows that falls below each limit.")]
    fitted: Annotated[
        bool | None,
        About(None, "Whether the model was fitted on these rows. By default, that is worked out."),
    ]
    sample_weight: Annotated[Any, About(None, "The weights of the fit, if it had any.")]
    project: Annotated[Any, About(None, "The rows that the fit projected, to be kept apart.")]


class Categories(NamedTuple):
    """The groups' mean scores, those in standard errors, and their share of each variance."""

    centres: Table
    v_tests: Table
    eta2: Table


class Shares(NamedTuple):
    """Each column's share of some rows' T² and Q. A share of T² can be negative."""

    t2: Table
    q: Table


class ByVariable(NamedTuple):
    """A row for each numeric column, and one for all the levels of each categorical column."""

    #: The squared correlation with each component. For a categorical column, that is η².
    squared_loadings: Table
    contributions: Table


def require_model(model: object) -> None:
    if not isinstance(model, Model):
        raise InputError(
            f"This takes a Model, not a {type(model).__name__}. Get one from prinax.fit, "
            "prinax.load, an estimator's model_, or the dense of sparse loadings."
        )


class Analysis:
    """Tables for a model and, if they are given, its fitted rows or new ones.

    Each table is worked out when it is first read. Contributions and cos² are shares, not percent.
    The arguments are those of `analyze`.
    """

    def __init__(self, model: Model, data: Any = None, **options: Unpack[AnalysisOptions]) -> None:
        require_model(model)
        checked: AnalysisOptions = with_defaults(AnalysisOptions, options)
        fitted, sample_weight = checked["fitted"], checked["sample_weight"]
        self.model = replace(model, whiten=False)
        self.level, self._fitted = checked["level"], fitted
        known = declared(NewRowOptions)
        reading: Any = {name: value for name, value in options.items() if name in known}
        if isinstance(sample_weight, str):
            reading["weights"], sample_weight = sample_weight, None
        if fitted is not False:  # the fit will have left out any totals
            reading.setdefault("keep_totals", False)
        self._rows = self._all_rows = None
        if data is not None:
            data = as_table(data)
            if checked["project"] is not None:
                data = with_columns(data, model._preparation, with_defaults(NewRowOptions, reading))
                data = marking_projected(data, checked["project"])
                reading = {"missing": checked["missing"], "unseen": checked["unseen"]}
                reading["absent"] = checked["absent"]
            rows = model._prepare(reading, data, sample_weight, drops_empty=True)
            self._all_rows = replace(rows, frame=None)
            self._rows = fitted_rows(self._all_rows)
            is_as_long = self._rows.matrix.exact_length() == model.n_samples
            lacks_weights = model.total_weight != model.n_samples and self._rows.weights is None
            if is_as_long and lacks_weights and fitted is not False:
                raise InputError(
                    "The model was fitted with weights. For its own rows, pass them again as "
                    "sample_weight; for new rows, pass fitted=False."
                )

    @property
    def rows(self) -> Dataset:
        if self._rows is None:
            raise InputError("This needs rows. Pass the data as well: prinax.analyze(model, data).")
        return self._rows

    @cached_property
    def projected(self) -> Analysis | None:
        """The tables of the rows that `project` chose, as new rows. No other table holds them."""
        rows = self._all_rows and projected_rows(self._all_rows)
        return Analysis(self.model, rows, level=self.level, fitted=False) if rows else None

    @property
    def all_rows(self) -> Dataset:
        """`rows` and any projected ones, in the table's order."""
        return self._all_rows or self.rows

    def for_all_rows(self, values_of: Callable[[Analysis], Array]) -> Array:
        """The values for `rows` and those for the projected rows, in the table's order."""
        values, is_projected = values_of(self), self.all_rows.is_projected
        if is_projected is None or self.projected is None:
            return values
        merged = np.empty((len(is_projected), *values.shape[1:]), values.dtype)
        merged[~is_projected], merged[is_projected] = values, values_of(self.projected)
        return merged

    @property
    def files(self) -> tuple[str, ...]:
        """The files behind the model and the rows, which no table or chart may replace."""
        return self.model._files + (() if self._rows is None else self._rows.files)

    @cached_property
    def correlations(self) -> Table:
        """The correlation of each variable with each component. A constant variable has 0.

        Without centring they are taken about zero, and so are cosines.
        """
        model = self.model
        norms = (model._columns.spread / model.scale * model.total_weight**0.5)[:, None]
        values = model.components.T * model.singular_values / np.where(norms > 0, norms, np.inf)
        return self._variable_table(np.clip(values, -1, 1))

    @property
    def variable_cos2(self) -> Table:
        """The share of each variable's variance that each component shows."""
        return self._variable_table(np.square(self.correlations.values))

    @property
    def variable_contributions(self) -> Table:
        """The share of each component's variance that each variable gives."""
        return self._variable_table(np.square(self.model.components.T))

    @property
    def level_centres(self) -> Table:
        """The mean scores of the fitted rows that have each level of a categorical column."""
        model = self.model
        if not model.levels:
            raise InputError(advice("The model has no levels. Fit it with {categorical}."))
        own = slice(model._preparation.n_numeric, None)
        # ZᵀZv = σ²v, and a level's row of the left side is the sum of its scores over its scale.
        sums = (model.components.T * model.scale[:, None])[own] * np.square(model.singular_values)
        sizes = model.mean[own, None] * model.total_weight
        centres = sums / np.where(sizes > 0, sizes, np.inf)
        return self._table(centres, model._variable_names[own], model._component_names, "level")

    @property
    def by_variable(self) -> ByVariable:
        """The tables of the variables, with each categorical column's levels taken together."""
        model, n_numeric = self.model, self.model._preparation.n_numeric
        names = (*model._variable_names[:n_numeric], *model.levels)
        starts = np.cumsum([0, *[1] * n_numeric, *map(len, model.levels.values())])[:-1]
        shares = np.append(np.zeros(n_numeric), model.mean[n_numeric:])[:, None]
        parts = self.variable_cos2.values * (1 - shares), self.variable_contributions.values
        sums = (np.add.reduceat(part, starts) for part in parts)
        return ByVariable(
            *(self._table(s, names, model._component_names, "variable") for s in sums)
        )

    def top_variables(self, count: int = 5) -> dict[str, list[tuple[str, float]]]:
        """For each component, the variables that give the most, with their signed entries."""
        names, model = self.model._variable_names, self.model
        tops = {}
        for component, axis in zip(model._component_names, model.components, strict=True):
            largest = np.argsort(-np.abs(axis), kind="stable")[:count]
            tops[component] = [(names[column], float(axis[column])) for column in largest]
        return tops

    @cached_property
    def scores(self) -> Table:
        """The rows' scores, which are never whitened here."""
        return self._row_table(self.leading_scores(self.model.n_components))

    @property
    @quiet
    def row_cos2(self) -> Table:
        """The share of each row's squared distance to the mean that each component shows."""
        shares = np.square(self.scores.values) / self._distances[:, :1]
        return self._row_table(np.nan_to_num(shares))

    @property
    def row_contributions(self) -> Table:
        """The share of each component's variance that each fitted row gives."""
        model = self.model
        squares = np.square(self.scores.values * model._whitening)
        return self._row_table(squares / (model.total_weight - model.ddof) * self._weights[:, None])

    @property
    def distances(self) -> Table:
        """Hotelling's T² within the components, and the squared residual Q beyond them."""
        return replace(self._row_table(self._distances[:, :0:-1]), columns=("T2", "Q"))

    @cached_property
    def fitted(self) -> bool:
        """Whether these are the rows that the model was fitted on."""
        model, rows = self.model, self._rows
        if self._fitted is not None or rows is None or rows.shape[0] != model.n_samples:
            return bool(self._fitted)
        # The fitted rows, and no others, add up to exactly the model's own sums.
        t2 = int(model.resolved.sum()) * (model.total_weight - model.ddof)
        expected = [model.total_norm * model.total_norm, t2]
        rounding = 1e-4 if model.components.dtype == np.float32 else 1e-6
        found = self._weights @ self._distances[:, ::2]
        return np.allclose(found, expected, rtol=max(rounding, 10 * model.info.accuracy), atol=0)

    @cached_property
    def limits(self) -> Limits:
        """The T² and Q that a share `level` of ordinary rows stay below."""
        return self._limits_at(self.level)

    @cached_property
    def chance_limits(self) -> Limits:
        """The T² and Q that all of this many ordinary rows stay below, 99 times in 100."""
        level = chance_level(self.rows.matrix.exact_length() * max(self._n_tests, 1))
        return self._limits_at(max(level, self.level))

    @cached_property
    def oddness(self) -> Array:
        """The larger of each row's T² and Q, as a multiple of its limit."""
        return np.asarray((self.distances.values / self.limits).max(axis=1))

    @cached_property
    def is_outlier(self) -> Array:
        """Whether each row is beyond what chance allows among this many."""
        return np.asarray((self.distances.values > self.chance_limits).any(axis=1))

    @property
    def _grades(self) -> Array:
        """For each row: 2 beyond chance, 1 beyond a limit, or 0."""
        return np.where(self.is_outlier, 2, self.oddness > 1)

    @cached_property
    def oddest(self) -> Array:
        """The positions of the rows beyond either limit: the outliers first, and by oddness."""
        odd = np.flatnonzero(self.oddness > 1)
        return odd[np.lexsort((-self.oddness[odd], ~self.is_outlier[odd]))]

    @property
    def odd_rows(self) -> Table:
        """The distances of the rows beyond either of `limits`, the oddest first."""
        odd = np.flatnonzero(self.oddness > 1)
        return self._distances_at(odd[np.argsort(-self.oddness[odd], kind="stable")])

    @property
    def outliers(self) -> Table:
        """The distances of the rows beyond either of `chance_limits`, the oddest first."""
        return self._distances_at(self.oddest[self.is_outlier[self.oddest]])

    @property
    def odd_rows_note(self) -> str:
        """Says how many rows exceed `limits`, and how many would by chance."""
        count, length = len(self.oddest), len(self.oddness)
        expected = length * (1 - self.level**self._n_tests)
        return (
            f"{count:,} of {counted(length, 'row')} exceed{'s' * (count == 1)} a {self.level:.0%} "
            f"limit; chance alone would give about {expected:,.{int(expected < 1)}f}."
        )

    def explain(self, *rows: int | str) -> Shares:
        """Which columns make these rows as far out as they are.

        Give each by its name in the tables, such as an ID or "line 11", or by its position from 0.
        """
        return self.shares_at([self._position(row) for row in rows])

    @quiet
    def shares_at(self, positions: list[int]) -> Shares:
        """`explain`, by positions in the tables."""
        model = self.model
        standardized = self._standardized_at(rows := np.array(positions, int))
        scores = standardized @ model.components.T
        t2 = standardized * (scores * model._whitening * model._whitening @ model.components)
        q = np.square(standardized - scores * model.resolved @ model.components)
        ids = list(self.rows.row_names(rows))
        shares = (np.nan_to_num(part / part.sum(axis=1, keepdims=True)) for part in (t2, q))
        names, id_name = model._variable_names, self.rows.id_name
        return Shares(*(self._table(share, ids, names, id_name) for share in shares))

    @cached_property
    def associations(self) -> Associations:
        """Each label against each component: η² for groups, r for numbers, and their p-values."""
        return self._associations(self.model.n_components)

    def _associations(self, n_components: int) -> Associations:
        labels, is_projected = self._labels, self.all_rows.is_projected
        if is_projected is not None:
            labels = [label.take(~is_projected) for label in labels]
        scores = self.leading_scores(n_components) if labels else np.zeros((0, n_components))
        scores = scores * self.model.resolved[:n_components]  # the rest is only rounding
        return associate(labels, scores, self._weights * self.is_in_bulk, self.files)

    @cached_property
    def _labels(self) -> list[Label]:
        """Those of `all_rows`."""
        return [Label.read(*self.all_rows.label(name)) for name in self.all_rows.labels]

    @property
    def is_in_bulk(self) -> Array:
        """Which rows labels are tested on: all of them, but for a robust model's outliers."""
        if (is_set_aside := self.rows.is_set_aside) is not None:
            return ~is_set_aside
        return ~self.is_outlier if self.model.robust else np.ones(self.rows.shape[0], bool)

    def supplementary(self, *columns: Any) -> Table:
        """The correlations with the components of numbers that took no part in the fit.

        Each is the name of a label, or a value for each row. Rows that lack it are skipped.
        """
        names, found = [], []
        for column in columns:
            name, values = self.rows.label(column)
            if (numbers := as_floats(values)) is None:
                raise InputError(f"{name!r} is not numeric. For groups, use categories().")
            known = np.isfinite(numbers)
            found.append(correlations(numbers[known], self.scores[known], self._weights[known]))
            names.append(name)
        return self._table(np.array(found), names, self.model._component_names, "variable")

    def categories(self, label: Any) -> Categories:
        """Where the groups of a label lie. It is a label's name, or a value for each row."""
        name, values = self.rows.label(label)
        groups, members = grouped(values)
        *tables, eta2 = group_means(members, self.scores.values, self._weights)
        components = self.model._component_names
        first, second = (self._table(table, groups, components, name) for table in tables)
        return Categories(first, second, self._table(eta2[None], [name], components, "label"))

    def leading_scores(self, n_components: int) -> Array:
        scores = self.model._leading(n_components).transform(self.rows)
        return self.rows.matrix.fetch(scores)

    @cached_property
    def _distances(self) -> Array:
        """For each row: its squared distance to the mean, its Q and its T²."""
        matrix = self.rows.matrix
        try:
            return matrix.fetch(self.model._projection.distances(matrix, self.model._whitening))
        except NonFiniteError as error:
            remedy = advice("Use {missing='impute'} or {missing='drop'}.")
            raise self.rows.explain(error, remedy) from None

    def _standardized_at(self, positions: Array) -> Array:
        rows, order = np.unique(positions, return_inverse=True)
        matrix = Standardized(self.rows.take_rows(rows).matrix, self.model._columns)
        return np.asarray(matrix.explicit(slice(0, len(rows)))[order])

    def _limits_at(self, level: float) -> Limits:
        dtype = FLOAT64 if self._rows is None else self._rows.matrix.dtype
        return limits(self.model, level, self.fitted, dtype)

    @property
    def _n_tests(self) -> int:
        return int(np.isfinite(self.limits).sum())

    def _distances_at(self, rows: Array) -> Table:
        names, values = self.rows.row_names(rows), self._distances[rows, :0:-1]
        return self._table(values, names, ("T2", "Q"), self.rows.id_name)

    @property
    def _weights(self) -> Array:
        return np.ones(self.rows.shape[0]) if self.rows.weights is None else self.rows.weights

    @cached_property
    def _ids(self) -> Array:
        return self.rows.row_names()

    def _table(self, values: Array, index: Any, columns: Sequence[str], index_name: str) -> Table:
        return Table(values, index, columns, index_name, self.files)

    def _row_table(self, values: Array) -> Table:
        return self._table(values, self._ids, self.model._component_names, self.rows.id_name)

    def _variable_table(self, values: Array) -> Table:
        return replace(self.model._variable_table(values), files=self.files)

    def _position(self, row: int | str) -> int:
        names = self._ids
        if isinstance(row, str):
            found = np.flatnonzero(names.astype(str) == row)
        elif row >= 0 and self.rows.ids is None and names.dtype != object:
            found = np.flatnonzero(names == row)  # its position before any row was left out
        else:
            found = np.array([row])
        if not len(found) or not -len(names) <= found[0] < len(names):
            raise InputError(
                f"There is no row {row!r} among those analysed, which are {listing(names)}."
            )
        return int(found[0]) % len(names)


@spelling_out(AnalysisOptions)
def analyze(model: Model, data: Any = None, **options: Unpack[AnalysisOptions]) -> Analysis:
    """Work out correlations, contributions, cos², odd rows and more.

    Parameters
    ----------
    data
        Anything that `Model.transform` takes. Without it, only the variables' tables are there.
    **options
    """
    return Analysis(model, data, **options)
