"""IDs and label columns, stored losslessly."""

import datetime
import json
import struct
import zlib
from typing import Any

import numpy as np

from prinax.arrays import Array
from prinax.compression.container import inflate, joined, pack_array, split, unpack_array
from prinax.errors import InputError

_TIMES = {"datetime": datetime.datetime, "date": datetime.date, "time": datetime.time}
_PLAIN_KINDS = "biufMm"


def pack_labels(values: Array) -> bytes:
    if values.dtype.kind in _PLAIN_KINDS:
        return joined([values.dtype.str.encode(), pack_array(values)])
    text = json.dumps(values.tolist(), default=_tagged, separators=(",", ":")).encode()
    return joined([b"json", zlib.compress(text), struct.pack("<Q", len(text))])


def unpack_labels(data: bytes, count: int) -> Array:
    kind, packed, *length = split(data)
    if kind != b"json":
        if (dtype := np.dtype(kind.decode())).kind not in _PLAIN_KINDS:
            raise ValueError("a label has an unknown type")
        return unpack_array(packed, count, dtype)
    text = inflate(packed, min(struct.unpack("<Q", length[0])[0], 2**30))
    return np.fromiter(json.loads(text, object_hook=_untagged), object, count)


def _tagged(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, np.generic):
        return value.item()
    for name, kind in _TIMES.items():
        if isinstance(value, kind):
            return {f"${name}": value.isoformat()}  # type: ignore[attr-defined]
    raise InputError(
        f"The label {value!r} ({type(value).__name__}) cannot be stored exactly. Convert that "
        "column to text, or leave it out with exclude."
    )


def _untagged(mapping: dict[str, Any]) -> Any:
    for name, kind in _TIMES.items():
        if list(mapping) == [f"${name}"]:
            return kind.fromisoformat(mapping[f"${name}"])  # type: ignore[attr-defined]
    return mapping
