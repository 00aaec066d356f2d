"""What one PCA is asked for, checked against the shape of its data."""

import numpy as np

from prinax._util.progress import Progress
from prinax._util.words import counted
from prinax.errors import InputError
from prinax.messages import option
from prinax.model.components import ComponentChoice
from prinax.options import FitOptions
from prinax.prep.prepared import Prepared
from prinax.solvers.contract import contract_for
from prinax.solvers.spectrum import Request
from prinax.standardize.first_pass import FirstPass, Standardization
from prinax.standardize.standardized import Standardized


class Problem:
    """`n_components` is how many the solver is to find, or None if a share of variance decides."""

    def __init__(
        self, data: Prepared, wanted: ComponentChoice, options: FitOptions, progress: Progress
    ) -> None:
        self.data, self.wanted, self.options, self.progress = data, wanted, options, progress
        center, scale, ddof = bool(options["center"]), bool(options["scale"]), options["ddof"]
        weights = data.weights, data.column_weights
        self.standardization = Standardization(center, scale, float(ddof), *weights)
        self.contract = contract_for(data.matrix.dtype, options["tol"])
        self.n_components = self._checked_n_components()

    def request(self, Z: Standardized, measured: FirstPass) -> Request:
        """What the solver is to find, now that a pass has told a lazy matrix its length."""
        found, wanted = self._checked_n_components(), self.wanted
        rank = min(self.data.weighted_rows - self.standardization.center, *Z.matrix.shape)
        returned = wanted.count or (min(self.data.shape[0], self._dimensions) if found else 1)
        found = found and min(found, *Z.matrix.shape)
        total = float(measured.squares.sum())
        stored = self.data.matrix.dtype
        rounding = min(2 * float(np.finfo(stored).eps), 1e-3) if stored.kind == "f" else 0.0
        return Request(found, wanted.share, total, rank, self.contract, returned, rounding)

    def _checked_n_components(self) -> int | None:
        (n, p), weights, rows = self.data.shape, self.data.weights, self.data.weighted_rows
        how, count = self.standardization, self.wanted.count
        needed = 2 if how.center or how.scale else 1
        needed = max(needed, int(how.ddof) + 1) if weights is None else needed
        if rows < needed:
            which = "" if weights is None else " with a weight above zero"
            raise InputError(
                f"The data has {counted(rows, 'row')}{which}, and variance needs at least "
                f"{needed}. Rows are observations: add more, or transpose the data if they are in "
                "its columns."
            )
        most = min(n if weights is None else max(n, int(min(np.sum(weights), p))), p)
        if (count or 0) > most:
            raise InputError(
                option(n_components=count)
                + f" is impossible: the data has {counted(n, 'row')} and {counted(p, 'column')}. "
                f"Choose from 1 to {most}."
            )
        return None if self.wanted.is_partial_share else min(count or self._dimensions, n)

    @property
    def _dimensions(self) -> int:
        return max(self.data.shape[1] - self.data.preparation.n_redundant, 1)
