"""Tables in delimited text."""

from typing import IO

from prinax._util.threads import read_ahead
from prinax.io.dataset import Dataset
from prinax.io.request import ReadRequest
from prinax.io.text.body import Body
from prinax.io.text.cells import NumberFormat, Row
from prinax.io.text.delimited import DelimitedText
from prinax.io.text.layout import find_layout


def read_delimited(stream: IO[bytes], reading: ReadRequest) -> Dataset:
    numbers = NumberFormat(reading.decimal, reading.na)
    text = DelimitedText(stream, reading, numbers)
    head = _squared(text.head()) if reading.triangle else text.head()
    layout = find_layout(head, numbers, reading.header)
    body = Body(layout, numbers, reading, text.separator)
    for piece in read_ahead(text.pieces(layout.sample[0].line)):
        body.add_piece(piece)
    return body.finish()


def _squared(head: list[Row]) -> list[Row]:
    """The rows of a triangle, padded to one length."""
    lengths = {len(row.cells) for row in head}
    return [row.padded(max(lengths)) for row in head] if len(lengths) > 2 else head
