"""Files that hold a bare matrix: .npy, SciPy's sparse .npz, and Matrix Market."""

import gzip
import io
import math
import zipfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from prinax.errors import InputError
from prinax.sources.base import Source
from prinax.sources.file import FileSource
from prinax.sources.memory import ArraySource
from prinax.sources.recognize import as_source, check_layout
from prinax.text import format_bytes

_LOADED_BYTES = 2**25


def read_npy(path: Path) -> tuple[Source, tuple[int, ...]]:
    """The source, and the shape of one row: a stack of images gives a row for each image."""
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        try:
            is_first = np.lib.format.read_magic(file) == (1, 0)
            read_header = getattr(np.lib.format, f"read_array_header_{1 if is_first else 2}_0")
            shape, is_fortran, dtype = read_header(file)
        except Exception as error:  # NumPy's parser lets several kinds through
            raise InputError(f"It is not a NumPy array file ({error}). Save it again.") from None
        flat = (shape[0], math.prod(shape[1:])) if shape else shape
        check_layout(flat, dtype)
        size, found = math.prod(shape) * dtype.itemsize, path.stat().st_size - file.tell()
        if found < size:
            raise InputError(
                f"It is cut short: its header promises {format_bytes(size)}, and "
                f"{format_bytes(found)} follow. Copy or write it again."
            )
        if size <= _LOADED_BYTES or (is_fortran and len(shape) > 2):
            values = np.fromfile(file, dtype, math.prod(shape))
            values = values.reshape(shape, order="F" if is_fortran else "C")
            return ArraySource(values.reshape(flat)), shape[1:]
        stack.pop_all()
        source = FileSource(file, file.tell(), flat[::-1] if is_fortran else flat, dtype)
        return source.transposed() if is_fortran else source, shape[1:]


def read_npz(path: Path, key: str | None) -> Source:
    from scipy import sparse

    if not zipfile.is_zipfile(path):
        raise InputError("It is not an .npz archive, or is cut short. Copy or write it again.")
    try:
        with np.load(path, allow_pickle=False) as archive:
            names = archive.files
            if "format" in names and "data" in names:
                return as_source(sparse.load_npz(path))
            if key in names or (key is None and len(names) == 1):
                return as_source(archive[key or names[0]])
    except InputError:
        raise
    except Exception as error:  # zipfile, zlib, NumPy and SciPy each have their own
        raise InputError(f"It is damaged ({error}). Copy or write it again.") from None
    raise InputError(f"It holds the arrays {', '.join(names)}. Name the data's with --key.")


def read_matrix_market(path: Path) -> Source:
    from scipy.io import mmread

    text = path.read_bytes()
    text = gzip.decompress(text) if path.suffix.lower() == ".gz" else text
    try:
        # SciPy's parser can crash on a last line that has no end, or that holds a zero byte.
        matrix = mmread(io.BytesIO(text.replace(b"\0", b"?") + b"\n"), spmatrix=False)
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"It is not a whole Matrix Market file ({error}). Write it again."
        ) from None
    return as_source(matrix)
