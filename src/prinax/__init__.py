"""Principal component analysis that is always right, and fast.

Each name is imported when it is first used, so that importing prinax costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from prinax.compression.archive import Archive, decompress
    from prinax.compression.writer import compress
    from prinax.dataset import Dataset
    from prinax.errors import (
        ConvergenceError,
        FileFormatError,
        InputError,
        MemoryLimitError,
        PrinaxError,
    )
    from prinax.estimator import PCA
    from prinax.fitting import fit, impute
    from prinax.info import FitInfo
    from prinax.inputs import read
    from prinax.labelled import Table
    from prinax.model import Model, load

__version__ = "0.1.0"

__all__ = [
    "PCA",
    "ConvergenceError",
    "FileFormatError",
    "FitInfo",
    "InputError",
    "MemoryLimitError",
    "Model",
    "PrinaxError",
    "fit",
    "load",
    "Archive",
    "compress",
    "decompress",
    "impute",
    "read",
    "Dataset",
    "Table",
]

_HOMES = {
    "PCA": "estimator",
    "FitInfo": "info",
    "Model": "model",
    "fit": "fitting",
    "load": "model",
    "Archive": "compression.archive",
    "decompress": "compression.archive",
    "compress": "compression.writer",
    "impute": "fitting",
    "read": "inputs",
    "Dataset": "dataset",
    "Table": "labelled",
} | {name: "errors" for name in __all__ if name.endswith("Error")}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'prinax' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"prinax.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
