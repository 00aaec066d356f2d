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
from prinax.tables.header import Header
from prinax.tables.reading import Reading
from prinax.text import listing

_LOADED_DENSE_BYTES = 2**26


def read_store(path: Path, reading: Reading) -> Dataset:
    is_zarr = path.suffix.lower() == ".zarr"
    library = import_extra("zarr", "zarr") if is_zarr else import_extra("h5py", "hdf5")
    try:
        root = library.open(path, mode="r") if is_zarr else library.File(path, "r")
        if root.attrs.get("encoding-type") != "anndata":
            return Dataset(_source(_member(root, reading.key), reading))
        read = import_extra("anndata.io", "anndata").read_elem
        source = _source(_member(root, reading.key or "X"), reading)
        return _annotated(source, read(root["obs"]), read(root["var"]), reading)
    except (OSError, KeyError) as error:
        raise InputError(f"It cannot be read ({error}). It may be damaged or cut short.") from None


def read_anndata(data: Any, reading: Reading) -> Dataset:
    """`key` names a layer, or an entry of `obsm`."""
    group, _, name = (reading.key or "X").rpartition("/")
    matrices = data.obsm if group == "obsm" else {"X": data.X, **data.layers}
    if name not in matrices:
        raise InputError(f"The AnnData has no {name!r}. It has {listing(list(matrices))}.")
    matrix = matrices[name]
    source = _source(matrix.group, reading) if hasattr(matrix, "group") else as_source(matrix)
    return _annotated(source, data.obs, data.var, reading)


def _annotated(source: Source, obs: Any, var: Any, reading: Reading) -> Dataset:
    names = tuple(Header([str(name) for name in var.index], len(var)).names)
    dataset = Dataset(source, names if len(names) == source.shape[1] else None)
    if not reading.keep_labels:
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
    limit = memory_limit(reading.memory) // 3
    if hasattr(node, "shape"):
        source = as_source(node)
        is_small = source.entries * source.dtype.itemsize <= min(limit, _LOADED_DENSE_BYTES)
        return ArraySource(node[:]) if is_small else source
    from prinax.sources.sparse import SparseSource

    is_by_columns = node.attrs["encoding-type"] == "csc_matrix"
    stored = SlicedSparseSource(node, int(node.attrs["shape"][0 if is_by_columns else 1]))
    fits = stored.entries * (stored.dtype.itemsize + 8) <= limit
    matrix = SparseSource(stored.read(slice(0, stored.shape[0]))) if fits else stored
    return matrix.transposed() if is_by_columns else matrix
