"""Fields in NetCDF files and in Zarr stores with named axes, which xarray reads."""

import warnings
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from prinax._util.extras import import_extra
from prinax.errors import InputError, PrinaxError
from prinax.io.dataset import Dataset
from prinax.io.fields import labelled_field, only_variable
from prinax.io.request import ReadRequest
from prinax.matrix.packed import NETCDF_FILL, packing_of


def read_netcdf(path: Path, request: ReadRequest) -> Dataset:
    """The numbers are unpacked here, since xarray ignores valid ranges and the default fill."""
    xarray, engine = import_extra("xarray", "netcdf"), "zarr" if path.is_dir() else "netcdf4"
    import_extra(*(("zarr", "zarr") if path.is_dir() else ("netCDF4", "netcdf")))
    group, _, key = (request.options["key"] or "").rpartition("/")
    try:
        if not path.is_dir():
            _check_whole(path)
        opening = {
            "engine": engine,
            "group": group or None,
            "mask_and_scale": False,
            "cache": False,
        }
        opening |= {"consolidated": False} if path.is_dir() else {}
        with warnings.catch_warnings(action="ignore", category=xarray.SerializationWarning):
            try:
                variables = xarray.open_dataset(path, **opening)
            except ValueError:  # times in a unit with no fixed length, such as months
                variables = xarray.open_dataset(path, **opening, decode_times=False)
        field = only_variable(variables, key or None)
        stored = SimpleNamespace(attrs=field.attrs, dtype=field.dtype, fillvalue=NETCDF_FILL)
        packing = packing_of(stored)
        dataset = labelled_field(field, request.options["memory"], packing.dtype, packing.unpack)
    except PrinaxError, MemoryError:
        raise
    except Exception as error:  # xarray and each of its engines have their own
        raise InputError(f"It cannot be read ({error}). It may be damaged or cut short.") from None
    return replace(dataset, frame=None).noting(
        f"Read {field.name}, with a row for each {dataset.id_name}."
    )


def _check_whole(path: Path) -> None:
    """The netCDF library reads zeros past the end of a classic file that is cut short."""
    with path.open("rb") as file:
        if file.read(3) != b"CDF":
            return
    with import_extra("netCDF4", "netcdf").Dataset(path) as root:
        needed = sum(each.size * np.dtype(each.dtype).itemsize for each in root.variables.values())
    if path.stat().st_size < needed:
        raise InputError("It is cut short. Copy or download it again.")
