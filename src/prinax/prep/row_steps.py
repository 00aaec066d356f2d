"""The steps that work along each row."""

import numpy as np

from prinax._util.arrays import Array
from prinax.errors import InputError
from prinax.matrix.block import Block
from prinax.prep.cell_steps import Logarithm
from prinax.prep.cells import Cells, DenseCells, cells_of
from prinax.prep.step import FittedRows, Learned, RowStep, Step


class Total(RowStep):
    usage, requirement = "[:T]", "T is a sum above 0"

    @property
    def learns(self) -> bool:
        return not self.arguments

    @property
    def total(self) -> float:
        return self.arguments[0] if self.arguments else float(self.learned["total"])

    def learn(self, rows: FittedRows) -> Learned:
        sums = np.concatenate(rows.collect(lambda _span, block: cells_of(block).row_sums()))
        # Rows that the step refuses are named when it runs.
        weights = rows.weights * (sums > 0)
        return {"total": np.array(_weighted_median(sums, weights) if weights.any() else 1.0)}

    def shapes(self, n_features: int) -> dict[str, tuple[int, ...]]:
        return {"total": ()} if self.learns else {}

    def measure(self, cells: Cells) -> Array:
        sums = cells.row_sums()
        if not (sums > 0).all():
            self.refuse_missing(cells)
            self.refuse_row(sums <= 0, "is empty, or its sum is not above 0")
        return sums / self.total

    def describe(self) -> str:
        which = ", the fitted rows' median" if self.learns else ""
        return f"Each row was scaled to a sum of {self.total:,.10g}{which}."


def _weighted_median(values: Array, weights: Array) -> float:
    """The median if weights count as repeats."""
    order = np.argsort(values)
    below = np.cumsum(weights[order])
    halves = below[-1] / 2 * np.array([1 - 1e-12, 1 + 1e-12])
    return float(values[order[np.searchsorted(below, halves)]].mean())


class MedianRatio(RowStep):
    """DESeq2's size factors (Anders and Huber 2010)."""

    by_column = ("used", "mean_log")

    def learn(self, rows: FittedRows) -> Learned:
        def log_sums(span: slice, block: Block) -> Array:
            weights, sums = rows.weights[span], np.zeros(block.shape[1])
            if weights.any():
                block = block if weights.all() else block.take(np.flatnonzero(weights), None)
                is_positive = block.column_range()[0] > 0
                cells = cells_of(block).take(np.flatnonzero(is_positive)).filled()
                sums[is_positive] = weights[weights > 0] @ np.log(cells.values)
                sums[~is_positive] = np.nan
            return sums

        means = np.sum(rows.collect(log_sums), axis=0) / rows.weights.sum()
        if not (used := np.isfinite(means)).any():
            raise InputError(
                "The step median-ratio needs a column that is above 0 in every row, and there is "
                "none. Use the step total instead, or leave out any empty rows."
            )
        return {"used": used, "mean_log": np.where(used, means, 0)}

    def measure(self, cells: Cells) -> Array:
        used = np.flatnonzero(self.learned["used"])
        values = cells.take(used).filled().values
        is_positive = values > 0
        if not (counts := is_positive.sum(axis=1)).all():
            self.refuse_row(counts == 0, "has no value above 0 in the columns that set its size")
        ratios = np.where(is_positive, np.log(values) - self.learned["mean_log"][used], np.inf)
        ratios.sort(axis=1)
        middles = np.take_along_axis(ratios, np.column_stack([counts - 1, counts]) // 2, axis=1)
        return np.asarray(np.exp(middles.mean(axis=1)))

    def describe(self) -> str:
        return (
            "Each row was divided by its median ratio to the geometric means of the "
            f"{self.learned['used'].sum():,} columns that had no zero, as in DESeq2."
        )


class UnitLength(RowStep):
    def measure(self, cells: Cells) -> Array:
        lengths = _lengths(cells)
        if not (lengths > 0).all():
            self.refuse_missing(cells)
            self.refuse_row(lengths == 0, "is all zeros, and so has no direction")
        return lengths

    def describe(self) -> str:
        return "Each row was scaled to length 1."


def _lengths(cells: Cells) -> Array:
    squares = cells.row_squares()
    if ((squares > 1e-280) & (squares < 1e280)).all():
        return np.sqrt(squares)
    return np.asarray(np.hypot.reduce(np.abs(cells.filled().values), axis=1))


class StandardNormalVariate(RowStep):
    def measure(self, cells: Cells) -> Array:
        values = cells.filled().values
        # About a row's first cell, a flat row has exactly no deviation.
        deviations = values - values[:, :1]
        offsets = deviations.mean(axis=1, keepdims=True)
        deviations -= offsets
        lengths = _lengths(DenseCells(deviations, True))
        if not (lengths > 0).all():
            self.refuse_missing(cells)
            self.refuse_row(lengths == 0, "has the same value in every column")
        return np.column_stack([values[:, :1] + offsets, lengths / (values.shape[1] - 1) ** 0.5])

    def adjust(self, cells: Cells, measures: Array) -> Cells:
        return _less(cells, measures[:, 0]).divided(measures[:, 1])

    def describe(self) -> str:
        return "Each row was brought to mean 0 and standard deviation 1 (standard normal variate)."


def _less(cells: Cells, by_row: Array) -> DenseCells:
    filled = cells.filled()
    filled.values -= by_row[:, None]
    return filled


class CentredLogRatio(Logarithm):
    @property
    def parts(self) -> tuple[Step, ...]:
        return self, _Centred(self.text)

    def describe(self) -> str:
        return f"Each value x became {self.formula}, less its row's mean (centred log-ratio)."


class _Centred(RowStep):
    def measure(self, cells: Cells) -> Array:
        means: Array = cells.filled().values.mean(axis=1)
        if np.isnan(means).any():
            self.refuse_missing(cells)
        return means

    def adjust(self, cells: Cells, measures: Array) -> Cells:
        return _less(cells, measures)


class SavitzkyGolay(Step):
    usage = ":W:O[:D]"
    requirement = "the window W, the order O and the derivative D are whole, with W > O >= D >= 0"

    @property
    def settings(self) -> tuple[int, int, int]:
        window, order, derivative, *_ = map(int, (*self.arguments, 0))
        return window, order, derivative

    @property
    def is_valid(self) -> bool:
        window, order, derivative = self.settings
        return window > order >= derivative >= 0 and not any(n % 1 for n in self.arguments)

    def reach(self) -> int:
        return self.settings[0]

    def apply(self, cells: Cells) -> Cells:
        from scipy.signal import savgol_filter

        self.refuse_missing(cells)
        filled = cells.filled()
        if not len(filled.values):
            return filled
        # About its first cell a flat row stays exactly flat, with no rounding for `snv` to enlarge.
        first = filled.values[:, 0].copy()
        filtered = savgol_filter(_less(filled, first).values, *self.settings, axis=1)
        if not self.settings[2]:
            filtered += first[:, None]
        return DenseCells(filtered, True)

    def describe(self) -> str:
        window, order, derivative = self.settings
        done = f"replaced by its derivative of order {derivative}" if derivative else "smoothed"
        return (
            f"Each row was {done}, by a Savitzky-Golay filter with a window of {window} columns "
            f"and a polynomial of degree {order}."
        )
