"""Principal component analysis that is always right, and fast.

Each name is imported when it is first used, so that importing prinax costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from prinax._util.forks import watch_forks as _watch_forks

if TYPE_CHECKING:
    from prinax import charts as charts
    from prinax.analysis.rotation import Rotation as Rotation
    from prinax.analysis.rotation import promax as promax
    from prinax.analysis.rotation import varimax as varimax
    from prinax.analysis.selection import Selection as Selection
    from prinax.analysis.selection import select_columns as select_columns
    from prinax.analysis.tables import Analysis as Analysis
    from prinax.charts.report import report as report
    from prinax.compression.archive import Archive as Archive
    from prinax.compression.archive import decompress as decompress
    from prinax.compression.writer import compress as compress
    from prinax.errors import ConvergenceError as ConvergenceError
    from prinax.errors import FileFormatError as FileFormatError
    from prinax.errors import InputError as InputError
    from prinax.errors import MemoryLimitError as MemoryLimitError
    from prinax.errors import PrinaxError as PrinaxError
    from prinax.estimators.kernel_pca import KernelPCA as KernelPCA
    from prinax.estimators.mds import Scaling as Scaling
    from prinax.estimators.mds import mds as mds
    from prinax.estimators.pca import PCA as PCA
    from prinax.fitting import analyze as analyze
    from prinax.fitting import choose_k as choose_k
    from prinax.fitting import fit as fit
    from prinax.fitting import impute as impute
    from prinax.io.dataset import Dataset as Dataset
    from prinax.io.inputs import read as read
    from prinax.methods.rules import Choices as Choices
    from prinax.methods.summary import Summary as Summary
    from prinax.model.info import FitInfo as FitInfo
    from prinax.model.model import Model as Model
    from prinax.model.model import load as load
    from prinax.model.table import Table as Table

__version__ = "0.1.0"

_EXPORTS = {
    "methods.rules": ["Choices"],
    "analysis.rotation": ["Rotation", "promax", "varimax"],
    "analysis.selection": ["Selection", "select_columns"],
    "analysis.tables": ["Analysis"],
    "charts.report": ["report"],
    "compression.archive": ["Archive", "decompress"],
    "compression.writer": ["compress"],
    "io.dataset": ["Dataset"],
    "errors": [
        "ConvergenceError",
        "FileFormatError",
        "InputError",
        "MemoryLimitError",
        "PrinaxError",
    ],
    "estimators.pca": ["PCA"],
    "fitting": ["analyze", "choose_k", "fit", "impute"],
    "model.info": ["FitInfo"],
    "io.inputs": ["read"],
    "model.table": ["Table"],
    "model.model": ["Model", "load"],
    "estimators.kernel_pca": ["KernelPCA"],
    "estimators.mds": ["Scaling", "mds"],
    "methods.summary": ["Summary"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = ["charts"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name == "charts":
        return import_module("prinax.charts")
    if name not in _HOMES:
        raise AttributeError(f"module 'prinax' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"prinax.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__


_watch_forks()
