"""What is done to a table once it is read: transposing it, and joining a sample sheet."""

from collections import Counter
from dataclasses import replace

import numpy as np

from prinax._util.words import counted, listing, naming_rows
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.io.header import Header
from prinax.io.request import ReadRequest
from prinax.io.text.cells import NotANumberError, NumberFormat
from prinax.messages import Option, advice, parts_of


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


def with_samples(dataset: Dataset, sheet: Dataset) -> Dataset:
    """The rows that the sheet describes, with its columns as labels. The join is by ID."""
    if dataset.ids is None:
        raise InputError(
            "The rows have no IDs to join the sample sheet by. " + advice("Name them with {id}.")
        )
    ids = [str(name).strip() for name in dataset.ids]
    known = set(ids)
    columns = dict(sheet.labels) | ({} if sheet.ids is None else {sheet.id_name: sheet.ids})
    keys = {name: [str(value).strip() for value in values] for name, values in columns.items()}

    def fit(name: str) -> tuple[int, bool]:
        return len(known.intersection(keys[name])), name.casefold() == dataset.id_name.casefold()

    key = max(keys, key=fit)
    if not fit(key)[0]:
        raise InputError(
            f"No column of the sample sheet holds the rows' IDs ({listing(ids)}). "
            + advice(
                "Check that they are spelt alike, and whether the data needs {transpose=True} or "
                "{id}."
            )
        )
    counts = Counter(name for name in keys[key] if name in known)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise InputError(
            f"The sample sheet lists {listing(repeated)} more than once. Keep one of each."
        )
    positions = {name: position for position, name in enumerate(keys[key])}
    notes = [f"Joined the sample sheet on its column {key!r}."]
    if absent := [name for name in ids if name not in positions]:
        notes.append(
            f"Left out {counted(len(absent), 'row')} not in the sheet: " + naming_rows(absent) + "."
        )
        dataset = dataset.take_rows(np.flatnonzero([name in positions for name in ids]))
    if unused := [name for name in keys[key] if name not in known]:
        notes.append("In the sheet but not in the data: " + naming_rows(unused) + ".")
    order = [positions[name] for name in ids if name in positions]
    labels = {name: values[order] for name, values in columns.items() if name != key}
    id_name = key if dataset.id_name == "id" else dataset.id_name
    files = dataset.files + sheet.files
    joined = replace(dataset, labels=dataset.labels | labels, id_name=id_name, files=files)
    return joined.noting(*notes)


def chosen_from_sheet(dataset: Dataset, sheet: Dataset, request: ReadRequest) -> Dataset:
    names = list(dataset.labels)
    header, whole_sheet = Header(names, len(names)), Header(list(sheet.labels), len(sheet.labels))
    if request.options["weights"] is not None and dataset.weights is None:
        name = names[header.find(request.options["weights"], "weights")[0]]
        cells, numbers = (
            [str(cell) for cell in dataset.labels[name]],
            NumberFormat(request.options["decimal"]),
        )
        numbers.settle(cells, None)
        try:
            dataset = replace(dataset, weights=np.array(numbers.numbers(cells)))
        except NotANumberError:
            raise InputError(
                f"The weights in {name!r} are not all numbers. Mend the sheet."
            ) from None
    if request.options["label"] is None:
        return dataset
    chosen = [
        names[column] for column in header.find(request.options["label"], "label", whole_sheet)
    ]
    kept = [*chosen, *(name for name in names if name not in sheet.labels)]
    return replace(dataset, labels={name: dataset.labels[name] for name in kept})
