"""A vector of one cache line as a numba value, with the four operations the kernels need.

LLVM does not keep a short inner loop over an array in registers; it does keep these. The
IR is generic, so each processor gets its own widest instructions.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

_LINE_BITS = 512


class Line(types.Type):
    """16 float32 or 8 float64 values."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.count = _LINE_BITS // dtype.bitwidth
        super().__init__(name=f"Line({dtype})")


@register_model(Line)
class _LineModel(models.PrimitiveModel):
    def __init__(self, manager: Any, line: Line) -> None:
        element = manager.lookup(line.dtype).get_value_type()
        super().__init__(manager, line, ir.VectorType(element, line.count))


def _row_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    panel_type, row_type = signature.args[:2]
    panel = context.make_array(panel_type)(context, builder, arguments[0])
    lines = builder.bitcast(panel.data, context.get_value_type(Line(panel_type.dtype)).as_pointer())
    return builder.gep(lines, [context.cast(builder, arguments[1], row_type, types.intp)])


@intrinsic
def zeros(_typing: Any, panel: Any) -> Any:
    """A line of zeros in the panel's dtype."""

    def emit(context: Any, _builder: Any, signature: Any, _arguments: Any) -> Any:
        return ir.Constant(context.get_value_type(signature.return_type), None)

    return Line(panel.dtype)(panel), emit


@intrinsic
def load(_typing: Any, panel: Any, row: Any) -> Any:
    """The line at position `row` of a contiguous panel, counted in lines."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row_pointer(context, builder, signature, arguments), align=1)

    return Line(panel.dtype)(panel, row), emit


@intrinsic
def store(_typing: Any, panel: Any, row: Any, line: Any) -> Any:
    """Overwrite the line that `load` reads."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _row_pointer(context, builder, signature, arguments), align=1)
        return context.get_dummy_value()

    return types.none(panel, row, line), emit


@intrinsic
def multiply_add(_typing: Any, factor: Any, line: Any, total: Any) -> Any:
    """`factor * line + total`, with the scalar converted to the line's dtype."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(line)
        index = ir.IntType(32)
        scalar = context.cast(builder, arguments[0], factor, line.dtype)
        first = builder.insert_element(ir.Constant(vector, None), scalar, index(0))
        everywhere = ir.Constant(ir.VectorType(index, line.count), None)
        spread = builder.shuffle_vector(first, first, everywhere)
        fused = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(vector, [vector] * 3),
            f"llvm.fmuladd.v{line.count}f{line.dtype.bitwidth}",
        )
        return builder.call(fused, [spread, arguments[1], arguments[2]])

    return line(factor, line, total), emit
