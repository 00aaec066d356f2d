"""Distances as PHYLIP and mothur write them: a count, then a name and distances for each point."""

import re
from collections.abc import Callable
from typing import IO

import numpy as np

from prinax._util.words import counted
from prinax.errors import InputError
from prinax.io.column_options import with_roles
from prinax.io.dataset import Dataset
from prinax.io.header import Header
from prinax.io.request import ReadRequest
from prinax.io.text.cells import NotANumberError, NumberFormat, Row
from prinax.io.text.pieces import utf8_records
from prinax.matrix.dense import DenseMatrix

#: A lone count, and soon a line of several cells, which a condensed matrix does not have.
_START = re.compile(r"\ufeff?\s*([2-9]|[1-9]\d+)[ \t]*[\r\n]\s*(\S+\s+)?\S+[ \t]+\S")
_NAME_WIDTH = 10
#: The columns that a row holds: all, or a lower or upper triangle without or with the diagonal.
_FORMS: tuple[Callable[[int, int], range], ...] = (
    lambda row, size: range(size),
    lambda row, size: range(row),
    lambda row, size: range(row + 1),
    lambda row, size: range(row + 1, size),
    lambda row, size: range(row, size),
)


def is_phylip(head: bytes) -> bool:
    return _START.match(head.decode(errors="replace")) is not None


def read_phylip(stream: IO[bytes], request: ReadRequest) -> Dataset:
    text = b"".join(utf8_records(stream, request.options["encoding"])).decode()
    (_, count), *lines = (each for each in enumerate(text.split("\n"), 1) if each[1].strip())
    size = int(count)
    records = lines if len(lines) == size else _unwrapped(lines)
    if len(records) != size:
        raise InputError(
            f"Its first line counts {size:,} points, as in PHYLIP's format, but the rows below "
            f"name {len(records):,}. Mend the count, or check that the file is whole."
        )
    rows, form = _rows_and_form(records)
    numbers = NumberFormat(request.options["decimal"], request.options["na"])
    numbers.settle((cell for row in rows for cell in row.cells[1:]), None)
    matrix = np.full((size, size), np.nan)
    for at, (line, cells) in enumerate(rows):
        columns = form(at, size)
        try:
            matrix[at, columns.start : columns.stop] = numbers.numbers(cells[1:])
        except NotANumberError:
            raise InputError(f"Line {line} has a distance that is not a number. Mend it.") from None
    ids, starts = [row.cells[0] for row in rows], [row.line for row in rows]
    dataset = Dataset(
        DenseMatrix(matrix),
        names=tuple(Header(ids, size).names),
        ids=np.array(ids, object),
        place=lambda row: f"line {starts[row]}",
    )
    return with_roles(dataset, request)


def _unwrapped(lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """A long row goes on in lines that are indented."""
    records: list[tuple[int, list[str]]] = []
    for number, line in lines:
        if not (records and line[0].isspace()):
            records.append((number, []))
        records[-1][1].append(line)
    return [(number, "".join(parts)) for number, parts in records]


def _rows_and_form(records: list[tuple[int, str]]) -> tuple[list[Row], Callable[[int, int], range]]:
    """Each row's name and distances, and the form whose lengths they have."""
    size, misfits = len(records), []
    for split in (str.split, _split_after_tab, _split_after_padded_name):
        rows = [Row(number, split(line)) for number, line in records]
        if len({row.cells[0] for row in rows}) == 1:  # the first word of "Strain 1", "Strain 2"
            continue
        for form in _FORMS:
            wanted = ((row, len(form(at, size))) for at, row in enumerate(rows))
            misfits.append([(row, count) for row, count in wanted if len(row.cells) - 1 != count])
            if not misfits[-1]:
                return rows, form
    if not misfits:
        raise InputError("All its points have one name. Give each its own.")
    row, count = min(misfits, key=len)[0]
    raise InputError(
        f"Line {row.line} has {counted(len(row.cells) - 1, 'distance')} after its name, and "
        f"needs {count:,}. Mend the line."
    )


def _split_after_tab(line: str) -> list[str]:
    name, _, rest = line.partition("\t")
    return [name.strip(), *rest.split()]


def _split_after_padded_name(line: str) -> list[str]:
    if "\t" in line[:_NAME_WIDTH]:
        return _split_after_tab(line)
    return [line[:_NAME_WIDTH].strip(), *line[_NAME_WIDTH:].split()]
