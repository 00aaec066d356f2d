"""What each part of a table loses, which the loss over all its columns can hide.

A column of large numbers, such as a token count beside an embedding, holds nearly all the
variance. A file could keep 98% of that and nothing of the rest.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from prinax._util.arrays import Array
from prinax._util.words import counted, listing
from prinax.io.dataset import Dataset

_COLUMN_LOSS = 0.25  # the share of its variance that one column may lose under a stricter target
_NOISE_LOSS = 0.5  # a column that loses more holds more error than data
# Among many like columns, such as pixels or genes, some hardly vary, and keeping each of those
# would cost the others nearly all their bits.
_LONG_VECTOR, _MOST_SINGLE_COLUMNS = 64, 1000

#: Columns whose loss is limited together, and the share of their variance that they may lose.
Part = tuple[list[int], float]


def protected_parts(dataset: Dataset, loss: float) -> list[Part]:
    """A table's vectors, such as e_0 to e_383, and its columns, but for those among very many."""
    if dataset.names is None or dataset.matrix.sparse:
        return []
    by_stem = defaultdict(list)
    for column, name in enumerate(dataset.names):
        by_stem[name.rstrip("0123456789.")].append(column)
    groups = list(by_stem.values())
    singles = [column for group in groups if len(group) < _LONG_VECTOR for column in group]
    if len(singles) > _MOST_SINGLE_COLUMNS:
        return []
    vectors = [(group, loss) for group in groups if 1 < len(group) < len(dataset.names)]
    return vectors + [([column], max(loss, _COLUMN_LOSS)) for column in singles]


def allowed_errors(parts: Sequence[Part], variances: Array) -> list[tuple[list[int], float]]:
    """The columns of each part that varies, and the mean squared error that its cells may have."""
    allowed = ((columns, loss * float(variances[columns].mean())) for columns, loss in parts)
    return [(columns, error) for columns, error in allowed if error]


def noise_notes(dataset: Dataset, mean_squares: Array, variances: Array) -> list[str]:
    """Names the columns that come back as noise. The cells of an image are not columns."""
    lost = np.flatnonzero((variances > 0) & (mean_squares > _NOISE_LOSS * variances))
    if not len(lost) or len(dataset.row_shape or ()) > 1:
        return []
    names = listing([dataset.column_name(column) for column in lost])
    return [
        f"Over half of the variance is lost in {counted(len(lost), 'column')}, which will come "
        f"back as noise: {names}. Scale the columns, tighten the target, or store them as labels."
    ]
