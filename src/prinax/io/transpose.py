"""Turning a table whose observations are in columns."""

import numpy as np

from prinax._util.words import naming_rows
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.io.header import Header
from prinax.messages import Option, parts_of


def transposed(dataset: Dataset) -> Dataset:
    """Columns become rows: the header gives the IDs, and the IDs name the columns."""
    matrix = dataset.matrix.transposed()
    if matrix is None:
        raise InputError("This input can be read only by rows, so it cannot be transposed.")
    names = None
    if dataset.ids is not None:
        names = tuple(Header([str(name) for name in dataset.ids], len(dataset.ids)).names)
    old_names = dataset.names

    def place(row: int) -> str:
        return f"the file's column {old_names[row]!r}" if old_names else f"row {row}"

    ids = np.array(old_names, object) if old_names and dataset.has_header else None
    taken = Option("transpose", True)  # advice that has just been followed
    notes = tuple(note for note in dataset.notes if taken not in parts_of(note))
    if ids is not None:
        notes += ("Transposed, so the observations are: " + naming_rows(old_names or ()) + ".",)
    labels = {
        title: np.array([cells[name] for name in old_names or ()], object)
        for title, cells in dataset.subheaders.items()
    }
    return Dataset(
        matrix,
        names,
        ids,
        labels=labels,
        notes=notes,
        place=place,
        totals=dataset.totals,
        rounded=dataset.rounded,
        has_header=names is not None,
        files=dataset.files,
    )
