"""Compiling a function of `loops` with numba, into code that runs without it."""

from inspect import getmembers, isfunction
from itertools import count
from typing import Any

import numpy as np
from llvmlite import binding
from numba import cfunc, from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from prinax.matrix.kernels import coding, loops, pair_loops

# These are written without numba, so that they can also run without it.
for _name, _function in getmembers(coding, isfunction):
    loops.compiled(_function)


def compile_loop(name: str, signature: tuple[tuple[str, int, str], ...], symbol: str) -> Any:
    """An LLVM module whose function `symbol` takes each array's address, shape and strides."""
    loop = next(getattr(each, name) for each in (loops, pair_loops, coding) if hasattr(each, name))
    kinds = [types.Array(from_dtype(np.dtype(code)), *rest) for code, *rest in signature]
    arguments = _unpacker(kinds)

    def entry(words: Any) -> None:
        loop(*arguments(words))

    compiled = cfunc(types.void(types.CPointer(types.intp)), **loops.OPTIONS)(entry)
    module = binding.parse_assembly(compiled.inspect_llvm())
    for function in module.functions:
        if not function.is_declaration:
            function.linkage = "internal"
    # The C wrapper reports errors through numba, so it is left out and `entry` is called directly.
    module.get_function(compiled.native_name).linkage = "available_externally"
    exported = module.get_function(compiled.native_name.removeprefix("cfunc."))
    exported.name, exported.linkage = symbol, "external"
    return module


def _unpacker(kinds: list[Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = (builder.load(cgutils.gep(builder, arguments[0], at)) for at in count())
        arrays = []
        for kind in kinds:
            array = context.make_array(kind)(context, builder)
            data = builder.inttoptr(next(words), array.data.type)
            shape, strides = ([next(words) for _ in range(kind.ndim)] for _ in range(2))
            size = context.get_abi_sizeof(context.get_data_type(kind.dtype))
            arrays.append(populate_array(array, data, shape, strides, size, None)._getvalue())
        return context.make_tuple(builder, signature.return_type, arrays)

    return intrinsic(lambda _typing, words: (types.Tuple(kinds)(words), emit))
