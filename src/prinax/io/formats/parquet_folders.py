"""A table that is a folder of Parquet files, as Spark, Hive, Dask and Arrow write it."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from prinax._util.words import listing
from prinax.errors import InputError

#: Each file, with the values that folders such as year=2024 give to all its rows.
Parts = dict[Path, dict[str, str | None]]

_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}
_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"


def parts_in(folder: Path) -> Parts:
    """In natural order, so that part.10 follows part.9. Names with _ or . first are not data."""
    for pattern, kind in _LOGS.items():
        if any(folder.glob(pattern)):
            raise InputError(
                f"It is a {kind} table, whose files also hold rows that were deleted or replaced. "
                "Export the current rows as plain Parquet."
            )
    parts: Parts = {}
    for path in sorted(folder.rglob("*"), key=_natural_order):
        names = path.relative_to(folder).parts
        is_hidden = any(n.startswith(".") or (n.startswith("_") and "=" not in n) for n in names)
        if not is_hidden and path.is_file() and _is_parquet(path):
            keys = (name.split("=", 1) for name in names[:-1] if "=" in name)
            parts[path] = {unquote(k): None if v == _NULL_KEY else unquote(v) for k, v in keys}
    return parts


def _natural_order(path: Path) -> list[Any]:
    pieces = re.split(r"(\d+)", path.as_posix())
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)]


def _is_parquet(path: Path) -> bool:
    """Hive gives its parts no extension."""
    with path.open("rb") as file:
        return path.suffix.lower() in (".parquet", ".pq") or file.read(5) == b"PAR1\x15"


def scan_parts(parts: Parts) -> list[Any]:
    """A lazy frame for each part, all with the same columns and types."""
    scans = [pl.scan_parquet(path, glob=False, low_memory=True) for path in parts]
    scans = [_with_keys(scan, keys) for scan, keys in zip(scans, parts.values(), strict=True)]
    if len(scans) == 1:
        return scans
    schemas = dict(zip(parts, (scan.collect_schema() for scan in scans), strict=True))
    first, usual = next(iter(schemas.items()))
    for path, schema in schemas.items():
        if different := sorted(set(schema) ^ set(usual)):
            raise InputError(
                f"Only one of {first} and {path} has {listing(different)}. "
                "The parts of a table need the same columns."
            )
    empty = (pl.DataFrame(schema={name: own[name] for name in usual}) for own in schemas.values())
    shared = pl.concat(empty, how="vertical_relaxed").schema
    for path, schema in schemas.items():
        for name, dtype in schema.items():
            if dtype.is_numeric() and not shared[name].is_numeric():
                raise InputError(
                    f"Column {name!r} holds numbers in {path}, but not in every part. "
                    "Give it one type."
                )
    return [_as_schema(*pair, shared) for pair in zip(scans, schemas.values(), strict=True)]


def _as_schema(scan: Any, own: Any, shared: Any) -> Any:
    """Columns are taken by position, since polars reads a name such as * as a pattern."""
    if list(own.items()) == list(shared.items()):
        return scan
    places = {name: at for at, name in enumerate(own)}
    return scan.select(pl.nth(places[name]).cast(dtype) for name, dtype in shared.items())


def _with_keys(scan: Any, keys: dict[str, str | None]) -> Any:
    stored = scan.collect_schema()
    added = {name: pl.lit(value, pl.String) for name, value in keys.items() if name not in stored}
    return scan.with_columns(**added) if added else scan
