"""Tables in delimited text."""

from typing import IO

from prinax._util.threads import read_ahead
from prinax.io.dataset import Dataset
from prinax.io.request import ReadRequest
from prinax.io.text.body import Body
from prinax.io.text.cells import NumberFormat
from prinax.io.text.distance_table import squared, with_margins
from prinax.io.text.layout import find_layout
from prinax.io.text.pieces import DelimitedText


def read_delimited(stream: IO[bytes], request: ReadRequest) -> Dataset:
    numbers = NumberFormat(request.options["decimal"], request.options["na"])
    text = DelimitedText(stream, request, numbers)
    head = text.head
    if request.triangle:
        head = squared(head)
        request = with_margins(request, head, numbers)
    layout = find_layout(head, numbers, request.options["header"])
    body = Body(layout, numbers, request, text.separator)
    for piece in read_ahead(text.pieces(layout.sample[0].line)):
        body.add_piece(piece)
    return body.finish()
