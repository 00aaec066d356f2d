"""Tabs that were doubled by a slip or to line columns up, told from cells that are missing."""

from collections import Counter
from typing import NamedTuple

from prinax.io.text.cells import Row


class SpareTabs(NamedTuple):
    """How a table of this width sheds the tabs that part no cells."""

    width: int
    #: Most rows have some, so an empty cell cannot mark the place of a missing value.
    are_usual: bool

    def closed_up(self, cells: list[str]) -> list[str]:
        """Unless that fills the row exactly, a stray tab may be any of its gaps, and stays."""
        if len(cells) <= self.width and not self.are_usual:
            return cells
        filled = _filled(cells)
        return filled if self.are_usual or len(filled) == self.width else cells


def spare_tabs(head: list[Row]) -> SpareTabs | None:
    """None if the first rows leave it open which empty cells are real."""
    sizes = [len(_filled(row.cells)) for row in head]
    width = max(sizes, default=0)
    full = [(row.cells, size) for row, size in zip(head, sizes, strict=True) if size > width / 2]
    if len(full) < 2:
        return None
    lengths = Counter(len(cells) for cells, _ in full[1:])
    if lengths[width] == max(lengths.values()):
        return SpareTabs(width, False)
    ends = {len("\t".join(cells).rstrip().split("\t")) for cells, _ in full[1:]}
    is_ragged = len(lengths) > 1 and len(ends) > 1
    return SpareTabs(width, True) if is_ragged and all(size == width for _, size in full) else None


def _filled(cells: list[str]) -> list[str]:
    """The first cell stays, since a column of IDs often has no name."""
    return [*cells[:1], *filter(str.strip, cells[1:])]
