"""Whether one column holds nearly all of a model's variance."""

import numpy as np

from prinax.model.model import Model


def dominant_column(model: Model) -> tuple[str, float] | None:
    """The name and share of a column that holds nearly all the variance by its units alone."""
    sizes = model._columns.spread / model.scale
    column = int(sizes.argmax())
    share = float(1 / np.square(sizes / sizes[column]).sum())
    is_dominant = share >= 0.9 and not model.scaled and model.n_features > 1
    return (model._variable_names[column], share) if is_dominant else None
