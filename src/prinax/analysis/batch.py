"""Whether a batch of new rows fits a model, and if not, which rows and columns are the cause."""

from dataclasses import replace
from functools import cached_property
from os import PathLike
from typing import Any, Unpack

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array, spans
from prinax._util.words import aligned, counted, listing, printable
from prinax.analysis.limits import CHANCE, limits
from prinax.analysis.tables import Analysis, AnalysisOptions, require_model
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.matrix.dense import DenseMatrix
from prinax.messages import advice
from prinax.model.model import Model
from prinax.options import spelling_out
from prinax.standardize.standardized import Standardized

VERDICTS = ("ordinary", "unusual", "outlier")
#: The chance that a test of the batch as a whole raises a false alarm.
_DRIFT_CHANCE = CHANCE / 10
#: The limits are approximations, so they are trusted no more than a quantile of this many rows.
_MOST_TRUSTED_ROWS = 500
_MOST_CAUSES, _LEAST_SHARE = 3, 0.05
_SHOWN_ROWS = 20
#: What counts as one deviation of a constant column: a share of its value, or this much at zero.
_CONSTANT_SHARE, _CONSTANT_ZERO = 1e-4, 1e-6


class Check:
    """The verdict on a batch, and on each of its rows. `prinax.check` makes one."""

    def __init__(self, analysis: Analysis) -> None:
        model = analysis.model
        if np.isinf(analysis.limits).all():
            raise InputError(
                f"The model has {counted(model.n_components, 'component')} from "
                f"{counted(model.n_samples, 'row')}, which leaves nothing to judge the noise by. "
                + advice("Fit it with a smaller {n_components}.")
            )
        self.analysis = analysis

    @property
    def fits(self) -> bool:
        """Whether no row is an outlier, and no more exceed a limit than chance allows."""
        return not self.reasons

    def __bool__(self) -> bool:
        return self.fits

    @cached_property
    def reasons(self) -> list[str]:
        """Why the batch does not fit, in sentences."""
        analysis, length = self.analysis, len(self.verdicts)
        reasons = []
        if count := len(analysis.outliers):
            verb = "is" if count == 1 else "are"
            reasons.append(f"{count:,} of {counted(length, 'row')} {verb} beyond chance.")
        counts = (analysis.distances.values > analysis.limits).sum(axis=0)
        for name, count in zip(("T²", "Q"), counts.tolist(), strict=True):
            if _chance_of_so_many(count, length, analysis) < _DRIFT_CHANCE:
                reasons.append(
                    f"{count / length:.0%} of the rows exceed the {analysis.level:.0%} limit "
                    f"of {name}, where about {1 - analysis.level:.0%} should."
                )
        return reasons

    @cached_property
    def verdicts(self) -> Array:
        """For each row: "outlier" beyond chance, "unusual" beyond a limit, or "ordinary"."""
        return np.asarray(np.array(VERDICTS, object)[self.analysis._grades])

    @cached_property
    def causes(self) -> list[dict[str, float]]:
        """For each row that is not ordinary, the columns most responsible, with their shares."""
        found: list[dict[str, float]] = [{} for _ in self.verdicts]
        rows = np.flatnonzero(self.verdicts != "ordinary")
        for row, causes in zip(rows.tolist(), self.causes_at(rows), strict=True):
            found[row] = causes
        return found

    def causes_at(self, rows: Array) -> list[dict[str, float]]:
        """`causes`, for these positions only. They are of T² or Q, whichever is farther out."""
        names, found = self.analysis.model._variable_names, []
        for span in spans(0, len(rows), tuning.BATCH_ENTRIES // len(names) + 1):
            found += _largest(self._blame_at(rows[span]), names)
        return found

    def _blame_at(self, rows: Array) -> Array:
        """Every column's share of each of these rows' T² or Q."""
        t2, q = self.analysis.shares_at(rows.tolist())
        raising = t2.values.clip(min=0)  # other columns lower T², and share no blame
        raising /= np.maximum(raising.sum(axis=1, keepdims=True), 1)
        return np.where(self.is_by_q[rows, None], q.values, raising)

    @cached_property
    def is_by_q(self) -> Array:
        """Whether each row exceeds its limit for Q by more than that for T²."""
        analysis = self.analysis
        own = np.where(analysis.is_outlier[:, None], analysis.chance_limits, analysis.limits)
        return np.asarray((analysis.distances.values / own).argmax(axis=1) == 1)

    @cached_property
    def shifted_columns(self) -> dict[str, float]:
        """If the batch's mean has moved beyond chance, the columns most responsible.

        That alone is no misfit: a batch of one kind of sample may lie well within the model.
        """
        analysis, model, length = self.analysis, self.analysis.model, len(self.verdicts)
        if length < 2 or analysis.fitted or not model.centered:
            return {}
        # The mean of the batch lies to the model as one new row does, only nearer.
        Z, n = Standardized(analysis.rows.matrix, model._columns), model._effective_rows
        mean = Z.transposed_times(np.full((length, 1), 1 / length))[:, 0]
        scores = model.components @ mean * model.resolved
        residual = mean - scores @ model.components
        squares = [np.square(scores * model._whitening).sum(), residual @ residual]
        most = limits(model, 1 - _DRIFT_CHANCE, False, analysis.rows.matrix.dtype)
        if np.all(np.multiply(squares, (1 + 1 / n) / (1 / length + 1 / n)) <= most):
            return {}
        spreads = model._columns.spread / model.scale
        shifts = np.square(mean / np.where(spreads > 0, spreads, spreads.max()))
        return _largest(shifts[None] / shifts.sum(), model._variable_names)[0]

    def save(self, path: str | PathLike[str]) -> None:
        """Write each row's verdict, causes, T², Q and limits to a .csv, .tsv or .parquet file."""
        from prinax.io.writer import write_table

        table = self._as_dataset()
        write_table(path, table, table.names or ())

    def _as_dataset(self) -> Dataset:
        analysis, rows = self.analysis, self.analysis.rows
        bounds = np.broadcast_to([*analysis.limits, *analysis.chance_limits], (rows.shape[0], 4))
        values = np.hstack([analysis.distances.values, bounds])
        names = ("T2", "Q", "T2_limit", "Q_limit", "T2_chance_limit", "Q_chance_limit")
        causes = np.array([*map(_listed, self.causes)], object)
        words = {"verdict": self.verdicts, "columns": causes}
        labels = {name + "_" * (name in words): values for name, values in rows.labels.items()}
        table = Dataset(DenseMatrix(values), names, rows.row_names(), rows.id_name, labels | words)
        return replace(table, place=rows.place, files=analysis.files)

    def __repr__(self) -> str:
        analysis, length = self.analysis, len(self.verdicts)
        lines = [f"The batch {'fits' if self.fits else 'does not fit'} the model.", *self.reasons]
        if self.fits:
            lines.append(f"Of {counted(length, 'row')}, none is beyond chance.")
        lines.append(analysis.odd_rows_note)
        if self.shifted_columns:
            lines.append(f"The batch's mean has moved, most in {listing([*self.shifted_columns])}.")
        return "\n".join(map(printable, [*lines, "", *self._table()]))

    def _table(self) -> list[str]:
        """Every row of a small batch, or the oddest of a large one, under the limits."""
        analysis = self.analysis
        shown = np.arange(len(self.verdicts))
        if len(shown) > _SHOWN_ROWS:
            shown = analysis.oddest[:_SHOWN_ROWS]
        cells = [[analysis.rows.id_name, "T²", "Q", "verdict"]]
        cells.append([f"({analysis.level:.0%} limit)", *map(_number, analysis.limits), ""])
        cells.append(["(chance limit)", *map(_number, analysis.chance_limits), ""])
        causes = ["columns most responsible", "", ""]
        names, values = analysis.rows.row_names(shown), analysis.distances.values[shown]
        for name, pair, verdict, found in zip(
            names, values, self.verdicts[shown], self.causes_at(shown), strict=True
        ):
            cells.append([printable(str(name)), *map(_number, pair), verdict])
            causes.append(_listed(found) * (verdict != "ordinary"))
        lines = [f"{a}  {b}".rstrip() for a, b in zip(aligned(cells), causes, strict=True)]
        unshown = len(analysis.oddest) - np.count_nonzero(self.verdicts[shown] != "ordinary")
        return lines + [f"({unshown:,} more exceed a limit)"] * bool(unshown)


def _chance_of_so_many(count: int, length: int, analysis: Analysis) -> float:
    """The chance that at least `count` clean rows exceed one limit, which is itself uncertain."""
    from scipy.special import betaln, gammaln

    n, rate = min(analysis.model._effective_rows, _MOST_TRUSTED_ROWS), 1 - analysis.level
    if count <= rate * length:
        return 1.0
    a, b, counts = n * rate, n * (1 - rate), np.arange(count, length + 1)
    ways = gammaln(length + 1) - gammaln(counts + 1) - gammaln(length - counts + 1)
    return float(np.exp(ways + betaln(counts + a, length - counts + b) - betaln(a, b)).sum())


def _largest(shares: Array, names: tuple[str, ...]) -> list[dict[str, float]]:
    """For each row: the largest share, and the next few that matter, by their columns' names."""
    count = min(_MOST_CAUSES, len(names))
    columns = np.argpartition(-shares, count - 1, axis=1)[:, :count]
    order = np.argsort(-np.take_along_axis(shares, columns, 1), axis=1, kind="stable")
    columns = np.take_along_axis(columns, order, 1)
    pairs = zip(columns.tolist(), np.take_along_axis(shares, columns, 1).tolist(), strict=True)
    return [
        {names[c]: s for c, s in zip(row, parts, strict=True) if s >= _LEAST_SHARE or c == row[0]}
        for row, parts in pairs
    ]


def _listed(causes: dict[str, float]) -> str:
    return ", ".join(f"{name} ({share:.0%})" for name, share in causes.items())


def _number(value: float) -> str:
    return f"{value:.4g}" if np.isfinite(value) else "none"


@spelling_out(AnalysisOptions)
def check(model: Model, data: Any, **options: Unpack[AnalysisOptions]) -> Check:
    """Judge whether a batch of new rows fits a model.

    About one clean Gaussian batch in a hundred fails, whatever its size.

    Parameters
    ----------
    data
        Anything that `Model.transform` takes.
    **options
    """
    require_model(model)
    if model.levels:
        raise InputError(
            "A model of categories cannot judge a batch: the limits hold for measurements, and a "
            + advice("rare level alone would exceed them. Fit without {categorical} to check.")
        )
    options.setdefault("keep_totals", False)  # a total would fail any batch
    return Check(Analysis(_guarding_constants(model), data, **options))


def _guarding_constants(model: Model) -> Model:
    """Scaling leaves a constant column in its own units, in which a change could look small."""
    columns = model._columns
    if not model.scaled or columns.spread.all():
        return model
    units = np.where(columns.mean, _CONSTANT_SHARE * np.abs(columns.mean), _CONSTANT_ZERO)
    scale = np.where(columns.spread, columns.scale, units)
    return replace(model, _columns=replace(columns, scale=scale))
