"""The limits on input. Each stands above what people really bring; docs/limits.md lists them."""

from dataclasses import dataclass

from prinax.errors import InputError


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str

    def check(self, count: int, subject: str, remedy: str) -> None:
        """Refuse `subject`, such as "Line 3", if it has more than the limit allows."""
        if count > self.most:
            raise InputError(
                f"{subject} has {count:,} {self.unit}, and the limit is {self.most:,}. " + remedy
            )


@dataclass(frozen=True)
class Ratio:
    """A limit on the size that a file claims: `most` units for each `per` that it really holds.

    A claim of up to `free` units always passes.
    """

    most: int
    unit: str
    per: str
    free: int

    def check(self, count: int, held: int, subject: str, remedy: str) -> None:
        if count > max(self.free, self.most * held):
            raise InputError(
                f"{subject} has {count:,} {self.unit} for {held:,} {self.per}s, and the limit is "
                f"{self.most:,} for each. " + remedy
            )


LINE_BYTES = Limit(100_000_000, "bytes")
LINE_CELLS = Limit(5_000_000, "cells")
SPARSE_SIDE = Ratio(10, "rows or columns", "stored value", free=50_000_000)
STORED_CELLS = Ratio(1_000, "cells", "byte", free=100_000_000)
SHEET_EXTENT = Ratio(20, "cells", "filled cell", free=2_000_000)
TEXT_INFLATION = Ratio(500, "unpacked bytes", "packed byte", free=30_000_000)
ARRAY_INFLATION = Ratio(500, "unpacked bytes", "packed byte", free=500_000_000)
MDS_POINTS = Limit(100_000, "points")


def check_sparse_shape(shape: tuple[int, ...], entries: int) -> None:
    """Refuse a shape far larger than its entries, since even an empty row takes memory."""
    remedy = "Check its shape, or drop the empty rows and columns."
    SPARSE_SIDE.check(max(shape, default=0), entries, "Its matrix", remedy)


def check_stored_cells(cells: int, size: int) -> None:
    remedy = "Check that it was written whole, or store it as a sparse matrix."
    STORED_CELLS.check(cells, size, "It", remedy)
