"""A vector of one cache line as a numba value, with the few operations that the kernels need.

LLVM does not keep a short inner loop over an array in registers; it does keep these. The
IR is generic, so each processor gets its own widest instructions.
"""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

_LINE_BITS = 512
_MOST_REGISTERS = 32


class Line(types.Type):
    """16 float32, 16 int32 or 8 float64 values."""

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
def lanes(_typing: Any, panel: Any) -> Any:
    """How many of the panel's values fill a line, as a constant."""
    count = Line(panel.dtype).count
    return types.intp(panel), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def is_contiguous(_typing: Any, values: Any) -> Any:
    """Whether this version of a loop is the one for C-contiguous arrays, as a constant."""
    answer = values.layout == "C"
    return types.boolean(values), lambda context, *_: context.get_constant(types.boolean, answer)


@intrinsic
def zeros(_typing: Any, panel: Any) -> Any:
    """A line of zeros in the panel's dtype."""
    line = Line(panel.dtype)
    return line(panel), lambda context, *_: ir.Constant(context.get_value_type(line), None)


@intrinsic
def registers(_typing: Any, panel: Any) -> Any:
    """Room for lines that stay in registers, if every index into it is known when compiling."""

    def emit(context: Any, builder: Any, signature: Any, _arguments: Any) -> Any:
        line = context.get_value_type(signature.return_type.dtype)
        room = cgutils.alloca_once(builder, ir.ArrayType(line, _MOST_REGISTERS))
        return builder.bitcast(room, line.as_pointer())

    return types.CPointer(Line(panel.dtype))(panel), emit


@intrinsic
def prefetch(_typing: Any, values: Any, offset: Any) -> Any:
    """Start to fetch the memory `offset` bytes into an array, which may lie beyond its end."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data = context.make_array(values)(context, builder, arguments[0]).data
        place = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [arguments[1]])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch")
        builder.call(fetch, [place, *map(cgutils.int32_t, (0, 2, 1))])  # read, into L2, data
        return context.get_dummy_value()

    return types.none(values, offset), emit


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
    """`factor * line + total`, with the scalar converted to the line's dtype.

    Each int32 stands for a pair of int16, and the product of two pairs is their dot product.
    """

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(line)
        scalar = context.cast(builder, arguments[0], factor, line.dtype)
        spread = _spread(builder, scalar, vector)
        if line.dtype == types.int32:
            return builder.add(_pair_products(builder, spread, arguments[1]), arguments[2])
        kind = ir.FunctionType(vector, [vector] * 3)
        name = f"llvm.fmuladd.v{line.count}f{line.dtype.bitwidth}"
        fused = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(fused, [spread, arguments[1], arguments[2]])

    return line(factor, line, total), emit


@intrinsic
def add_to(_typing: Any, matrix: Any, row: Any, column: Any, line: Any) -> Any:
    """Add a line to as many entries of a float64 matrix, from `row` and `column` on."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array = context.make_array(matrix)(context, builder, arguments[0])
        first = cgutils.get_item_pointer(context, builder, matrix, array, arguments[1:3])
        doubles = ir.VectorType(ir.DoubleType(), line.count)
        place = builder.bitcast(first, doubles.as_pointer())
        total = builder.fadd(builder.load(place, align=1), builder.fpext(arguments[3], doubles))
        builder.store(total, place, align=1)
        return context.get_dummy_value()

    return types.none(matrix, types.intp, types.intp, line), emit


@intrinsic
def add_scaled_to(_typing: Any, matrix: Any, row: Any, column: Any, line: Any, steps: Any) -> Any:
    """`add_to` for a line of integers, each times the `steps` of its row and of its column."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        doubles = ir.VectorType(ir.DoubleType(), line.count)
        array = context.make_array(matrix)(context, builder, arguments[0])
        first = cgutils.get_item_pointer(context, builder, matrix, array, arguments[1:3])
        place = builder.bitcast(first, doubles.as_pointer())
        sizes = context.make_array(steps)(context, builder, arguments[4]).data
        across = builder.bitcast(builder.gep(sizes, [arguments[2]]), doubles.as_pointer())
        down = _spread(builder, builder.load(builder.gep(sizes, [arguments[1]])), doubles)
        scaled = builder.fmul(builder.sitofp(arguments[3], doubles), down)
        term = builder.fmul(scaled, builder.load(across, align=1), flags=["contract"])
        total = builder.fadd(builder.load(place, align=1), term, flags=["contract"])
        builder.store(total, place, align=1)
        return context.get_dummy_value()

    return types.none(matrix, types.intp, types.intp, line, steps), emit


@intrinsic
def as_float(_typing: Any, value: Any) -> Any:
    """A float as it is, and a uint16 as the float16 that has its bits."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        if value != types.uint16:
            return arguments[0]
        return builder.fpext(builder.bitcast(arguments[0], ir.HalfType()), ir.FloatType())

    return (types.float32 if value == types.uint16 else value)(value), emit


@intrinsic
def picked_by_bits(_typing: Any, packed: Any, position: Any, choices: Any) -> Any:
    """A line of the four choices, picked by pairs of bits. `position` counts such lines of bits."""
    line = Line(choices.dtype)

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        vector, word = context.get_value_type(line), ir.IntType(2 * line.count)
        start = context.make_array(packed)(context, builder, arguments[0]).data
        bits = builder.load(
            builder.gep(builder.bitcast(start, word.as_pointer()), [arguments[1]]), align=1
        )
        words = ir.VectorType(ir.IntType(line.dtype.bitwidth), line.count)
        spread = _spread(builder, builder.zext(bits, words.element), words)

        def is_set(bit: int) -> Any:  # moved to the sign, which is what a blend reads
            shifts = [line.dtype.bitwidth - 1 - 2 * lane - bit for lane in range(line.count)]
            moved = builder.shl(spread, ir.Constant(words, shifts))
            return builder.icmp_signed("<", moved, ir.Constant(words, None))

        values = [
            _spread(builder, builder.extract_value(arguments[2], at), vector) for at in range(4)
        ]
        low, high = is_set(0), is_set(1)
        halves = (builder.select(low, values[at + 1], values[at]) for at in (2, 0))
        return builder.select(high, *halves)

    return line(packed, types.intp, choices), emit


def _spread(builder: Any, scalar: Any, vector: Any) -> Any:
    first = builder.insert_element(ir.Constant(vector, None), scalar, cgutils.int32_t(0))
    return _picked(builder, first, [0] * vector.count)


def _picked(builder: Any, vector: Any, lanes: Sequence[int]) -> Any:
    order = ir.Constant(ir.VectorType(cgutils.int32_t, len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, vector, order)


def _pair_products(builder: Any, first: Any, second: Any) -> Any:
    """The dot products of pairs of int16, in a pattern that LLVM makes one instruction of."""
    count = 2 * first.type.count
    halves, wide = (ir.VectorType(ir.IntType(bits), count) for bits in (16, 32))
    left, right = (builder.sext(builder.bitcast(pairs, halves), wide) for pairs in (first, second))
    products = builder.mul(left, right)
    return builder.add(*(_picked(builder, products, range(half, count, 2)) for half in (0, 1)))
