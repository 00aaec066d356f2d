"""Typed columns that are text only because of the words that the user calls missing."""

from typing import Any

from prinax.io.text.cells import spellings


def pandas_without_words(frame: Any, na: Any) -> Any:
    import pandas as pd

    words, frame = spellings(na), frame.copy(deep=False)
    for at, dtype in enumerate(frame.dtypes):
        if dtype.name not in ("object", "str", "string"):
            continue
        cells = frame.iloc[:, at]
        is_word = cells.astype(str).str.strip().str.lower().isin(words)
        if is_word.any():
            rest = cells.mask(is_word)
            values = pd.to_numeric(rest, errors="coerce")
            if values.count() == rest.count() > 0:
                frame.isetitem(at, values.astype(float))
    return frame


def polars_without_words(parts: list[Any], na: Any) -> list[Any]:
    """For the lazy frames that make up one table."""
    import polars as pl

    whole, mended = pl.concat(parts), []
    for at, dtype in enumerate(whole.collect_schema().dtypes()):
        if dtype != pl.String:
            continue
        cells = pl.nth(at).str.strip_chars()
        is_word = cells.str.to_lowercase().is_in(spellings(na))
        values = pl.when(~is_word).then(cells.cast(pl.Float64, strict=False))
        counts = whole.select(words=is_word.sum(), numbers=values.count(), filled=cells.count())
        words, numbers, filled = counts.collect(engine="streaming").row(0)
        if words and numbers and words + numbers == filled:
            mended.append(values)
    return [part.with_columns(mended) for part in parts]
