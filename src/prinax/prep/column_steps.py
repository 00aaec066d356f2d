"""The steps that learn something about each column."""

import numpy as np

from prinax._util.arrays import FLOAT64, Array
from prinax._util.words import listing
from prinax.errors import InputError
from prinax.matrix.block import Block
from prinax.prep.cells import Cells
from prinax.prep.step import FittedRows, Learned, RowStep, Selection, Step


class Present(Selection):
    usage, requirement, takes_missing = ":F", "F is a share above 0 and up to 1, such as 0.8", True

    @property
    def is_valid(self) -> bool:
        return 0 < self.arguments[0] <= 1

    def learn(self, rows: FittedRows) -> Learned:
        def missing(span: slice, block: Block) -> Array:
            at, columns, _values = block.non_finite()
            return np.bincount(columns, rows.weights[span][at], block.shape[1])

        shares = 1 - np.sum(rows.collect(missing), axis=0) / rows.weights.sum()
        if not (kept := shares >= self.arguments[0] - 1e-12).any():
            raise InputError(
                f"The step {self.text} keeps no column: the fullest has {shares.max():.0%} of its "
                "cells. Ask for a smaller share."
            )
        return {"kept": kept}

    def describe(self) -> str:
        return (
            f"{self._kept()} with at least {100 * self.arguments[0]:g}% of their cells were kept."
        )


class Top(Selection):
    usage, requirement = ":N", "N is a count of columns, from 1"

    @property
    def is_valid(self) -> bool:
        return self.arguments[0] >= 1 and self.arguments[0] % 1 == 0

    def learn(self, rows: FittedRows) -> Learned:
        deviations = rows.mean_and_deviation[1]
        # Columns that tie within rounding go to the first, whatever order the sums were made in.
        fractions, exponents = np.frexp(deviations)
        order = np.argsort(-np.ldexp(fractions.round(11), exponents), kind="stable")
        kept = np.zeros(len(order), bool)
        kept[order[: int(self.arguments[0])]] = True
        return {"kept": kept}

    def describe(self) -> str:
        return f"{self._kept()} of greatest variance were kept."


class Mask(Selection):
    """The columns that `add_pca` was told to use. It cannot be typed."""

    def learn(self, rows: FittedRows) -> Learned:
        return {"kept": self.learned["kept"][rows.columns]}

    def describe(self) -> str:
        return f"{self._kept()} that were chosen were kept."


def with_mask(steps: tuple[Step, ...], mask: Array) -> tuple[Step, ...]:
    """The steps with a choice of raw columns, just after the last one that needs whole rows."""
    needs_all = (
        at + 1 for at, step in enumerate(steps) if isinstance(step, RowStep) or step.reach()
    )
    at = max(needs_all, default=0)
    return (*steps[:at], Mask("mask", learned={"kept": mask}), *steps[at:])


class HalfMinimum(Step):
    by_column, takes_missing = ("fill",), True

    def learn(self, rows: FittedRows) -> Learned:
        def least(span: slice, block: Block) -> Array:
            values = block.dense()[rows.weights[span] > 0].astype(FLOAT64, copy=False)
            return np.asarray(np.fmin.reduce(values, initial=np.nan))

        fill = np.fmin.reduce(rows.collect(least)) / 2
        if len(empty := np.flatnonzero(np.isnan(fill))):
            raise InputError(
                f"The step half-min has no value to go by in {listing(empty, rows.column_name)}. "
                "Put a step such as present:0.5 before it."
            )
        return {"fill": fill}

    def apply(self, cells: Cells) -> Cells:
        def filled(values: Array, fill: Array) -> Array:
            np.copyto(values, fill, where=np.isnan(values))
            return values

        return cells.mapped(filled, self.learned["fill"])

    def describe(self) -> str:
        return "Each missing cell was filled with half of its column's least value."


class Pareto(Step):
    by_column = ("divisor",)

    def learn(self, rows: FittedRows) -> Learned:
        deviations = rows.mean_and_deviation[1]
        return {"divisor": np.sqrt(np.where(deviations > 0, deviations, 1))}

    def apply(self, cells: Cells) -> Cells:
        return cells.mapped(lambda x, by: np.divide(x, by, out=x), self.learned["divisor"])

    def describe(self) -> str:
        return "Each column was divided by the root of its standard deviation (Pareto scaling)."


class ZScore(Step):
    usage, requirement, by_column = "[:M]", "M is a bound above 0", ("mean", "divisor")

    def learn(self, rows: FittedRows) -> Learned:
        means, deviations = rows.mean_and_deviation
        return {"mean": means, "divisor": np.where(deviations > 0, deviations, 1)}

    def apply(self, cells: Cells) -> Cells:
        def standardized(values: Array, means: Array, divisors: Array) -> Array:
            values -= means
            values /= divisors
            return values.clip(-bound, bound, out=values) if self.arguments else values

        bound = self.argument(np.inf)
        return cells.mapped(standardized, self.learned["mean"], self.learned["divisor"])

    def describe(self) -> str:
        clipped = f", and clipped at ±{self.argument(0):g}" * bool(self.arguments)
        return f"Each column was brought to mean 0 and standard deviation 1{clipped}."
