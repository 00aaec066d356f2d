"""The header and IDs of a table of distances, which its shape tells even if they are numbers."""

import re

from prinax.io.request import ReadRequest
from prinax.io.text.cells import Kind, NumberFormat, Row

_ZERO_OR_BLANK = re.compile(r"\s*(-?0+([.,]0*)?([eE][+-]?0+)?)?\s*")


def squared(head: list[Row]) -> list[Row]:
    """The rows of a triangle, padded to one length."""
    lengths = {len(row.cells) for row in head}
    return [row.padded(max(lengths)) for row in head] if len(lengths) > 2 else head


def with_margins(request: ReadRequest, head: list[Row], numbers: NumberFormat) -> ReadRequest:
    """The request, with the header and the column of IDs that the first rows show."""
    rows = [[cell.strip() for cell in row.cells] for row in head if not row.is_blank()]
    if len(rows) < 2 or len(rows[-1]) < 2 or Kind.TEXT in map(numbers.kind, rows[0][1:]):
        return request
    if (margins := _margins(rows, numbers)) is None:
        return request
    has_header, has_ids = margins
    if request.options["header"] not in (None, has_header):
        return request
    request = request.with_options(header=has_header)
    if request.chooses_columns or not has_ids:
        return request
    return request.with_options(id=0)


def _margins(rows: list[list[str]], numbers: NumberFormat) -> tuple[bool, bool] | None:
    """Whether the first row holds names, and whether the first column does."""
    top, firsts = rows[0], {row[0] for row in rows[1:]}
    has_corner = numbers.kind(top[0]) is not Kind.NUMBER or len(top) == len(rows[1]) - 1
    if has_corner and len(firsts) == len(rows) - 1 > 1 and firsts <= set(top):
        return True, True
    for down, across in ((False, False), (False, True), (True, False)):
        diagonal = ("".join(row[at : at + 1]) for at, row in enumerate(rows[down:], across))
        if all(map(_ZERO_OR_BLANK.fullmatch, diagonal)):
            return down, across
    return None
