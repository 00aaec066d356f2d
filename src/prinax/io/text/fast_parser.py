"""Parsing a regular piece of delimited text with polars."""

import re
from typing import Any

import numpy as np

from prinax._util.arrays import Array
from prinax._util.forks import polars_can_run
from prinax.io.text.cells import NumberFormat
from prinax.io.text.pieces import Piece


def parse_quickly(
    piece: Piece, width: int, numeric: list[int], texts: list[int], numbers: NumberFormat
) -> tuple[Array, Any] | None:
    """The numeric columns and the whole frame, or None where polars might read it another way."""
    if not polars_can_run():
        return None
    import polars as pl

    data, separator, has_comma = piece.data, piece.separator.encode(), numbers.decimal == ","
    if piece.tabs and piece.tabs.are_usual:
        return None
    if (b'"' in data and separator + b' "' in data) or (has_comma and re.search(rb"\.\d", data)):
        return None
    names, is_numeric = [str(column) for column in range(width)], set(numeric).difference(texts)
    schema = {name: pl.Float64 if at in is_numeric else pl.String for at, name in enumerate(names)}
    spelling = numbers.last_missing
    try:
        frame = pl.read_csv(
            data,
            has_header=False,
            separator=piece.separator,
            schema=schema,
            decimal_comma=has_comma,
            null_values={names[column]: spelling for column in numeric} if spelling else None,
        )
    except pl.exceptions.PolarsError:
        return None
    if len(frame) != piece.count(b"\n"):
        return None
    # polars pads a short row with nulls, and keeps a blank one.
    may_be_padded = frame.to_series(width - 1).has_nulls()
    if may_be_padded and piece.count(separator) != len(frame) * (width - 1):
        return None
    if not numeric:
        has_blank = frame.select(pl.all_horizontal(pl.all().str.strip_chars().fill_null("") == ""))
        return None if has_blank.to_series().any() else (np.empty((len(frame), 0)), frame)
    chosen = frame if numeric == list(range(width)) else frame[:, numeric]
    try:  # numbers that were also wanted as text
        values = (chosen if len(is_numeric) == len(numeric) else chosen.cast(pl.Float64)).to_numpy()
    except pl.exceptions.PolarsError:
        return None
    if np.isnan(values[np.isnan(values[:, 0])]).all(axis=1).any():
        return None
    if codes := numbers.missing_codes:
        values = np.where(np.isin(values, codes), np.nan, values)
    if numbers.decimal is None and (np.floor(values) < values).any():
        return None  # the first fractions settle the decimal mark
    return values, frame
