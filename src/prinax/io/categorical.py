"""Which columns are categorical. They travel among the labels until the rows are prepared."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np

from prinax._util.words import listing
from prinax.errors import InputError
from prinax.io.coded import Coded
from prinax.io.column_spec import items_of
from prinax.io.dataset import Dataset
from prinax.io.fitted_columns import match_columns
from prinax.io.header import Header
from prinax.io.names import name_says
from prinax.io.recognize import InputKind
from prinax.io.request import ReadRequest
from prinax.messages import advice

#: What programs write for an empty cell. People's words, such as None and N/A, are answers.
EMPTY_MARKS = frozenset({"NA", "NaN", "nan", "<NA>", "NULL", "#N/A", r"\N"})
_FEW_LEVELS = 5  # so few are not taken for names, however short the table


def check_input(data: Any, kind: InputKind, request: ReadRequest) -> None:
    """Refuse the inputs whose columns of words cannot be read whole."""
    if request.options["transpose"]:
        raise InputError(
            advice("{categorical} cannot be used with {transpose=True}. Turn the table first.")
        )
    if kind not in ("paths", "frame", "dataset", "table", "anndata", "array", "sparse"):
        raise InputError(
            advice("{categorical} needs a file, a frame or an array in memory")
            + f", but the data is of the kind {kind!r}. Collect it into one frame first."
        )
    if isinstance(data, np.ndarray) and data.dtype.kind in "OUS":
        raise InputError(
            advice("{categorical} takes words from a frame or a file, but not from an array. ")
            + "Pass pandas.DataFrame(data).infer_objects()."
        )


def categorical_columns(
    header: Header, words: Sequence[int], request: ReadRequest
) -> tuple[list[int], list[int]]:
    """The columns that were named as categorical, and the others that "all" takes of `words`."""
    if request.new_rows:
        names = [*map(str, items_of(request.categorical))]
        return match_columns(header, names) or header.find(names, "categorical"), []
    items: list[Any] = []
    for item in items_of(request.categorical):
        has_all = isinstance(item, str) and "all" in item.split(",")
        items += item.split(",") if has_all else [item]
    named = header.find([item for item in items if item != "all"], "categorical")
    taken = (c for c in words if c not in named and name_says(header.names[c]) != "id")
    return named, [*taken] if "all" in items else []


def with_categorical(dataset: Dataset, request: ReadRequest) -> Dataset:
    """Find the categorical columns among the numbers and labels that are already read."""
    width, labels = dataset.shape[1], dataset.labels
    if request.new_rows and labels.keys() >= set(request.categorical):
        return replace(dataset, categorical=request.categorical)
    own = Header(dataset.names if dataset.has_header else None, width, dataset.names)
    names = [*own.names, *labels]
    header = Header(own.given and names, len(names), names)
    free = {*dataset.words}.difference(map(str, items_of(request.options["label"])))
    words = [width + at for at, name in enumerate(labels) if name in free]
    named, taken = categorical_columns(header, words, request)
    codes = {names[c]: dataset.take_columns([c]).to_numpy()[:, 0] for c in named if c < width}
    return replace(
        dataset.take_columns([column for column in range(width) if column not in named]),
        labels=labels | codes,
        notes=tuple(note for note in dataset.notes if not note.startswith("Kept as labels:")),
        categorical=tuple(names[column] for column in named + taken),
        words=tuple(names[column] for column in taken),
    )


def emptied(dataset: Dataset, marks: Iterable[Collection[str]]) -> Dataset:
    """With each categorical column's own `marks` made empty cells."""
    labels = dict(dataset.labels)
    for name, own in zip(dataset.categorical, marks, strict=False):
        labels[name] = coded = Coded.of(labels[name])
        is_mark = [isinstance(value, str) and value in own for value in coded.values]
        if any(is_mark):
            labels[name] = Coded(coded.codes, np.where(is_mark, "", coded.values))
    return replace(dataset, labels=labels)


def for_fitting(dataset: Dataset, request: ReadRequest) -> Dataset:
    """The categorical columns as a fit takes them, now that they have been read whole."""
    dataset = _without_names(dataset)
    return dataset if request.options["keep_odd"] else emptied(dataset, repeat(EMPTY_MARKS))


def _without_names(dataset: Dataset) -> Dataset:
    """Take back from "all" the columns in which most cells differ: names, dates and free text."""
    length = dataset.shape[0]
    coded = {name: Coded.of(dataset.labels[name]) for name in dataset.categorical}
    counts = {name: len(coded[name].values) for name in dataset.words if name in coded}
    most = min(max(length // 2, _FEW_LEVELS), length - 1)
    apart = [name for name, count in counts.items() if count > most]
    categorical = tuple(name for name in dataset.categorical if name not in apart)
    labels = dataset.labels | {name: coded[name] for name in categorical}
    naming = next((name for name in apart if counts[name] == length), None)
    if naming is not None and dataset.ids is None:
        apart.remove(naming)
        dataset = replace(dataset, ids=np.asarray(labels.pop(naming)), id_name=naming)
        dataset = dataset.noting(f"Took {naming!r} as the rows' IDs.")
    if apart:
        dataset = dataset.noting(
            f"Kept as labels, since most of their cells differ: {listing(apart)}. "
            + advice("To use one, name it in {categorical}.")
        )
    if not categorical:
        raise InputError(
            advice("{categorical} finds no column of words whose cells repeat. ")
            + "If the categories are coded as numbers, name their columns."
        )
    return replace(dataset, labels=labels, categorical=categorical)
