"""The steps that change each cell by itself."""

import numpy as np

from prinax._util.arrays import Array
from prinax.prep.cells import Cells
from prinax.prep.step import Step

_FOR_NEGATIVES = "The step asinh takes any value."


class Logarithm(Step):
    usage, requirement = "[:C]", "C is a number to add first, from 0 up"

    @property
    def is_valid(self) -> bool:
        return self.argument(0) >= 0

    @property
    def function(self) -> np.ufunc:
        return {"log2": np.log2, "log10": np.log10}.get(self.name, np.log)

    @property
    def formula(self) -> str:
        return f"{self.function.__name__}(x{f' + {self.argument(0):g}' * (self.argument(0) > 0)})"

    def apply(self, cells: Cells) -> Cells:
        added = self.argument(0)
        if cell := cells.first(lambda values: values <= -added):
            for_zeros = f"Use {self.name}:1, which adds 1 to every value first."
            remedy = for_zeros if cell.value == 0 else _FOR_NEGATIVES
            self.refuse_cell(cells, lambda values: values <= -added, remedy)

        def logarithm(values: Array) -> Array:
            values = np.add(values, added, out=values) if added else values
            return np.asarray(self.function(values, out=values))

        return cells.mapped(logarithm)

    def describe(self) -> str:
        return f"Each value x became {self.formula}."


class LogOfOnePlus(Step):
    def apply(self, cells: Cells) -> Cells:
        self.refuse_cell(cells, lambda values: values <= -1, _FOR_NEGATIVES)
        return cells.mapped(lambda values: np.log1p(values, out=values))

    def describe(self) -> str:
        return "Each value x became log(1 + x)."


class SquareRoot(Step):
    def apply(self, cells: Cells) -> Cells:
        self.refuse_cell(cells, lambda values: values < 0, _FOR_NEGATIVES)
        return cells.mapped(lambda values: np.sqrt(values, out=values))

    def describe(self) -> str:
        return "Each value became its square root."


class InverseHyperbolicSine(Step):
    usage, requirement = "[:C]", "C is a divisor above 0"

    def apply(self, cells: Cells) -> Cells:
        return cells.mapped(lambda values: np.arcsinh(values / self.argument(1), out=values))

    def describe(self) -> str:
        return f"Each value x became asinh(x{f' / {self.argument(1):g}' * bool(self.arguments)})."
