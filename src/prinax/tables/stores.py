"""HDF5 and Zarr stores, and the AnnData that they may hold."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from prinax.dataset import Dataset
from prinax.errors import InputError, import_extra
from prinax.memory import memory_limit
from prinax.sources.base import Source
from prinax.sources.memory import ArraySource
from prinax.sources.recognize import as_source
from prinax.sources.sliced import SlicedSparseSource
from prinax.tables import cell_ranger
from prinax.tables.header import Header
from prinax.tables.reading import Reading
from prinax.text import listing

_LOADED_DENSE_BYTES = 2**26


def read_store(path: Path, reading: Reading) -> Dataset:
    is_zarr = path.suffix.lower() == ".zarr"
    library = import_extra("zarr", "zarr") if is_zarr else import_extra("h5py", "hdf5")
    try:
        root = library.open(path, mode="r") if is_zarr else library.File(path, "r")
        if cell_ranger.is_feature_matrix(root):
            source = _sparse_source(root["matrix"], root["matrix/shape"][0], True, reading)
            return cell_ranger.with_stored_names(source, root["matrix"])
        if root.attrs.get("encoding-type") != "anndata":
            return Dataset(_source(_member(root, reading.key), reading))
        read, key = import_extra("anndata.io", "anndata").read_elem, (reading.key or "X").strip("/")
        source = _source(_member(root, key), reading)
        group = key.partition("/")[0]
        genes = read(root["raw/var" if group == "raw" else "var"])
        return _annotated(source, read(root["obs"]), genes, group, reading)
    except (OSError, KeyError) as error:
        raise InputError(f"It cannot be read ({error}). It may be damaged or cut short.") from None


def read_anndata(data: Any, reading: Reading) -> Dataset:
    """`key` is a layer's name, or a path as in a file: layers/counts, raw/X or obsm/X_pca."""
    matrices = {"X": data.X} | ({} if data.raw is None else {"raw/X": data.raw.X})
    for group in ("layers", "obsm"):
        matrices |= {f"{group}/{name}": matrix for name, matrix in getattr(data, group).items()}
    key = (reading.key or "X").strip("/")
    key = key if key in matrices else f"layers/{key}"
    if key not in matrices:
        raise InputError(f"The AnnData has no {reading.key!r}. It has {listing(list(matrices))}.")
    matrix, group = matrices[key], key.partition("/")[0]
    source = _source(matrix.group, reading) if hasattr(matrix, "group") else as_source(matrix)
    return _annotated(source, data.obs, (data.raw if group == "raw" else data).var, group, reading)


def _annotated(source: Source, obs: Any, var: Any, group: str, reading: Reading) -> Dataset:
    if group not in ("X", "layers", "raw", "obsm") or source.shape[0] != len(obs):
        return Dataset(source)
    names = tuple(Header([str(name) for name in var.index], len(var)).names)
    dataset = Dataset(source, None if group == "obsm" else names)
    if not reading.keep_labels and reading.label is None:
        return dataset
    labels = {str(name): np.asarray(values) for name, values in obs.items()}
    return replace(dataset, ids=obs.index.to_numpy(), id_name=obs.index.name or "id", labels=labels)


def _member(root: Any, key: str | None) -> Any:
    if hasattr(root, "shape"):
        return root
    if key is not None and key in root:
        return root[key]
    found = [name for name, node in _nodes(root, "") if len(_shape(node)) == 2]
    if key is None and len(found) == 1:
        return root[found[0]]
    raise InputError(f"Its matrices are: {listing(found) or 'none'}. Name the data's with --key.")


def _shape(node: Any) -> Any:
    """A sparse matrix is a group, which has its shape as an attribute."""
    return node.attrs.get("shape", getattr(node, "shape", ()))


def _nodes(group: Any, prefix: str) -> list[tuple[str, Any]]:
    nodes: list[tuple[str, Any]] = []
    for name in group.keys():  # noqa: SIM118
        node = group[name]
        is_leaf = hasattr(node, "shape") or "indptr" in node
        nodes += [(prefix + name, node)] if is_leaf else _nodes(node, f"{prefix}{name}/")
    return nodes


def _source(node: Any, reading: Reading) -> Source:
    """Small data is loaded, and so is sparse data that fits: it takes many passes."""
    if hasattr(node, "shape"):
        source, limit = as_source(node), memory_limit(reading.memory) // 3
        is_small = source.entries * source.dtype.itemsize <= min(limit, _LOADED_DENSE_BYTES)
        return ArraySource(node[:]) if is_small else source
    if "encoding-type" not in node.attrs:
        raise InputError("That is a group, not a matrix in a known layout. Name one with --key.")
    is_by_columns = node.attrs["encoding-type"] == "csc_matrix"
    minor_length = node.attrs["shape"][0 if is_by_columns else 1]
    return _sparse_source(node, minor_length, is_by_columns, reading)


def _sparse_source(group: Any, minor_length: int, is_by_columns: bool, reading: Reading) -> Source:
    from prinax.sources.sparse import SparseSource

    stored = SlicedSparseSource(group, int(minor_length))
    fits = stored.entries * (stored.dtype.itemsize + 8) <= memory_limit(reading.memory) // 3
    matrix = SparseSource(stored.read(slice(0, stored.shape[0]))) if fits else stored
    return matrix.transposed() if is_by_columns else matrix
