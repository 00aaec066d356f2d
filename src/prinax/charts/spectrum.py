"""Columns that are places along a spectrum, such as "900 nm", "902 nm" and so on."""

import re
from typing import NamedTuple

import numpy as np

from prinax._util.arrays import Array
from prinax.model.model import Model

_FEWEST_COLUMNS = 31
_PLACE = re.compile(r"(\D*?)(\d+(?:\.\d+)?)(\D*|\W?cm\W*1\W?)")
#: The title of the axis, by what stands beside the numbers in the names.
_TITLES = {
    r"\bnm\b": "Wavelength (nm)",
    r"\b[uµμ]m\b": "Wavelength (µm)",
    r"\bcm\b": "Wavenumber (cm⁻¹)",
    r"\bppm\b": "Chemical shift (ppm)",
    r"\bm/?z\b": "m/z",
    r"\bhz\b": "Frequency (Hz)",
}


class Spectrum(NamedTuple):
    positions: Array
    title: str

    @classmethod
    def of(cls, model: Model) -> Spectrum | None:
        """Many names that are rising or falling numbers make one."""
        names = model._variable_names
        if len(names) < _FEWEST_COLUMNS or not _PLACE.fullmatch(names[0]):
            return None
        found = [match for name in names if (match := _PLACE.fullmatch(name))]
        if len(found) < len(names):
            return None
        positions, axis = np.array([float(match[2]) for match in found]), model.components[0]
        steps, beside = np.diff(positions), f"{found[0][1]} {found[0][3]}".replace("_", " ").lower()
        title = next((title for unit, title in _TITLES.items() if re.search(unit, beside)), None)
        is_ordered = (steps > 0).all() or (steps < 0).all()
        is_smooth = np.abs(np.diff(axis)).mean() < 0.5 * axis.std()
        is_bare = not re.search(r"[^\Wx]", beside)  # unlike gene7, gene12 and so on
        # A count of the columns starts after those of the IDs and labels.
        is_counted = positions[0] <= 10 and (steps == 1).all()
        if not is_ordered or not (is_smooth or title or (is_bare and not is_counted)):
            return None
        return cls(positions, title or "Position in the spectrum")


def peaks(values: Array, most: int) -> Array:
    """For each row, at most so many columns in order: the largest in size of each run of them."""
    width = values.shape[1]
    step = -(-width // most)
    runs = np.pad(np.abs(values), ((0, 0), (0, -width % step))).reshape(len(values), -1, step)
    return np.asarray(np.arange(runs.shape[1]) * step + runs.argmax(axis=2))
