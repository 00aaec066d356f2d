"""Weka's ARFF files, whose attributes are declared with their types.

liac-arff reads strings and sparse rows, which SciPy's reader does not.
"""

import io
import re
from dataclasses import replace
from typing import IO, Any

from prinax._util.forks import require_polars
from prinax.errors import InputError
from prinax.io.column_options import with_missing_codes
from prinax.io.dataset import Dataset
from prinax.io.frames.to_dataset import read_frame
from prinax.io.request import ReadRequest
from prinax.io.text.pieces import utf8_records

_ATTRIBUTE = re.compile(r"""(?i)\s*@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(\{.*\}|\w+).*\s*""")
# The library knows no dates, and would cut the fraction off a value that is declared an integer.
_READ_AS = {"date": "string", "integer": "numeric", "real": "numeric"}


def read_arff(stream: IO[bytes], request: ReadRequest) -> Dataset:
    require_polars("Reading ARFF")
    import arff
    import polars as pl

    chunks = utf8_records(stream, request.options["encoding"])
    try:
        content = arff.load(_plain(line.decode()) for chunk in chunks for line in io.BytesIO(chunk))
    except arff.ArffException as error:
        # The library fills in the first %d, and the message may quote a line with more signs.
        reason = error.message.replace("line %d", f"line {error.line}")
        raise InputError(
            f"It cannot be read as ARFF ({reason[:200].rstrip('.')}). Mend it."
        ) from None
    if not content["data"]:
        raise InputError("It has no rows of data. Check that the export finished.")
    columns = zip(content["attributes"], zip(*content["data"], strict=True), strict=True)
    frame = pl.DataFrame([_series(name, kind, cells) for (name, kind), cells in columns])
    dataset = replace(read_frame(frame, request), frame=None, place=lambda row: f"row {row + 1}")
    return with_missing_codes(dataset, request)


def _plain(line: str) -> str:
    """A declaration as the library takes it, and any other line as it is."""
    if not line.lstrip().startswith("@"):
        return line
    if (found := _ATTRIBUTE.fullmatch(line)) is None:
        return " ".join(line.split())
    name, kind = found.groups()
    if kind.lower() == "relational":
        raise InputError(
            f"Its attribute {name} is relational, and prinax does not read that. "
            "Flatten it in Weka first."
        )
    return f"@attribute {name} {_READ_AS.get(kind.lower(), kind)}"


def _series(name: str, kind: str | list[str], cells: tuple[Any, ...]) -> Any:
    import polars as pl

    if kind == "NUMERIC":
        return pl.Series(name, cells, pl.Float64)
    return pl.Series(name, [cell or "" for cell in cells], pl.Categorical)
