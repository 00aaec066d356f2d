"""Running a function of `loops` as machine code.

numba's own cache needs numba, which takes 0.4 s to start: longer than most fits. So its output
is kept as an object file, which llvmlite alone loads in a tenth of that time.
"""

import ctypes
import hashlib
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
from llvmlite import binding

from prinax.arrays import Array
from prinax.kernels.processor import processor
from prinax.storage.cache import cached

#: The dtype, the number of axes and the layout ("C" or "A") of each argument.
Signature = tuple[tuple[str, int, str], ...]

_FOLDER = Path(__file__).parent
# numba's convention: places for a result and an exception come first. A call releases the GIL.
_Entry = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 3)
_unread = (ctypes.c_void_p * 1)()
_lock = threading.Lock()
_entries: dict[tuple[str, Signature], Callable[..., int]] = {}


def run(name: str, *arrays: Array) -> None:
    """`loops.name(*arrays)`."""
    signature = tuple((a.dtype.char, a.ndim, "C" if a.flags.c_contiguous else "A") for a in arrays)
    if (name, signature) not in _entries:
        with _lock:
            if (name, signature) not in _entries:
                _entries[name, signature] = _load(name, signature)
    words = [word for a in arrays for word in (a.ctypes.data, *a.shape, *a.strides)]
    _entries[name, signature](_unread, _unread, (ctypes.c_ssize_t * len(words))(*words))


def _machine() -> Any:
    name, features = processor()
    target = binding.Target.from_triple(binding.get_process_triple())
    return target.create_target_machine(name, features, opt=3, jit=True)


@cache
def _engine() -> Any:
    return binding.create_mcjit_compiler(binding.parse_assembly(""), _machine())


def _load(name: str, signature: Signature) -> Callable[..., int]:
    sources = [path.read_bytes() for path in sorted(_FOLDER.glob("*.py"))]
    identity = name, signature, sources, processor(), llvmlite.__version__
    symbol = f"{name}_{hashlib.sha256(repr(identity).encode()).hexdigest()[:24]}"

    def compiled() -> bytes:
        from prinax.kernels.compiler import compile_loop

        return bytes(_machine().emit_object(compile_loop(name, signature, symbol)))

    engine = _engine()
    engine.add_object_file(binding.ObjectFileRef.from_data(cached(symbol, compiled)))
    engine.finalize_object()
    return _Entry(engine.get_function_address(symbol))
