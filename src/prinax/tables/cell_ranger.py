"""The names that come with 10x Genomics' count matrices, which have a row for each feature."""

import gzip
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from prinax.dataset import Dataset
from prinax.sources.base import Source
from prinax.tables.header import Header


def is_feature_matrix(root: Any) -> bool:
    return not hasattr(root, "shape") and "matrix/barcodes" in root and "matrix/indptr" in root


def with_stored_names(source: Source, matrix: Any) -> Dataset:
    features = matrix["features/id"].asstr()[:] if "features/id" in matrix else None
    return _named(source, features, matrix["barcodes"].asstr()[:])


def with_names_beside(source: Source, path: Path) -> Dataset:
    """A file such as S1_matrix.mtx.gz is named by S1_barcodes.tsv.gz and S1_features.tsv.gz."""
    prefix, is_matrix, _suffix = path.name.rpartition("matrix.mtx")
    barcodes = _first_column(path.parent, [f"{prefix}barcodes.tsv"]) if is_matrix else None
    if barcodes is None:
        return Dataset(source)
    features = _first_column(path.parent, [f"{prefix}features.tsv", f"{prefix}genes.tsv"])
    return _named(source, features, barcodes)


def _first_column(folder: Path, names: list[str]) -> list[str] | None:
    for path in (folder / (name + ending) for name in names for ending in ("", ".gz")):
        if path.is_file():
            with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as lines:
                return [line.split()[0].decode(errors="replace") for line in lines if line.strip()]
    return None


def _named(source: Source, features: Sequence[str] | None, barcodes: Sequence[str]) -> Dataset:
    length, width = source.shape
    listed = length if features is None else len(features), len(barcodes)
    if listed != source.shape:
        return Dataset(source).noting(
            f"Did not use the names of {listed[0]:,} features and {listed[1]:,} barcodes, which do "
            f"not fit {length:,} rows and {width:,} columns."
        )
    ids = None if features is None else np.array(features, object)
    names = tuple(Header(list(barcodes), width).names)
    note = "The file has a row for each feature. --transpose gives a row for each cell."
    return Dataset(source, names, ids, notes=(note,))
