"""HDF5 and Zarr stores, and the AnnData that they may hold."""

import math
import posixpath
import weakref
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from prinax._util import limits, tuning
from prinax._util.extras import import_extra
from prinax._util.memory import memory_limit, require_memory
from prinax._util.words import listing
from prinax.errors import InputError, PrinaxError
from prinax.io.arrays import as_matrix, check_layout
from prinax.io.dataset import Dataset
from prinax.io.fields import read_field
from prinax.io.formats import cell_ranger
from prinax.io.header import Header
from prinax.io.recognize import is_field, library_of, names_field_axis
from prinax.io.request import ReadRequest
from prinax.matrix.base import Matrix
from prinax.matrix.dense import DenseMatrix
from prinax.matrix.packed import attribute_text
from prinax.matrix.sliced import SlicedMatrix, SlicedSparseMatrix
from prinax.matrix.stamp import Stamp
from prinax.messages import advice

_ANNOTATED_GROUPS = ("X", "layers", "raw", "obsm")


def read_store(path: Path, request: ReadRequest) -> Dataset:
    """A folder is Zarr, and a file HDF5."""
    if path.is_dir():
        open_store = import_extra("zarr", "zarr").open
    else:
        open_store = import_extra("h5py", "hdf5").File
    try:
        return _read_root(open_store(path, mode="r"), path, request)
    except PrinaxError, MemoryError:
        raise
    except Exception as error:  # h5py, zarr, anndata and each codec have their own
        raise InputError(f"It cannot be read ({error}). It may be damaged or cut short.") from None


def _read_root(root: Any, path: Path, request: ReadRequest) -> Dataset:
    if hasattr(root, "shape"):
        return _bare(root, request, path)
    if (counts := cell_ranger.count_group(root, request.options["key"])) is not None:
        matrix = _sparse_matrix(counts, counts["shape"][:], True, request, _stamp(counts, path))
        return cell_ranger.with_stored_names(matrix, counts)
    is_declared = attribute_text(root.attrs.get("encoding-type")) == "anndata"
    if not (is_declared or ("obs" in root and "var" in root and "X" in root)):
        key = request.options["key"]
        nodes = [root[key]] if key and key in root else [node for _, node in _nodes(root, "")]
        if any(map(_is_named_field, nodes)):
            from prinax.io.formats.netcdf import read_netcdf

            return read_netcdf(path, request)
        dataset = _bare(node := _member(root, key), request, path)
        return dataset if dataset.grid else replace(dataset, names=_coordinates(node, root))
    key = (request.options["key"] or "X").strip("/")
    key = f"layers/{key}" if key not in root and f"layers/{key}" in root else key
    is_old = hasattr(root["obs"], "shape")  # from before anndata 0.7, which only its reader mends
    if is_old:
        old = import_extra("anndata", "anndata").read_h5ad(path, backed="r")
        if key.startswith("obsm/"):
            return read_anndata(old, request)
        key = key.replace("raw/", "raw.")
    node, group = _member(root, key), key.replace("raw.", "raw/").partition("/")[0]
    matrix = _matrix(node, request, _stamp(node, path))
    if is_old:
        return _annotated(matrix, old.obs, (old.raw if group == "raw" else old).var, group, request)
    read = import_extra("anndata.io", "anndata").read_elem
    genes = read(root["raw/var" if group == "raw" else "var"])
    return _annotated(matrix, read(root["obs"]), genes, group, request)


def _bare(node: Any, request: ReadRequest, path: Path) -> Dataset:
    if not is_field(node):
        return Dataset(_matrix(node, request, _stamp(node, path)))
    _check_stored(node, _stamp(node, path))
    _require_room_for_a_chunk(node, request)
    return read_field(node, "stored array", request.options["memory"])


def _is_named_field(node: Any) -> bool:
    """Whether netCDF or xarray wrote it, with axes that make it a field."""
    if library_of(node) == "zarr":
        named = getattr(node.metadata, "dimension_names", None)
        axes = node.attrs.get("_ARRAY_DIMENSIONS", named) or ()
    elif hasattr(node, "shape") and "DIMENSION_LIST" in node.attrs:
        axes = [posixpath.basename(each[0].name) if len(each) else "" for each in node.dims]
    else:
        return False
    return len(axes) > 2 or any(names_field_axis(str(axis)) for axis in axes[1:])


def _coordinates(node: Any, root: Any) -> tuple[str, ...] | None:
    """The columns' names, where netCDF or xarray has stored a coordinate along them."""
    if not hasattr(node, "shape"):
        return None
    if library_of(node) == "zarr":
        axes = node.attrs.get("_ARRAY_DIMENSIONS", getattr(node.metadata, "dimension_names", None))
        folder = posixpath.dirname(node.path)
        scale = root.get(posixpath.join(folder, axes[1])) if axes and axes[1] else None
    else:
        scale = next(iter(node.dims[1].values()), None)
    if scale is None or scale.shape != node.shape[1:]:
        return None
    if attribute_text(scale.attrs.get("NAME")).startswith("This is a netCDF dimension but not"):
        return None
    labels = [attribute_text(label) for label in scale[:].tolist()]
    return tuple(Header(labels, len(labels)).names)


def _stamp(node: Any, path: Path) -> Stamp:
    """Of the folder or file that holds this array. A link may lead to another HDF5 file."""
    if library_of(node) == "zarr":
        return Stamp(path / node.path)
    stamp = Stamp(file := open(node.file.filename, "rb"))  # noqa: SIM115
    weakref.finalize(stamp, file.close)
    return stamp


def read_anndata(data: Any, request: ReadRequest) -> Dataset:
    """`key` is a layer's name, or a path as in a file: layers/counts, raw/X or obsm/X_pca."""
    matrices = {"X": data.X} | ({} if data.raw is None else {"raw/X": data.raw.X})
    for group in ("layers", "obsm"):
        matrices |= {f"{group}/{name}": matrix for name, matrix in getattr(data, group).items()}
    matrices.pop("layers/None", None)  # anndata lists X among the layers too
    key = (request.options["key"] or "X").strip("/")
    key = key if key in matrices else f"layers/{key}"
    if key not in matrices:
        asked = request.options["key"]
        raise InputError(f"The AnnData has no {asked!r}. It has {listing(list(matrices))}.")
    held, group = matrices[key], key.partition("/")[0]
    matrix = _matrix(held.group, request) if hasattr(held, "group") else as_matrix(held)
    genes = (data.raw if group == "raw" else data).var
    dataset = _annotated(matrix, data.obs, genes, group, request)
    return replace(dataset, files=(str(data.filename),)) if data.isbacked else dataset


def _annotated(matrix: Matrix, obs: Any, var: Any, group: str, request: ReadRequest) -> Dataset:
    if group not in _ANNOTATED_GROUPS:
        return Dataset(matrix)
    length, width = matrix.shape
    if matrix.exact_length() != len(obs) or (group != "obsm" and width != len(var)):
        raise InputError(
            f"Its matrix is {length:,} by {width:,}, but it names {len(obs):,} observations and "
            f"{len(var):,} variables. It is damaged: write it again."
        )
    names = tuple(Header([str(name) for name in var.index], len(var)).names)
    dataset = Dataset(matrix, None if group == "obsm" else names)
    if not request.keep_labels and request.options["label"] is None:
        return dataset
    labels = {str(name): np.array(values) for name, values in obs.items()}
    words = tuple(name for name, values in labels.items() if values.dtype.kind in "OU")
    for name, values in obs.items():
        if labels[str(name)].dtype == object:
            labels[str(name)][values.isna().to_numpy()] = None
    ids, id_name = obs.index.to_numpy(), obs.index.name or "id"
    return replace(dataset, ids=ids, id_name=id_name, labels=labels, words=words)


def _member(root: Any, key: str | None) -> Any:
    """The array that `key` names, or the only one that could be the data."""
    if key is not None and key in root:
        return root[key]
    shapes = {name: shape for name, node in _nodes(root, "") if len(shape := _shape(node)) >= 2}
    if key is None and len(shapes) == 1:
        return root[next(iter(shapes))]
    found = [n if len(s) == 2 else f"{n} (with {len(s)} axes)" for n, s in shapes.items()]
    remedy = advice("Name the data's with {key}.")
    raise InputError(f"Its matrices are: {listing(found) or 'none'}. " + remedy)


def _shape(node: Any) -> Any:
    """A sparse matrix is a group, which has its shape as an attribute."""
    if hasattr(node, "shape"):
        return node.shape or ()
    return node.attrs.get("shape", node.attrs.get("h5sparse_shape", ()))


def _nodes(group: Any, prefix: str) -> list[tuple[str, Any]]:
    nodes: list[tuple[str, Any]] = []
    for name in group.keys():  # noqa: SIM118
        node = group[name]
        if hasattr(node, "shape") or (hasattr(node, "keys") and "indptr" in node):
            nodes.append((prefix + name, node))
        elif hasattr(node, "keys"):
            nodes += _nodes(node, f"{prefix}{name}/")
    return nodes


def _matrix(node: Any, request: ReadRequest, stamp: Stamp | None = None) -> Matrix:
    """Small data is loaded, and so is sparse data that fits: it takes many passes."""
    if not hasattr(node, "shape"):
        if "indptr" not in node or not len(_shape(node)):
            raise InputError(advice("That is a group, not a matrix. Name a matrix with {key}."))
        stored = import_extra("anndata.io", "anndata").sparse_dataset(node)
        return _sparse_matrix(node, stored.shape, stored.format == "csc", request, stamp)
    check_layout(node.shape, node.dtype)
    _check_stored(node, stamp)
    _require_room_for_a_chunk(node, request)
    matrix, limit = SlicedMatrix(node, stamp), memory_limit(request.options["memory"]) // 3
    is_small = matrix.entries * matrix.dtype.itemsize <= min(limit, tuning.LOADED_STORE_BYTES)
    return DenseMatrix(matrix.read(slice(0, matrix.shape[0])).values) if is_small else matrix


def _check_stored(array: Any, stamp: Stamp | None) -> None:
    """An array may claim any shape, since chunks that were never written take no room."""
    lies_elsewhere = getattr(array, "is_virtual", False) or getattr(array, "external", None)
    if stamp is not None and not lies_elsewhere:
        limits.check_stored_cells(math.prod(array.shape), stamp.size)


def _require_room_for_a_chunk(array: Any, request: ReadRequest) -> None:
    """A compressed chunk is held whole, both packed and unpacked, to read any part of it."""
    if library_of(array) == "zarr" or array.id.get_create_plist().get_nfilters():
        needed = 2 * math.prod(array.chunks) * array.dtype.itemsize
        remedy = advice("Raise {memory}, or write the array again in smaller chunks.")
        require_memory(needed, request.options["memory"], "Unpacking one of its chunks", remedy)


def _sparse_matrix(
    group: Any, shape: Any, is_by_columns: bool, request: ReadRequest, stamp: Stamp | None
) -> Matrix:
    from prinax.matrix.sparse import SparseMatrix

    length, width = map(int, shape[::-1] if is_by_columns else shape)
    check_layout((length, width), group["data"].dtype)
    _check_stored(group["data"], stamp)
    _require_room_for_a_chunk(group["data"], request)
    limits.check_sparse_shape(tuple(map(int, shape)), group["data"].shape[0])
    stored = SlicedSparseMatrix(group, (length, width), stamp)
    loaded_bytes = stored.entries * (stored.dtype.itemsize + 8)
    fits = loaded_bytes <= memory_limit(request.options["memory"]) // 3
    matrix = SparseMatrix(stored.read(slice(0, stored.shape[0]))) if fits else stored
    return matrix.transposed() if is_by_columns else matrix
