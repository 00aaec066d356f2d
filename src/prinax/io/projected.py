"""Marking the rows that are scored by a model, but take no part in its fit."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from prinax._util.arrays import Array
from prinax._util.words import counted, listing
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.io.header import Header
from prinax.messages import Message, RowNames, advice, either, option


def parse_projected(project: Any) -> list[tuple[str, str]]:
    """Each label with one of its values, from a dict or from texts such as "class=QC"."""
    if isinstance(project, Mapping):
        pairs = [(name, value) for name, values in project.items() for value in _each(values)]
        return [(str(name), str(value).strip()) for name, value in pairs]
    texts = _each(project)
    if not all(isinstance(text, str) and "=" in text for text in texts):
        example = either(library="project={'class': 'QC'}", command="--project class=QC")
        raise InputError(option("project") + " takes a label and its value, as in " + example + ".")
    return [(name.strip(), value.strip()) for name, value in (t.split("=", 1) for t in texts)]


def marking_projected(dataset: Dataset, project: Any) -> Dataset:
    """The dataset with `is_projected` set for each row that has any of these labels' values."""
    if project is None or not (pairs := parse_projected(project)):
        return dataset
    if not dataset.matrix.is_local and not dataset.labels:
        raise InputError(
            advice("{project} needs labels, which data in Dask or on a GPU does not carry. ")
            + "Fit the other rows, and then transform these."
        )
    is_projected, reasons = np.zeros(dataset.matrix.exact_length(), bool), []
    for name in dict.fromkeys(name for name, _value in pairs):
        cells = np.array([_text(cell) for cell in _label(dataset, name).tolist()], object)
        known = list(dict.fromkeys(cells))
        wanted = (value for label, value in pairs if label == name)
        values = [found for value in wanted for found in _matches(name, value, known)]
        chosen = set(values)
        is_projected |= np.array([cell in chosen for cell in cells], bool)
        reasons.append(f"{name} is {listing(values, repr)}")
    if is_projected.all():
        raise InputError(option("project") + " takes every row, which leaves none to fit.")
    # A label's values may name rows, so a stored note does not repeat them.
    why = Message(RowNames(f", whose {' or whose '.join(reasons)}", ""))
    note = f"Projected, and so left out of the fit: {counted(int(is_projected.sum()), 'row')}"
    weights = None if dataset.weights is None else np.where(is_projected, 1, dataset.weights)
    # The fit would never see the projected rows' level, so categorical="all" passes over it.
    naming = {name for name, _value in pairs}.intersection(dataset.words)
    categorical = tuple(name for name in dataset.categorical if name not in naming)
    marked = replace(dataset, is_projected=is_projected, weights=weights, categorical=categorical)
    return marked.noting(note + why + ".")


def fitted_rows[Rows: Dataset](dataset: Rows) -> Rows:
    if dataset.is_projected is None:
        return dataset
    return replace(dataset.take_rows(np.flatnonzero(~dataset.is_projected)), is_projected=None)


def projected_rows[Rows: Dataset](dataset: Rows) -> Rows | None:
    if dataset.is_projected is None or not dataset.is_projected.any():
        return None
    rows = dataset.take_rows(np.flatnonzero(dataset.is_projected))
    return replace(rows, is_projected=None, weights=None)


def with_projected_label[Rows: Dataset](dataset: Rows) -> Rows:
    """With a last label, "projected", that says which rows are."""
    if dataset.is_projected is None:
        return dataset
    return with_last_label(dataset, "projected", dataset.is_projected)


def with_last_label[Rows: Dataset](dataset: Rows, name: str, values: Array) -> Rows:
    """The name is changed if the rows have it already."""
    names = [dataset.id_name, *dataset.labels, name]
    return replace(dataset, labels=dataset.labels | {Header(names, len(names)).names[-1]: values})


def _each(values: Any) -> list[Any]:
    is_several = isinstance(values, Iterable) and not isinstance(values, str)
    return list(values) if is_several else [values]


def _text(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()


def _label(dataset: Dataset, name: str) -> Array:
    ids = {} if dataset.ids is None else {dataset.id_name: dataset.ids}
    labels = ids | dataset.labels
    if (found := Header(list(labels), len(labels)).match([name])[0]) is not None:
        return np.asarray(list(labels.values())[found])
    if name in (dataset.names or ()):
        remedy = "is a measurement. Make it a label with " + option(label=name) + "."
    else:
        remedy = f"is not a label. The labels are: {listing(list(labels)) or 'none'}. " + advice(
            "Add one with {label} or {samples}."
        )
    raise InputError(option("project") + f" names {name!r}, which " + remedy)


def _matches(name: str, value: str, known: list[str]) -> list[str]:
    """The label's values that this stands for: itself, the same number, or a list with commas."""
    if value in known:
        return [value]
    if "," in value:
        return [found for part in value.split(",") for found in _matches(name, part.strip(), known)]
    if equal := [text for text in known if _is_same_number(text, value)]:
        return equal
    from difflib import get_close_matches

    alike = set(get_close_matches(value.casefold(), [text.casefold() for text in known]))
    known = sorted(known, key=lambda text: text.casefold() not in alike)  # only a few are listed
    raise InputError(
        option("project")
        + f" matches no row: {name!r} is never {value!r}. Its values are {listing(known, repr)}."
    )


def _is_same_number(first: str, second: str) -> bool:
    with suppress(ArithmeticError):
        return Decimal(first) == Decimal(second)
    return False
