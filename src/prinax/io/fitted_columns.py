"""Matching a table's columns to those of a fit: by name, or else by order, and never by guess."""

from collections.abc import Collection, Sequence

from prinax._util.words import listing
from prinax.errors import InputError
from prinax.io.dataset import Placement
from prinax.io.header import Header
from prinax.messages import advice


def match_columns(
    header: Header,
    names: Sequence[str] | None,
    placement: Placement | None = None,
    claimed: Collection[int | None] = (),
    allows_absent: bool = False,
) -> list[int] | None:
    """The table's column for each fitted one. Raises if the table lacks some of their names.

    `names` are the fitted columns'. With a `placement`, they were only made up. None means that
    one side has no names, so the table's measurements must be the fitted ones, in their order.
    `claimed` columns have another use, such as naming the rows.
    """
    if names is not None:
        # A pandas frame's default labels 0, 1, 2 are the same names as those of another frame.
        is_labelled = placement is None and all(name.isdecimal() for name in names)
        if header.given is not None or is_labelled:
            found = header.match(names)
            absent = [name for name, column in zip(names, found, strict=True) if column is None]
            if not absent or (allows_absent and placement is None and len(absent) < len(names)):
                return [column for column in found if column is not None]
            if header.given is not None and (placement is None or len(absent) < len(names)):
                raise InputError(
                    f"The model needs columns that the data lacks: {listing(absent)}. The data has "
                    f"{listing(header.names)}. "
                    + advice("Add or rename them, or if they name the rows, use {transpose=True}.")
                    + advice(" {absent='impute'} scores new rows without a few.")
                )
    if placement is None or not placement.fits(header.width):
        return None
    return None if set(claimed).intersection(placement.positions) else list(placement.positions)
