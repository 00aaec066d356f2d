"""Steps in their order, run on only the columns that the result needs.

Steps never add a column, so each is known by its position among the raw ones.
"""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from prinax._util.arrays import Array, quiet
from prinax.errors import InputError
from prinax.prep.cells import Cells
from prinax.prep.step import RefusalError, RowStep, Selection, Step, steps_text


class Stage(NamedTuple):
    """A step, the raw columns that it is given, and which of those go on. None is all."""

    step: Step
    columns: Array
    passed: Array | None


@dataclass(frozen=True, eq=False)
class Program:
    """What to do to the raw `columns` of a block."""

    columns: Array
    stages: tuple[Stage, ...]
    origin: Array | None
    n_outputs: int

    @quiet
    def run(self, cells: Cells, measures: list[Array]) -> Cells:
        """`measures` has those of the row steps, if they are known. Otherwise it receives them."""
        known = iter(measures.copy())
        for step, columns, passed in self.stages:
            try:
                if not isinstance(step, RowStep):
                    cells = _passing(step.apply(cells), passed)
                    continue
                if (measured := next(known, None)) is None:
                    measures.append(measured := step.measure(cells))
                cells = step.adjust(_passing(cells, passed), measured)
            except RefusalError as refusal:
                refusal.column = None if refusal.column is None else int(columns[refusal.column])
                raise
        if self.origin is None:
            return cells
        return cells.mapped(lambda x, origin: np.subtract(x, origin, out=x), self.origin)


def _passing(cells: Cells, columns: Array | None) -> Cells:
    return cells if columns is None else cells.take(columns)


@dataclass(frozen=True, eq=False)
class Chain:
    """Steps that have learned what they need, for rows of `n_inputs` columns."""

    n_inputs: int
    steps: tuple[Step, ...] = ()
    #: What the steps make of a row of zeros, if it is subtracted last to keep sparse rows sparse.
    #: Centring takes it out of the result, and a model adds it to its mean.
    origin: Array | None = None

    @classmethod
    def of(cls, n_inputs: int, steps: tuple[Step, ...]) -> Chain:
        return reduce(cls.then, steps, cls(n_inputs))

    @property
    def text(self) -> str:
        return steps_text(self.steps)

    @property
    def kept(self) -> Array:
        """The raw columns that come out."""
        return self._columns[-1]

    @cached_property
    def _columns(self) -> list[Array]:
        """The raw columns that reach each step, and the end."""
        columns = [np.arange(self.n_inputs)]
        for step in self.steps:
            is_choice = isinstance(step, Selection)
            columns.append(columns[-1][step.learned["kept"]] if is_choice else columns[-1])
        return columns

    def then(self, step: Step) -> Chain:
        if step.reach() > len(self.kept):
            raise InputError(
                f"The step {step.text} needs at least {step.reach()} columns, and there are "
                f"{len(self.kept):,}. Use a shorter window."
            )
        return replace(self, steps=(*self.steps, step))

    @cached_property
    def for_rows(self) -> Program:
        """The program for whole rows."""
        return self.program(slice(None), are_measured=False)

    def program(self, wanted: slice, are_measured: bool) -> Program:
        """The program for some of the resulting columns, found from the last step backwards."""
        needed, stages = self.kept[wanted], []
        for whole, reaching in zip(self.steps[::-1], self._columns[-2::-1], strict=True):
            for step in () if isinstance(whole, Selection) else whole.parts[::-1]:
                positions = np.searchsorted(reaching, needed)
                if isinstance(step, RowStep) and not are_measured:
                    positions = np.arange(len(reaching))
                elif reach := step.reach():
                    ends = max(positions[0] - reach, 0), positions[-1] + reach + 1
                    positions = np.arange(len(reaching))[slice(*ends)]
                given = reaching[positions]
                passed = None if len(given) == len(needed) else np.searchsorted(given, needed)
                stages.append(Stage(step.on_columns(positions), given, passed))
                needed = given
        origin = None if self.origin is None else self.origin[wanted]
        return Program(needed, tuple(stages[::-1]), origin, len(self.kept[wanted]))


def count_before_missing(steps: tuple[Step, ...]) -> int:
    """How many steps run before rows or columns are dropped for their missing cells."""
    return max((at + 1 for at, step in enumerate(steps) if step.takes_missing), default=0)
