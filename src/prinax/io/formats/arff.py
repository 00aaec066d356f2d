"""Weka's ARFF files, whose attributes are declared with their types.

liac-arff reads strings and sparse rows, which SciPy's reader does not.
"""

import io
import re
from dataclasses import replace
from typing import IO, Any

import numpy as np

from prinax._util.arrays import FLOAT64
from prinax._util.forks import require_polars
from prinax.errors import InputError
from prinax.io.builder import DatasetBuilder
from prinax.io.column_options import with_missing_codes
from prinax.io.dataset import Dataset
from prinax.io.frames.to_dataset import typed_roles
from prinax.io.header import Header
from prinax.io.request import ReadRequest
from prinax.io.text.pieces import utf8_records
from prinax.io.turned_choices import before_turn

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
    return with_missing_codes(_dataset(frame, request), request)


def _dataset(frame: Any, request: ReadRequest) -> Dataset:
    """Built as one batch of Parquet is, so that it is judged as a file."""
    from prinax.io.frames.polars_table import PolarsTable

    table = PolarsTable(frame)
    header = Header(table.names, len(table.names))
    roles = typed_roles(header, table, before_turn(request, header))
    builder = DatasetBuilder(header, roles, request, FLOAT64, "row")
    values = table.matrix(roles.numeric).read(slice(0, len(frame))).dense()
    builder.add(values, [table.labels(c) for c in roles.texts], 1 + np.arange(len(frame)))
    dataset = builder.finish(roles.notes)
    evidence = dataset.evidence and dataset.evidence._replace(declares_labels=True)
    return replace(dataset, evidence=evidence)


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
