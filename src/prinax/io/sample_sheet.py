"""Joining a sample sheet, a second table that holds the labels and weights, by ID."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from prinax._util.words import counted, listing, naming_rows
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.io.header import Header
from prinax.io.text.cells import NotANumberError, NumberFormat
from prinax.messages import advice
from prinax.options import ReadOptions


def with_samples(dataset: Dataset, sheet: Dataset, options: ReadOptions) -> Dataset:
    """The rows that the sheet describes, with the labels and weights that the options choose."""
    dataset = _joined(dataset, sheet)
    names = list(dataset.labels)
    header, whole_sheet = Header(names, len(names)), Header(list(sheet.labels), len(sheet.labels))
    if options["weights"] is not None and dataset.weights is None:
        name = names[header.find(options["weights"], "weights")[0]]
        cells = [str(cell) for cell in dataset.labels[name]]
        numbers = NumberFormat(options["decimal"])
        numbers.settle(cells, None)
        try:
            dataset = replace(dataset, weights=np.array(numbers.numbers(cells)))
        except NotANumberError:
            raise InputError(
                f"The weights in {name!r} are not all numbers. Mend the sheet."
            ) from None
    if options["label"] is None:
        return dataset
    chosen = [names[column] for column in header.find(options["label"], "label", whole_sheet)]
    kept = [*chosen, *(name for name in names if name not in sheet.labels)]
    return replace(dataset, labels={name: dataset.labels[name] for name in kept})


def _joined(dataset: Dataset, sheet: Dataset) -> Dataset:
    """The rows that the sheet describes, with its columns as labels. The join is by ID."""
    if dataset.ids is None:
        raise InputError(
            "The rows have no IDs to join the sample sheet by. " + advice("Name them with {id}.")
        )
    ids = [str(name).strip() for name in dataset.ids]
    columns = dict(sheet.labels) | ({} if sheet.ids is None else {sheet.id_name: sheet.ids})
    keys = {name: [str(value).strip() for value in values] for name, values in columns.items()}
    short_forms = {name: forms for name in ids if (forms := _short_forms(name))}
    aliases = {name: _aliases(short_forms, set(ids), set(keys[name])) for name in keys}

    def agreement(name: str) -> tuple[int, bool]:
        matched = len(set(keys[name]).intersection(ids)) + len(aliases[name])
        return matched, name.casefold() == dataset.id_name.casefold()

    key = max(keys, key=agreement)
    if not agreement(key)[0]:
        raise InputError(
            f"No column of the sample sheet holds the rows' IDs ({listing(ids)}). "
            + advice(
                "Check that they are spelt alike, and whether the data needs {transpose=True} or "
                "{id}."
            )
        )
    ids = [aliases[key].get(name, name) for name in ids]
    known = set(ids)
    counts = Counter(name for name in keys[key] if name in known)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise InputError(
            f"The sample sheet lists {listing(repeated)} more than once. Keep one of each."
        )
    positions = {name: position for position, name in enumerate(keys[key])}
    notes = [f"Joined the sample sheet on its column {key!r}."]
    if pairs := [f"{short} is {name}" for name, short in aliases[key].items()]:
        notes.append("Matched the sheet's IDs to the names of files: " + naming_rows(pairs) + ".")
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


def _short_forms(name: str) -> set[str]:
    """What a sheet may call run/s1.sorted.bam: a folder, or the file with fewer extensions."""
    forms = re.split(r"[/\\]", name)
    while found := re.fullmatch(r"(.+)\.[A-Za-z]\w*", forms[-1]):
        forms.append(found[1])
    return set(forms) - {name, ""}


def _aliases(short_forms: dict[str, set[str]], ids: set[str], keys: set[str]) -> dict[str, str]:
    """The sheet's key for each ID that it lacks, where neither could be paired in another way."""
    spare = keys - ids
    offers = {name: forms & spare for name, forms in short_forms.items() if name not in keys}
    claims = Counter(key for offered in offers.values() for key in offered)
    sole = {name: offered.pop() for name, offered in offers.items() if len(offered) == 1}
    return {name: key for name, key in sole.items() if claims[key] == 1}
