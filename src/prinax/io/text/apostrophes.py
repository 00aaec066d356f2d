"""Apostrophes that keep text in a CSV file as it is, in a spreadsheet and when it is read back.

Text that a spreadsheet would run gets one in front. Text with a space at either end, which the
reader would strip, gets one at each end. Text that already looks guarded is guarded once more.
"""

import re
from typing import Any

_FORMULA = r"^'*[=+\-@\t\r]"
_SPACE_AT_END = r"^'*[\s\x1c-\x1f]|[\s\x1c-\x1f]'*$"
_PLAIN_NUMBER = r"^[+-]?\d+(\.\d+)?$"


def guarded(texts: Any) -> Any:
    """A polars series of text, as it is written."""
    if not texts.str.contains(f"{_FORMULA}|{_SPACE_AT_END}").any():
        return texts
    is_formula = texts.str.contains(_FORMULA) & ~texts.str.contains(_PLAIN_NUMBER)
    prefixed = "'" + texts
    enclosed = prefixed + "'"
    return enclosed.zip_with(
        texts.str.contains(_SPACE_AT_END), prefixed.zip_with(is_formula, texts)
    )


def unguarded(text: str) -> str:
    """A cell as it was before it was written."""
    if not text.startswith("'"):
        return text
    if text.endswith("'"):
        inner = text[1:-1]
        if (bare := inner.strip("'")) != bare.strip():
            return inner
    return text[1:] if re.match(_FORMULA, text[1:]) else text
