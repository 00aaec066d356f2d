"""IDs and label columns, stored losslessly."""

import datetime
import json
import re
import struct
import zlib
from collections.abc import Callable
from decimal import Decimal
from importlib.util import find_spec
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from prinax._util.arrays import Array, portable_dtype
from prinax.compression.container import inflate, joined, pack_array, split, unpack_array
from prinax.errors import InputError
from prinax.messages import advice

_PLAIN_KINDS = "biufMm"
#: What JSON lacks is stored as an object with one of these keys.
_READERS: dict[str, Callable[[Any], Any]] = {
    "$datetime": lambda text: _moment(text),
    "$date": datetime.date.fromisoformat,
    "$time": datetime.time.fromisoformat,
    "$zoned": lambda pair: _moment(pair[0]).astimezone(ZoneInfo(pair[1])),
    "$bytes": bytes.fromhex,
    "$decimal": Decimal,
}


def pack_labels(name: str, values: Array) -> bytes:
    if values.ndim == 1 and values.dtype.kind in _PLAIN_KINDS:
        values = values.astype(portable_dtype(values.dtype), copy=False)
        return joined([values.dtype.str.encode(), pack_array(values)])
    try:
        text = json.dumps(values.tolist(), default=_tagged, separators=(",", ":")).encode()
    except TypeError as error:
        raise InputError(
            f"The label {name!r} cannot be stored exactly: {error}. "
            + advice("Convert it to text, or leave it out with {exclude}.")
        ) from None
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
    match value:
        case np.generic() | np.ndarray():
            return value.astype(portable_dtype(value.dtype)).tolist()
        case datetime.datetime():
            zone = getattr(value.tzinfo, "key", None) or getattr(value.tzinfo, "zone", None)
            text = value.isoformat()
            return {"$zoned": [text, zone]} if zone else {"$datetime": text}
        case datetime.date():
            return {"$date": value.isoformat()}
        case datetime.time():
            return {"$time": value.isoformat()}
        case bytes():
            return {"$bytes": value.hex()}
        case Decimal():
            return {"$decimal": str(value)}
    raise TypeError(f"it holds {value!r}")


def _moment(text: str) -> Any:
    """A datetime, or a pandas Timestamp for the nanoseconds that only a Timestamp writes."""
    if re.search(r"\.\d{9}", text) and find_spec("pandas"):
        import pandas as pd

        return pd.Timestamp(text)
    return datetime.datetime.fromisoformat(text)


def _untagged(mapping: dict[str, Any]) -> Any:
    tag = next(iter(mapping)) if len(mapping) == 1 else ""
    return _READERS[tag](mapping[tag]) if tag in _READERS else mapping
