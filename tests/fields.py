"""A generated field of temperatures, with land and both poles."""

import numpy as np
import pandas as pd
import xarray as xr
from exact import falling


def ocean(n_times=48, dtype="f8"):
    latitudes, longitudes = np.linspace(90, -90, 13, dtype="f4"), np.arange(0, 360, 20.0)
    values = 15 + falling(n_times, 13 * 18).reshape(n_times, 13, 18)
    values[:, 3:6, 2:7] = np.nan
    times = pd.date_range("2001-01-01", periods=n_times, freq="MS")
    coordinates = {"time": times, "lat": latitudes, "lon": longitudes}
    return xr.DataArray(values.astype(dtype), coordinates, name="sst", attrs={"units": "degC"})
