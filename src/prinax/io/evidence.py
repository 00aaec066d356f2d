"""What a reader saw in a file beside its numbers, which the verdicts then weigh."""

from typing import NamedTuple

from prinax.io.header import Header


class OddCell(NamedTuple):
    """Text in a column of numbers. With a flag, as in "125 b", its number has been read."""

    row: int
    column: str
    text: str
    has_flag: bool


class Evidence(NamedTuple):
    header: Header
    #: No option or model has chosen the measurements, so any of them may yet prove not to be one.
    is_open: bool
    #: The labels that no option asked for. One of them may name the rows.
    open_labels: tuple[str, ...]
    #: Numeric columns that are among the labels too, as they were spelt, in case they are IDs.
    spelt: tuple[str, ...]
    weights: str | None
    odd_cells: tuple[OddCell, ...] = ()
    #: The format has a type for labels, so a name alone does not make one of a numeric column.
    declares_labels: bool = False
