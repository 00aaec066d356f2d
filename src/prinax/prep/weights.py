"""The weights of columns, brought into the order of the fitted ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from prinax._util.arrays import Array
from prinax._util.words import counted
from prinax.errors import InputError
from prinax.io.arrays import checked_weights, on_host
from prinax.io.dataset import Dataset
from prinax.io.recognize import as_series, kind_of


def column_weights(dataset: Dataset, given: Any) -> Array | None:
    """One positive weight for each column, from a sequence, a dict or a pandas Series."""
    if given is None:
        return None
    n_features, given = dataset.shape[1], as_series(given)
    given = _in_column_order(given, dataset) if hasattr(given, "keys") else on_host(given)
    if np.size(given) != n_features:
        raise InputError(f"column_weight needs one number for each of the {n_features:,} columns.")
    weights = checked_weights(given, n_features, "column_weight", "column", "column {}".format)
    if zeros := int((weights == 0).sum()):
        raise InputError(
            f"column_weight is 0 for {counted(zeros, 'column')}. Use exclude for those instead."
        )
    return weights


def _in_column_order(weights: Any, dataset: Dataset) -> list[Any]:
    """Weights from a dict or a pandas Series. A column that it lacks has a weight of 1."""
    from prinax.io.header import Header

    keys, values = list(weights.keys()), [weight for _key, weight in weights.items()]
    used: Sequence[int | None] = range(dataset.shape[1])
    if dataset.placement is not None:
        table, used = Header(None, dataset.placement.width or 0), dataset.placement.positions
    elif dataset.names is None:
        table = Header(None, len(used))
    else:
        names = dataset.column_order or dataset.names
        table = Header(names, len(names))
        used = table.match(dataset.names)
    columns = table.keyed(keys, "column_weight", is_ordered=kind_of(weights) == "series")
    given = dict(zip(columns, values, strict=True))
    if unused := set(given).difference(used):
        if keys == columns == list(range(len(used))):  # numbered as a list of weights would be
            return values
        raise InputError(f"column_weight names {table.listed(unused)}, which the fit does not use.")
    return [1 if column is None else given.get(column, 1) for column in used]
