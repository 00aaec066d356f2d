"""What a step of preparation is: the kinds of step, and what each may ask of the fitted rows."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, NoReturn, Protocol, Self

import numpy as np

from prinax._util.arrays import Array
from prinax.matrix.base import BlockFunction
from prinax.messages import advice
from prinax.prep.cells import Cells, Test

Learned = dict[str, Array]


class FittedRows(Protocol):
    """The rows that a step learns from, as the steps before it leave them."""

    @property
    def weights(self) -> Array: ...

    @property
    def columns(self) -> Array:
        """The raw columns that have come this far."""

    @property
    def mean_and_deviation(self) -> tuple[Array, Array]:
        """Of the cells that each column has, with ddof 1."""

    def collect[T](self, function: BlockFunction[T]) -> list[T]:
        """One pass."""

    def column_name(self, column: int) -> str: ...


class RefusalError(Exception):
    """A step cannot take a cell, or a whole row. The caller knows their names."""

    def __init__(self, problem: str, row: int, column: int | None, remedy: str) -> None:
        self.problem, self.row, self.column, self.remedy = problem, row, column, remedy


@dataclass(frozen=True, eq=False)
class Step:
    """One step, as it was typed, with what it has learned."""

    text: str
    arguments: tuple[float, ...] = ()
    learned: Learned = field(default_factory=dict)

    #: What follows the name, and what that must be.
    usage: ClassVar[str] = ""
    requirement: ClassVar[str] = ""
    #: The arrays that it learns, each with a number for each column.
    by_column: ClassVar[tuple[str, ...]] = ()
    #: Whether it is meant for missing cells, which are then left in until it has run.
    takes_missing: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return self.text.partition(":")[0]

    @property
    def is_valid(self) -> bool:
        """Whether the arguments meet the `requirement`."""
        return all(argument > 0 for argument in self.arguments)

    @property
    def learns(self) -> bool:
        return bool(self.by_column)

    @property
    def parts(self) -> tuple[Step, ...]:
        """The steps that do its work."""
        return (self,)

    def argument(self, default: float) -> float:
        return self.arguments[0] if self.arguments else default

    def learn(self, rows: FittedRows) -> Learned:
        return {}

    def shapes(self, n_features: int) -> dict[str, tuple[int, ...]]:
        """The shape of each array that it learns from rows of this width."""
        return dict.fromkeys(self.by_column, (n_features,))

    def on_columns(self, positions: Array) -> Self:
        """The step for some of its columns."""
        chosen = {name: self.learned[name][positions] for name in self.by_column}
        return replace(self, learned=self.learned | chosen)

    def reach(self) -> int:
        """How many columns on each side of a cell have a say in it."""
        return 0

    def apply(self, cells: Cells) -> Cells:
        return cells

    def describe(self) -> str:
        """What it did, as a sentence."""
        raise NotImplementedError

    def refuse_cell(self, cells: Cells, test: Test, remedy: str) -> None:
        if cell := cells.first(test):
            found = "a missing value" if np.isnan(cell.value) else f"the value {cell.value:g}"
            problem = f"The step {self.text} cannot take {found} at"
            raise RefusalError(problem, cell.row, cell.column, remedy)

    def refuse_missing(self, cells: Cells) -> None:
        remedy = "It needs whole rows: put the step half-min before it, or "
        self.refuse_cell(cells, np.isnan, remedy + advice("use {missing='drop'}."))

    def refuse_row(self, is_bad: Array, reason: str) -> NoReturn:
        remedy = f"That row {reason}. " + advice("Leave it out with {exclude_rows}.")
        raise RefusalError(f"The step {self.text} cannot take", int(is_bad.argmax()), None, remedy)


def steps_text(steps: tuple[Step, ...]) -> str:
    return ",".join(step.text for step in steps)


class RowStep(Step):
    """A step that measures each whole row. With those numbers, it can work on any columns."""

    def measure(self, cells: Cells) -> Array:
        """A number, or a row of numbers, for each row."""
        raise NotImplementedError

    def adjust(self, cells: Cells, measures: Array) -> Cells:
        return cells.divided(measures)


class Selection(Step):
    """A step that learns which columns are `kept`."""

    by_column = ("kept",)

    def _kept(self) -> str:
        kept = self.learned["kept"]
        return f"Of {len(kept):,} columns, the {kept.sum():,}"
