"""Files that hold a bare matrix: NumPy's .npy and .npz, and SciPy's sparse .npz."""

import math
import zipfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np

from prinax._util import limits, tuning
from prinax._util.arrays import DType
from prinax._util.memory import require_memory
from prinax._util.words import format_bytes
from prinax.errors import InputError, PrinaxError
from prinax.io.arrays import check_layout
from prinax.matrix.base import Matrix
from prinax.matrix.dense import DenseMatrix
from prinax.matrix.file import FileMatrix
from prinax.messages import advice


def read_npy(path: Path) -> tuple[Matrix, tuple[int, ...]]:
    """The matrix, and the shape of one row: a stack of images gives a row for each image."""
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        shape, is_fortran, dtype = _header(file, path.stat().st_size)
        flat = (shape[0], math.prod(shape[1:])) if shape else shape
        check_layout(flat, dtype)
        size = math.prod(shape) * dtype.itemsize
        if size <= tuning.LOADED_FILE_BYTES or (is_fortran and len(shape) > 2):
            values = np.fromfile(file, dtype, math.prod(shape))
            values = values.reshape(shape, order="F" if is_fortran else "C")
            return DenseMatrix(values.reshape(flat)), shape[1:]
        stack.pop_all()
        stored = (flat[1], flat[0]) if is_fortran else (flat[0], flat[1])
        matrix = FileMatrix(file, file.tell(), stored, dtype)
        return matrix.transposed() if is_fortran else matrix, shape[1:]


def _header(file: IO[bytes], size: int) -> tuple[tuple[int, ...], bool, DType]:
    """The shape, order and dtype of an array file of `size` bytes, if it is as long as they say."""
    try:
        is_first = np.lib.format.read_magic(file) == (1, 0)
        read_header = getattr(np.lib.format, f"read_array_header_{1 if is_first else 2}_0")
        shape, is_fortran, dtype = read_header(file)
        if min(shape, default=0) < 0:
            raise ValueError(f"its shape is {shape}")
    except Exception as error:  # NumPy's parser lets several kinds through
        raise InputError(f"It is not a NumPy array file ({error}). Save it again.") from None
    promised, found = math.prod(shape) * dtype.itemsize, size - file.tell()
    if found < promised and not dtype.hasobject:
        raise InputError(
            f"It is cut short: its header promises {format_bytes(promised)}, and "
            f"{format_bytes(found)} follow. Copy or write it again."
        )
    if 0 in shape and len(shape) > 1:  # with no cells, the size of the file vouches for nothing
        limits.check_sparse_shape((shape[0], math.prod(shape[1:])), 0)
    return shape, is_fortran, dtype


def read_npz(path: Path, key: str | None) -> Any:
    """A NumPy array or a SciPy matrix."""
    from scipy import sparse

    if not zipfile.is_zipfile(path):
        raise InputError("It is not an .npz archive, or is cut short. Copy or write it again.")
    try:
        with np.load(path, allow_pickle=False) as archive:
            names = archive.files
            if "format" in names and "data" in names:
                shapes = _checked_shapes(archive.zip, names)
                limits.check_sparse_shape(archive["shape"].tolist(), math.prod(shapes["data"]))
                return sparse.load_npz(path)
            if key in names or (key is None and len(names) == 1):
                _checked_shapes(archive.zip, [key or names[0]])
                return archive[key or names[0]]
    except PrinaxError, MemoryError:
        raise
    except Exception as error:  # zipfile, zlib, NumPy and SciPy each have their own
        raise InputError(f"It is damaged ({error}). Copy or write it again.") from None
    remedy = advice("Name the data's with {key}.")
    raise InputError(f"It holds the arrays {', '.join(names)}. " + remedy)


def _checked_shapes(archive: zipfile.ZipFile, names: list[str]) -> dict[str, tuple[int, ...]]:
    """The shapes of these arrays, if they can be loaded."""
    members = {name: archive.getinfo(f"{name}.npy") for name in names}
    size = sum(member.file_size for member in members.values())
    packed = sum(member.compress_size for member in members.values())
    remedy = "Save it as .npy, which is read a window at a time."
    limits.ARRAY_INFLATION.check(size, packed, "It", remedy)
    require_memory(size, None, "Loading the .npz file", remedy)
    shapes = {}
    for name, member in members.items():
        with archive.open(member) as file:
            shapes[name] = _header(file, member.file_size)[0]
    return shapes
