"""The columns of a frame, whichever library it is from.

pandas and polars each have a table of their own. A layer such as narwhals asks for each column in
turn, which for a wide pandas frame takes longer than the fit, and it refuses repeated names.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Any, Protocol

from prinax._util.arrays import Array, DType
from prinax.errors import InputError
from prinax.io.coded import Coded
from prinax.io.dataset import FrameStyle
from prinax.io.roles import Roles
from prinax.io.text.cells import Kind
from prinax.matrix.base import Matrix

SAMPLE_ROWS = 1000


class TypedTable(Protocol):
    """A column of vectors, say v, counts as the columns v_0, v_1 and so on."""

    names: list[str]
    kinds: list[Kind]
    #: In the library's own terms.
    dtypes: list[Any]
    #: The columns that are entries of vectors.
    in_vectors: set[int]
    has_header: bool
    index: Array | None
    index_name: str

    def is_plain_text(self, column: int) -> bool: ...

    def numpy_dtype(self, column: int) -> DType:
        """Also for a column that may hold nulls, which is read as floats."""

    def sample(self, column: int) -> list[Any]: ...

    def labels(self, column: int) -> Array:
        """One entry for each row, which loses nothing."""

    def coded(self, column: int) -> Coded:
        """`labels`, without a Python object for each row."""

    def numbers(self, column: int) -> Array: ...

    def matrix(self, columns: list[int]) -> Matrix: ...

    def style(self, roles: Roles) -> FrameStyle: ...


def vector_length(lengths: Iterable[int]) -> int:
    """The length that nearly all of a column's lists share, or 0 if they are mere lists."""
    counts = Counter(lengths)
    length, count = counts.most_common(1)[0] if counts else (0, 0)
    return length if count >= 0.9 * counts.total() else 0


def uneven_vectors(name: str, usual: int, other: int) -> InputError:
    return InputError(
        f"Column {name!r} holds vectors of different lengths, such as {usual} and {other}. "
        "Make them equal, or leave the column out."
    )
