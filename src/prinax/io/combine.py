"""One dataset from several that have the same columns."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from prinax._util.arrays import Array
from prinax._util.words import listing
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.io.header import Header
from prinax.io.places import Places
from prinax.messages import advice


def stacked_datasets(datasets: Iterator[Dataset], paths: list[str], stack: Any) -> Dataset:
    """One dataset from those of several files. `stack` joins their matrices."""
    parts = [first := next(datasets)]
    if first.variants:
        raise InputError("Genotypes are read from one .bed file. Merge them: plink2 --pmerge-list.")
    for path, part in zip(paths[1:], datasets, strict=True):
        if first.grid and part.grid:
            part = part.take_columns(first.grid.columns_in(part.grid).tolist())
        own, wanted = part.names or (), first.names or ()
        found = Header(own, len(own)).match(wanted)
        if part.shape[1] != first.shape[1] or len(own) != len(wanted) or None in found:
            different = sorted(set(own) ^ set(wanted))
            raise InputError(
                f"{path} has {part.shape[1]} columns of numbers and {paths[0]} has {first.shape[1]}"
                + (f"; only one of them has {listing(different)}" if different else "")
                + ". Files that are read together need the same columns: "
                + advice("choose some with {columns}.")
            )
        parts.append(part.take_columns([c for c in found if c is not None]) if found else part)
    edges = np.cumsum([0, *(part.shape[0] for part in parts)])

    sources = [part.places for part in parts]

    def find(rows: Array) -> Array:
        files = np.searchsorted(edges, rows, side="right") - 1
        texts = np.empty(len(rows), object)
        for at in np.unique(files):
            texts[files == at] = (
                sources[at].texts(rows[files == at] - edges[at]) + f" of {paths[at]}"
            )
        return texts

    place = Places(sources[0].heading, find, any(source.has_gaps for source in sources))
    matrix, dtypes = stack([part.matrix for part in parts]), {part.column_dtypes for part in parts}
    shared_dtypes = first.column_dtypes if len(dtypes) == 1 else ()
    whole = replace(first, matrix=matrix, place=place, column_dtypes=shared_dtypes)
    if first.evidence is not None:
        odd_cells = (
            cell._replace(row=cell.row + int(start))
            for part, start in zip(parts, edges, strict=False)
            for cell in (part.evidence.odd_cells if part.evidence else ())
            if cell.row < part.shape[0]
        )
        whole = replace(whole, evidence=first.evidence._replace(odd_cells=tuple(odd_cells)))
    return with_labels_of(parts, whole)


def with_labels_of(parts: list[Dataset], whole: Dataset) -> Dataset:
    def joined(columns: list[Any]) -> Any:
        return None if any(column is None for column in columns) else np.concatenate(columns)

    labels = {name: joined([part.labels.get(name) for part in parts]) for name in parts[0].labels}
    return replace(
        whole,
        ids=joined([part.ids for part in parts]),
        labels={name: values for name, values in labels.items() if values is not None},
        totals=tuple(place for part in parts for place in part.totals),
        rounded=tuple({name: None for part in parts for name in part.rounded}),
        weights=joined([part.weights for part in parts]),
        files=tuple(dict.fromkeys(path for part in parts for path in part.files)),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
    )
