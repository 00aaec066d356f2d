"""Matrix Market files.

SciPy's reader takes what it can of a number and drops the rest of the line, so 1e+05 becomes 1.
Here every character counts.
"""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from prinax._util import limits, tuning
from prinax._util.arrays import FLOAT64, Array
from prinax._util.forks import polars_can_run
from prinax.errors import InputError
from prinax.io.arrays import as_matrix, check_layout
from prinax.matrix.base import Matrix

_FIELDS = ("real", "double", "integer", "unsigned-integer", "pattern", "complex")
#: The factor between an entry and its mirror image.
_MIRRORS = {"general": 0, "symmetric": 1, "hermitian": 1, "skew-symmetric": -1}
_FORTRAN_EXPONENTS = bytes.maketrans(b"dD", b"ee")


@dataclass(frozen=True)
class _Header:
    is_sparse: bool
    field: str
    mirror: int
    shape: tuple[int, int]
    entries: int
    lines: int


def read_matrix_market(stream: IO[bytes]) -> Matrix:
    header = _header(stream)
    parts, count = [], 0
    for columns in _body(stream, header):
        count += len(columns[0])
        if count > header.entries:
            raise _malformed(f"it has more entries than the {header.entries:,} that it promises")
        positions = map(_positions, columns, header.shape if header.is_sparse else (), strict=False)
        values = np.ones(len(columns[0])) if header.field == "pattern" else columns[-1]
        parts.append((*positions, values))
    if count < header.entries:
        raise _malformed(f"it promises {header.entries:,} entries, and has {count:,}")
    if not parts:
        parts.append((np.zeros(0, np.int32),) * (3 if header.is_sparse else 1))
    joined = [np.concatenate(column) for column in zip(*parts, strict=True)]
    del parts
    return _sparse(header, *joined) if header.is_sparse else _dense(header, *joined)


def _malformed(reason: str) -> InputError:
    return InputError(f"It is not a whole Matrix Market file ({reason}). Write it again.")


def _line(stream: IO[bytes]) -> bytes:
    line = stream.readline(limits.LINE_BYTES.most + 1)
    limits.LINE_BYTES.check(len(line), "The start of a line", "Check that the file is whole.")
    return line


def _header(stream: IO[bytes]) -> _Header:
    banner, kind, form, field, symmetry, *_ = *_line(stream)[:200].lower().split(), *[b""] * 5
    is_known = form in (b"coordinate", b"array") and (form, field) != (b"array", b"pattern")
    field_name, mirror = field.decode("latin-1"), _MIRRORS.get(symmetry.decode("latin-1"))
    is_matrix = banner.lstrip(b"%") == b"matrixmarket" and kind == b"matrix"
    if not (is_matrix and is_known and field_name in _FIELDS) or mirror is None:
        raise _malformed("line 1 is not like '%%MatrixMarket matrix coordinate real general'")
    lines, is_sparse = 2, form == b"coordinate"
    while (line := _line(stream)) and line.lstrip()[:1] in (b"%", b""):
        lines += 1
    sizes = [_number(word) for word in line[:200].split()]
    is_whole = all(size is not None and 0 <= size < 2**63 and size % 1 == 0 for size in sizes)
    if len(sizes) != 2 + is_sparse or not is_whole:
        raise _malformed(f"line {lines} does not give its size")
    length, width, *listed = (int(size or 0) for size in sizes)
    check_layout((length, width), np.dtype(complex) if field_name == "complex" else FLOAT64)
    if mirror and length != width:
        raise _malformed(f"it is called symmetric, but is {length:,} by {width:,}")
    if is_sparse:
        limits.check_sparse_shape((length, width), listed[0])
    triangle = length * (length + mirror) // 2
    entries = listed[0] if is_sparse else triangle if mirror else length * width
    return _Header(is_sparse, field_name, mirror, (length, width), entries, lines)


def _number(word: bytes) -> float | None:
    try:
        return None if b"_" in word else float(word.translate(_FORTRAN_EXPONENTS))
    except ValueError:
        return None


def _body(stream: IO[bytes], header: _Header) -> Iterator[list[Array]]:
    """The columns of numbers, a chunk of lines at a time."""
    start, is_whole = header.lines + 1, "integer" in header.field
    width = 2 * header.is_sparse + (header.field != "pattern")  # the numbers on each line
    while chunk := stream.read(tuning.TEXT_CHUNK_BYTES) + _line(stream):
        columns = _parse_quickly(chunk, width, is_whole)
        if columns is None:
            lines, columns = chunk.count(b"\n"), _parse(chunk, width, is_whole, start)
        else:
            lines = len(columns[0])
        start += lines
        if columns:
            yield columns


def _parse_quickly(chunk: bytes, width: int, is_whole: bool) -> list[Array] | None:
    """None unless the chunk is long, and has plain numbers with one space between them."""
    if len(chunk) < tuning.FAST_MARKET_BYTES or not polars_can_run():
        return None
    import polars as pl

    value = pl.Int64 if is_whole else pl.Float64
    schema = {str(at): pl.Int32 if width > 1 and at < 2 else value for at in range(width)}
    try:
        frame = pl.read_csv(chunk, has_header=False, separator=" ", quote_char=None, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    columns = frame.get_columns()
    return None if any(c.has_nulls() for c in columns) else [c.to_numpy() for c in columns]


def _parse(chunk: bytes, width: int, is_whole: bool, start: int) -> list[Array]:
    if b"%" in chunk:
        chunk = b"\n".join(line.partition(b"%")[0] for line in chunk.split(b"\n"))
    if not chunk.strip():
        return []
    is_whole = is_whole and not chunk.translate(None, b"0123456789+- \t\r\n")
    text = chunk.translate(_FORTRAN_EXPONENTS)
    for dtype in (np.int64, np.float64) if is_whole else (np.float64,):
        try:
            table = np.loadtxt(io.BytesIO(text), dtype, comments=None, ndmin=2, encoding="latin-1")
        except ValueError:
            continue
        if table.shape[1] == width:
            return [np.ascontiguousarray(column) for column in table.T]
    for number, line in enumerate(io.BytesIO(chunk), start):
        words = line.split(maxsplit=width)
        if words and (len(words) != width or None in map(_number, words)):
            shown = line.strip()[:60].decode(errors="replace")
            raise _malformed(f"line {number:,} is {shown!r}, where {width} numbers belong")
    raise _malformed(f"the lines from {start:,} on do not end in line feeds")


def _positions(numbers: Array, size: int) -> Array:
    is_bad = (numbers < 1) | (numbers > size)
    if numbers.dtype.kind == "f":
        is_bad |= numbers != np.floor(numbers)
    if is_bad.any():
        raise _malformed(f"it has the index {numbers[is_bad][0]}, where 1 to {size:,} belong")
    return (numbers - 1).astype(np.int32 if size < 2**31 else np.int64, copy=False)


def _sparse(header: _Header, rows: Array, columns: Array, values: Array) -> Matrix:
    from scipy import sparse

    if header.mirror:
        is_off = rows != columns
        if (rows > columns).any() and (rows < columns).any():
            raise _malformed("it is called symmetric, but has entries in both triangles")
        if header.mirror < 0 and values[~is_off].any():
            raise _malformed("it is called skew-symmetric, but its diagonal is not zero")
        rows, columns = np.r_[rows, columns[is_off]], np.r_[columns, rows[is_off]]
        values = np.r_[values, header.mirror * values[is_off]]
    return as_matrix(sparse.coo_array((values, (rows, columns)), header.shape))


def _dense(header: _Header, values: Array) -> Matrix:
    """The values run down the columns: of the lower triangle alone, if there is a symmetry."""
    if not header.mirror:
        return as_matrix(values.reshape(header.shape, order="F"))
    matrix = np.zeros(header.shape, values.dtype)
    columns, rows = np.triu_indices(len(matrix), int(header.mirror < 0))
    matrix[columns, rows] = header.mirror * values
    matrix[rows, columns] = values
    return as_matrix(matrix)
