"""`analyze` and `choose_k`: the ways in to reading a PCA."""

from typing import Any

from prinax.analysis.tables import Analysis
from prinax.fitting import fit_and_keep
from prinax.methods.rules import Choices, compare_rules
from prinax.model.model import Model


def analyze(model: Model, data: Any = None, **options: Any) -> Analysis:
    """Correlations, contributions, cos², odd rows and more. `Analysis` lists the options."""
    return Analysis(model, data, **options)


def choose_k(data: Any, share: float = 0.9, **options: Any) -> Choices:
    """What every rule for the number of components says. The options are those of `fit`."""
    return compare_rules(*fit_and_keep(data, None, **options), share)
