"""From whatever a user passed to a dataset. The table readers load only when they are needed."""

from typing import Any, Unpack

import numpy as np

from prinax.io.dataset import Dataset
from prinax.io.recognize import as_matrix, is_frame, is_paths, is_stream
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
    is_bare = type(data) is np.ndarray or not (is_frame(data) or is_paths(data) or is_stream(data))
    if is_bare and request.is_plain:
        return data if isinstance(data, Dataset) else Dataset(as_matrix(data))
    from prinax.io.reader import read_any

    return read_any(data, request)


def has_names(data: Any) -> bool:
    """Whether the data's columns can be matched by name."""
    if type(data) is np.ndarray:
        return False
    return isinstance(data, Dataset) or is_frame(data) or is_paths(data) or is_stream(data)
