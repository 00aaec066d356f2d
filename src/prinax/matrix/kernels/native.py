"""Running a function of `loops` as machine code.

numba's own cache needs numba, which takes 0.4 s to start: longer than most fits. So its output
is kept as an object file, which llvmlite alone loads in a tenth of that time.

A kernel is only an optimisation. Where one cannot be compiled or loaded, `run` says so, and its
caller gets the same answer from BLAS or SciPy.
"""

import ctypes
import logging
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from prinax._util.arrays import Array
from prinax._util.cache import cached
from prinax.matrix.kernels.processor import Processor, processor

#: The dtype, the number of axes and the layout ("C" or "A") of each argument.
Signature = tuple[tuple[str, int, str], ...]

_FOLDER = Path(__file__).parent
# The settings with which numba writes other, usually slower, code.
_NUMBA_SETTINGS = ("BOUNDSCHECK", "CPU_FEATURES", "CPU_NAME", "DEBUGINFO", "LOOP_VECTORIZE", "OPT")
# numba's convention: places for a result and an exception come first. A call releases the GIL.
_Entry = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 3)
_unread = (ctypes.c_void_p * 1)()
_entries: dict[tuple[str, Signature], Callable[..., int] | None] = {}
_loading = threading.Lock()

if hasattr(os, "register_at_fork"):
    # A child would inherit the locks of numba, LLVM and any import, with no thread to free them.
    os.register_at_fork(
        before=_loading.acquire, after_in_parent=_loading.release, after_in_child=_loading.release
    )


def run(name: str, *arrays: Array) -> bool:
    """Call `loops.name(*arrays)`, or return False if it cannot run here."""
    signature = tuple((a.dtype.char, a.ndim, "C" if a.flags.c_contiguous else "A") for a in arrays)
    if (name, signature) not in _entries:
        # Ctrl-C goes to the main thread, and inside numba it would leave it half set up.
        with ThreadPoolExecutor(1) as loader:
            loader.submit(_register, name, signature).result()
    if (entry := _entries[name, signature]) is None:
        return False
    words = [word for a in arrays for word in (a.ctypes.data, *a.shape, *a.strides)]
    entry(_unread, _unread, (ctypes.c_ssize_t * len(words))(*words))
    return True


def is_loaded() -> bool:
    """Whether a kernel has run, so that another costs little to load."""
    return any(list(_entries.values()))


def _register(name: str, signature: Signature) -> None:
    with _loading:
        if (name, signature) in _entries:
            return
        try:
            target = processor()
            _entries[name, signature] = target and _load(name, signature, target)
        except Exception:  # numba fails in many ways, and the remedy for each is the same
            logging.getLogger("prinax").debug("The %s kernel cannot run.", name, exc_info=True)
            _entries[name, signature] = None


def _load(name: str, signature: Signature, target: Processor) -> Callable[..., int]:
    from hashlib import sha256

    from llvmlite import binding

    identity = name, signature, target, _toolchain()
    symbol = f"{name}_{sha256(repr(identity).encode()).hexdigest()[:24]}"

    def compiled() -> bytes:
        from prinax.matrix.kernels.compiler import compile_loop

        return bytes(_machine(target).emit_object(compile_loop(name, signature, symbol)))

    engine = _engine(target)
    engine.add_object_file(binding.ObjectFileRef.from_data(cached(symbol, compiled)))
    engine.finalize_object()
    if not (address := engine.get_function_address(symbol)):
        raise LookupError(f"The cached object file has no function {symbol}.")
    return _Entry(address)


@cache
def _toolchain() -> object:
    """Everything but the processor that shapes the machine code, found without starting numba."""
    import llvmlite

    numba: Any = find_spec("numba")
    files = [*sorted(_FOLDER.glob("*.py")), Path(numba.origin).with_name("_version.py")]
    settings = [os.environ.get(f"NUMBA_{name}") for name in _NUMBA_SETTINGS]
    return [path.read_bytes() for path in files], llvmlite.__version__, settings


def _machine(target: Processor) -> Any:
    from llvmlite import binding

    system = binding.Target.from_triple(target.triple)
    return system.create_target_machine(target.name, target.features, opt=3, jit=True)


@cache
def _engine(target: Processor) -> Any:
    from llvmlite import binding

    return binding.create_mcjit_compiler(binding.parse_assembly(""), _machine(target))
