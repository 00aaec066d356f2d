"""What is charted: a model with its rows, and what several charts need to know of them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from prinax._util.arrays import Array
from prinax._util.words import counted, printable
from prinax.analysis.labels import as_days, as_floats
from prinax.analysis.tables import Analysis
from prinax.charts.plane import Axis, new_axis
from prinax.errors import InputError
from prinax.fitting import fit
from prinax.io.dataset import Dataset
from prinax.messages import bad_option
from prinax.methods.rules import Choices, compare_rules
from prinax.model.model import Model

_RULES_WORK = 3e10  # multiply-adds that comparing the rules for k may take


class Times(NamedTuple):
    values: Array
    title: str
    names: Array


class Subject:
    def __init__(self, model: Model | Analysis, data: Any = None) -> None:
        self.analysis = model if isinstance(model, Analysis) else Analysis(model, data)
        self.model, self.files = self.analysis.model, self.analysis.files

    @cached_property
    def whole(self) -> Model | None:
        """The model with every component, if these are the fitted rows and that is quick."""
        model = self.model
        if not self.analysis.fitted:
            return None
        rows = self.analysis.rows
        side = min(rows.shape)
        if side * side * (max(rows.shape) + 30 * side) > _RULES_WORK:
            return None
        if model.n_components >= min(side, model.n_features - model._preparation.n_redundant):
            return model
        whole = fit(rows, center=model.centered, scale=model.scaled, ddof=model.ddof)
        has_column_weights = not np.allclose(whole.scale, model.scale, rtol=1e-4, atol=0)
        return None if has_column_weights else whole

    @cached_property
    def choices(self) -> Choices | None:
        return compare_rules(self.whole, self.analysis.rows) if self.whole else None

    @cached_property
    def judged(self) -> Analysis:
        """The analysis that says which rows are odd.

        With every component kept no row has a residual, so there it has fewer.
        """
        given, model = self.analysis, self.model
        if not self.has_every_component:
            return given
        fewer = model._leading(min(max(self._needed[0], 2), model.n_components - 1))
        return Analysis(fewer, given.all_rows, level=given.level, fitted=given.fitted)

    @property
    def has_every_component(self) -> bool:
        model = self.model
        width = model.n_features - model._preparation.n_redundant
        return model.n_components >= max(min(model.n_samples - model.centered, width), 3)

    @property
    def why_fewer(self) -> str:
        """Says why `judged` has fewer components than the model."""
        (needed, basis), used = self._needed, self.judged.model.n_components
        return (
            f"The model has all {self.model.n_components:,}. Rows are judged by {used:,}; "
            f"{basis} asks for {needed:,}."
        )

    @cached_property
    def times(self) -> Times | None:
        """The fitted rows' times, if their IDs are dates or the coordinates of a time."""
        rows = self.analysis._rows
        return None if rows is None else times_of(rows)

    def axis(self, component: int) -> Axis:
        name, share = f"PC{component + 1}", self.model.explained_variance_ratio[component]
        title, deviation = f"{name} ({share:.1%} of the variance)", self.model.standard_deviations
        return new_axis(name, title, deviation[component]) | {"column": component}

    @cached_property
    def deviations(self) -> Array:
        """Each variable's standard deviation, in the units in which it entered the PCA."""
        model = self.model
        to_sample = (model.total_weight / (model.total_weight - model.ddof)) ** 0.5
        return np.asarray(model._columns.spread / model.scale * to_sample)

    @property
    def _needed(self) -> tuple[int, str]:
        if self.choices is None:
            return self.model.truncate(0.9).n_components, "a share of 90%"
        return self.choices["parallel"] or 0, "parallel analysis"


def times_of(rows: Dataset) -> Times | None:
    """As years, or as days where they span few years."""
    if rows.ids is None:
        return None
    ids = np.asarray(rows.ids)
    if (days := as_days(ids)) is None or not _are_distinct(days):
        if "time" not in rows.id_name.lower():
            return None
        if (numbers := as_floats(ids)) is not None and _are_distinct(numbers):
            return Times(numbers, printable(rows.id_name), ids)
        return Times(np.arange(1.0, len(ids) + 1), "Time step", ids)  # as in a 360-day calendar
    if np.ptp(days) > 1000:
        return Times(1970 + days / 365.2425, "Year", ids)
    return Times(days - days.min(), f"Days since {printable(str(ids[days.argmin()]))}", ids)


def _are_distinct(times: Array) -> bool:
    return bool(np.isfinite(times).all() and len(np.unique(times)) == len(times))


def positions(numbers: Sequence[int], n_components: int, counts: tuple[int, ...]) -> list[int]:
    """Turn components' numbers, which start at 1 as in their names, into positions from 0.

    The chart takes as many as one of `counts`.
    """
    given = tuple(numbers) if np.iterable(numbers) else (numbers,)
    if not all(isinstance(n, int | np.integer) and 1 <= n <= n_components for n in given):
        problem = f"cannot be drawn: the components run from 1 to {n_components}."
        if given == (1, 2):  # the default, which the user may never have typed
            raise InputError("This chart needs two components, and the model has one.")
        raise bad_option("components", given, problem)
    if len(given) not in counts or len(set(given)) < len(given):
        wanted = counted(max(counts), "different component")
        raise bad_option("components", given, f"does not suit this chart, which takes {wanted}.")
    return [int(number) - 1 for number in given]
