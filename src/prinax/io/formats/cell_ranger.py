"""The names that come with 10x Genomics' count matrices, which have a row for each feature."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from prinax._util.words import listing
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.io.formats.unpacking import unpacked
from prinax.io.header import Header
from prinax.matrix.base import Matrix
from prinax.matrix.packed import attribute_text
from prinax.messages import advice


def count_group(root: Any, key: str | None) -> Any:
    """The group with the counts, or None. Before version 3 there was one for each genome."""
    groups = {name: root[name] for name in root if _holds_counts(root.get(name))}
    if key is not None and (key.strip("/") in groups or key in root):
        return groups.get(key.strip("/"))
    if len(groups) > 1 or (groups and key is not None):
        remedy = advice("Name the data's with {key}.")
        raise InputError(f"Its matrices are: {listing(list(groups))}. " + remedy)
    return next(iter(groups.values()), None)


def _holds_counts(node: Any) -> bool:
    return hasattr(node, "keys") and all(name in node for name in ("barcodes", "indptr", "shape"))


def with_stored_names(matrix: Matrix, group: Any) -> Dataset:
    key = next((key for key in ("features/id", "genes") if key in group), None)
    features = None if key is None else _texts(group[key])
    return _named(matrix, features, _texts(group["barcodes"]))


def _texts(array: Any) -> list[str]:
    return [attribute_text(text) for text in array[:].tolist()]


def matrix_in(folder: Path) -> Path | None:
    return _first_file(folder, ["matrix.mtx"])


def with_names_beside(matrix: Matrix, path: Path) -> Dataset:
    """A file such as S1_matrix.mtx.gz is named by S1_barcodes.tsv.gz and S1_features.tsv.gz."""
    prefix, is_matrix, _suffix = path.name.rpartition("matrix.mtx")
    barcodes = _first_file(path.parent, [f"{prefix}barcodes.tsv"]) if is_matrix else None
    if barcodes is None:
        return Dataset(matrix)
    features = _first_file(path.parent, [f"{prefix}features.tsv", f"{prefix}genes.tsv"])
    dataset = _named(matrix, _first_column(features) if features else None, _first_column(barcodes))
    return replace(dataset, files=tuple(str(file) for file in (barcodes, features) if file))


def _first_file(folder: Path, names: list[str]) -> Path | None:
    paths = (folder / (name + ending) for name in names for ending in ("", ".gz"))
    return next((path for path in paths if path.is_file()), None)


def _first_column(path: Path) -> list[str]:
    with path.open("rb") as file:
        try:
            lines = unpacked(file).read().decode("utf-8-sig", errors="replace").splitlines()
        except (InputError, EOFError, OSError, zlib.error) as error:
            raise InputError(f"{path.name}, beside it, cannot be read: {error}") from None
    return [line.partition("\t")[0].strip() for line in lines if line.strip()]


def _named(matrix: Matrix, features: Sequence[str] | None, barcodes: Sequence[str]) -> Dataset:
    length, width = matrix.shape
    listed = length if features is None else len(features), len(barcodes)
    if listed != matrix.shape:
        return Dataset(matrix).noting(
            f"Did not use the names of {listed[0]:,} features and {listed[1]:,} barcodes, which do "
            f"not fit {length:,} rows and {width:,} columns."
        )
    ids = None if features is None else np.array(features, object)
    names = tuple(Header(list(barcodes), width).names)
    note = advice(
        "The file has a row for each feature. {transpose=True} gives a row for each cell."
    )
    return Dataset(matrix, names, ids, notes=(note,))
