"""Tables in delimited text."""

from typing import IO

from prinax._util.threads import read_ahead
from prinax.io.dataset import Dataset
from prinax.io.request import ReadRequest
from prinax.io.text.body import Body
from prinax.io.text.cells import NumberFormat, Row
from prinax.io.text.layout import find_layout
from prinax.io.text.pieces import DelimitedText


def read_delimited(stream: IO[bytes], request: ReadRequest) -> Dataset:
    numbers = NumberFormat(request.options["decimal"], request.options["na"])
    text = DelimitedText(stream, request, numbers)
    head = _squared(text.head()) if request.triangle else text.head()
    layout = find_layout(head, numbers, request.options["header"])
    body = Body(layout, numbers, request, text.separator)
    for piece in read_ahead(text.pieces(layout.sample[0].line)):
        body.add_piece(piece)
    return body.finish()


def _squared(head: list[Row]) -> list[Row]:
    """The rows of a triangle, padded to one length."""
    lengths = {len(row.cells) for row in head}
    return [row.padded(max(lengths)) for row in head] if len(lengths) > 2 else head
