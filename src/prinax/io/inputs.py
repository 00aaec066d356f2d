"""The way in to reading: from whatever a user passed to a dataset."""

from typing import Any, Unpack, cast

from prinax.io.dataset import Dataset, array_dataset
from prinax.io.recognize import TABLE_KINDS, is_field, kind_of
from prinax.io.request import PLAIN_REQUEST, ReadRequest
from prinax.options import ReadOptions, spelling_out


@spelling_out(ReadOptions)
def read(data: Any, **options: Unpack[ReadOptions]) -> Dataset:
    """Read a table once, to fit, transform or chart it. `fit` takes the same options.

    A table that would take over a third of `memory` is kept in a temporary file.

    Parameters
    ----------
    data
        A path, a glob or several paths ("-" is standard input), a frame, or an array.
    **options
    """
    return as_dataset(data, ReadRequest.from_keywords(options))


def as_dataset(data: Any, request: ReadRequest = PLAIN_REQUEST) -> Dataset:
    """The dataset for any input. An array that is wanted as it is loads no reader."""
    kind = kind_of(data)
    if kind not in TABLE_KINDS and request.is_plain:
        if kind == "dataset":
            return cast("Dataset", data)
        if not is_field(data):
            return array_dataset(data, kind)
    from prinax.io.dispatch import read_any

    return read_any(data, kind, request)
