"""Turning a table whose observations are in columns."""

import numpy as np

from prinax._util.words import naming_rows
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.io.header import Header
from prinax.io.places import Places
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
        place=_places_of_columns(dataset),
        totals=dataset.totals,
        rounded=dataset.rounded,
        has_header=names is not None,
        files=dataset.files,
    )


def _places_of_columns(dataset: Dataset) -> Places:
    """A file's columns count from 1, and an array's from 0."""
    stood = {name: position for position, name in enumerate(dataset.column_order)}
    positions = np.arange(dataset.shape[1])
    if dataset.placement is not None:
        positions = np.array(dataset.placement.positions)
    elif dataset.names and stood.keys() >= set(dataset.names):
        positions = np.array([stood[name] for name in dataset.names])
    has_gaps = bool((np.diff(positions) != 1).any())
    if dataset.places.unit:
        return Places("column", (positions + 1).take, has_gaps)
    return Places(None, positions.take, has_gaps)
