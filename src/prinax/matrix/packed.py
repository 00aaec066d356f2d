"""The CF conventions: attributes that say which stored numbers are missing, and their scale."""

import base64
from dataclasses import dataclass
from typing import Any

import numpy as np

from prinax._util.arrays import FLOAT64, Array, DType, quiet, result_dtype
from prinax.errors import InputError

#: What netCDF leaves in a cell that was never written. For bytes, it counts as a value.
NETCDF_FILL = 9.969209968386869e36
_NETCDF_WHOLE_FILLS = {"i2": 1 - 2**15, "i4": 1 - 2**31, "i8": 2 - 2**63}
_NETCDF_WHOLE_FILLS |= {"u2": 2**16 - 1, "u4": 2**32 - 1, "u8": 2**64 - 2}


@dataclass(frozen=True)
class Packing:
    """A value is `stored * scale + offset`. It is missing if it is a code, or out of range."""

    #: The stored bits are read as this type, which differs from theirs under `_Unsigned`.
    stored: DType
    codes: Array
    low: Any
    high: Any
    scale: float
    offset: float

    @property
    def is_scaled(self) -> bool:
        return self.scale != 1 or self.offset != 0

    @property
    def is_masked(self) -> bool:
        return bool(len(self.codes)) or self.low is not None or self.high is not None

    @property
    def dtype(self) -> DType:
        if self.is_scaled:
            return FLOAT64
        return result_dtype(self.stored) if self.is_masked else self.stored

    def unpack(self, stored: Array) -> Array:
        stored = stored.astype(self.stored, copy=False)
        if not (self.is_scaled or self.is_masked):
            return stored
        values = stored.astype(self.dtype)
        if self.is_scaled:
            values *= self.scale
            values += self.offset
        is_missing = np.isin(stored, self.codes)
        for bound, is_beyond in ((self.low, np.less), (self.high, np.greater)):
            if bound is not None:
                is_missing |= self._beyond(bound, is_beyond, stored, values)
        values[is_missing] = np.nan
        return values

    def _beyond(self, bound: Any, is_beyond: Any, stored: Array, values: Array) -> Any:
        """Which cells lie beyond a bound. A float that bounds integers is in unpacked units."""
        if bound.dtype.kind == "f" and stored.dtype.kind != "f" and self.is_scaled:
            # A value on the bound was moved by up to half a step when it was packed.
            return is_beyond(values, bound) & (abs(values - bound) > abs(self.scale) / 2)
        return is_beyond(stored, bound)


@quiet
def packing_of(array: Any) -> Packing:
    """What the attributes of an HDF5 or Zarr array declare."""
    attributes, given = array.attrs, np.dtype(array.dtype)
    stored = given
    kind = {"true": "u", "false": "i"}.get(attribute_text(attributes.get("_Unsigned")).lower())
    if kind and given.kind in "iu":
        stored = np.dtype(f"{kind}{given.itemsize}")

    def declared(name: str) -> list[Any]:
        found = _numbers(attributes.get(name), name)
        return [_as_stored(number, given, stored) for number in found]

    codes = [*declared("_FillValue"), *declared("missing_value")]
    codes += [_as_stored(number, given, stored) for number in _implied_fill(array)]
    # Only a code that the stored type can hold marks anything. NaN is missing already.
    exact = [code.astype(stored) for code in codes if code.astype(stored) == code]
    limits = declared("valid_range") or [None]
    low, high = declared("valid_min") or limits, declared("valid_max") or limits
    scales, offsets = (_numbers(attributes.get(n), n) for n in ("scale_factor", "add_offset"))
    scale, offset = float(next(iter(scales), 1)), float(next(iter(offsets), 0))
    return Packing(stored, np.array(exact, stored), low[0], high[-1], scale, offset)


def attribute_text(value: Any) -> str:
    """An attribute as text. HDF5 may give it as bytes, and some writers wrap it in an array."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _numbers(value: Any, name: str) -> Array:
    if value is None:
        return np.zeros(0)
    numbers = np.ravel(value)
    try:
        if numbers.dtype.kind not in "fiub":
            numbers = np.array([_spelt_number(attribute_text(each)) for each in numbers])
    except ValueError:
        raise InputError(f"The attribute {name} is {value!r}, not a number. Mend it.") from None
    if len(numbers) > {"missing_value": len(numbers), "valid_range": 2}.get(name, 1):
        raise InputError(f"The attribute {name} has {len(numbers)} numbers, too many. Mend it.")
    return numbers


def _spelt_number(text: str) -> float:
    """A number from text. xarray writes a float into Zarr's JSON as its bytes, in base 64."""
    if len(text) == 12 and text.endswith("="):
        return float(np.frombuffer(base64.b64decode(text), "<f8")[0])
    return float(text)


def _implied_fill(array: Any) -> Array:
    """The array's value for unwritten cells, if its writer means it as missing. Often it is 0."""
    if hasattr(array, "fill_value"):  # in Zarr 2, xarray keeps `_FillValue` here
        is_xarray = "_ARRAY_DIMENSIONS" in array.attrs
        return _numbers(array.fill_value if is_xarray else None, "fill_value")
    if (fill := _NETCDF_WHOLE_FILLS.get(array.dtype.str[1:])) and "DIMENSION_LIST" in array.attrs:
        return np.array([fill] if array.fillvalue == fill else [], array.dtype)
    is_netcdf = array.dtype.kind == "f" and float(array.fillvalue) == NETCDF_FILL
    return np.array([NETCDF_FILL] if is_netcdf else [])


def _as_stored(number: Any, given: DType, stored: DType) -> Any:
    """An attribute's number as the array would hold it: rounded alike, and signed alike."""
    if stored.kind == "f":
        return number.astype(stored)
    is_held = number.dtype.kind in "iu" and number.astype(given) == number
    return number.astype(given).astype(stored) if is_held else number
