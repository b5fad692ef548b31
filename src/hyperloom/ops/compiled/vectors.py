"""Write loops over LLVM's vector types as if they were Python.

Numba's own vectoriser keeps a running sum in memory, which is three to six times slower than one in
registers. LLVM splits a vector of any length over the registers that the processor has, so the code
is portable.

A function under `emitted` runs once, when Numba compiles its caller. Its arithmetic and its loops
over `Code.range` become instructions, and its plain Python loops are unrolled.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

FLOAT, LINE = 4, 64
"""The sizes of float32 and of a cache line: in bytes, as all addresses and strides are."""
_INDEX, _WORD, _BYTE, _REAL = ir.IntType(64), ir.IntType(32), ir.IntType(8), ir.FloatType()
_FRACTION_BITS, _BIAS = 23, 127.0
"""The layout of float32."""


@dataclass(frozen=True)
class Value:
    """An integer or a vector of float32 in the emitted code."""

    builder: Any
    held: Any

    def __add__(self, other: Any) -> "Value":
        return self._combine("add", other)

    def __sub__(self, other: Any) -> "Value":
        return self._combine("sub", other)

    def __mul__(self, other: Any) -> "Value":
        return self._combine("mul", other)

    def __truediv__(self, other: Any) -> "Value":
        return self._combine("div", other)

    def __mod__(self, other: Any) -> "Value":
        return self._combine("urem", other)

    def __lt__(self, other: Any) -> "Value":
        compare = self.builder.icmp_signed if self._is_integer else self.builder.fcmp_ordered
        return Value(self.builder, compare("<", self.held, self._like(other)))

    def choose(self, if_true: "Value", if_false: Any) -> "Value":
        """Return one of two values, lane by lane, as this comparison came out."""
        chosen = self.builder.select(self.held, if_true.held, if_true._like(if_false))
        return Value(self.builder, chosen)

    def at_least(self, other: Any) -> "Value":
        """Return the greater of the two. NaN here stays, so that divergence is noticed."""
        return (self < other).choose(Value(self.builder, self._like(other)), self)

    def across_lanes(self, combine: Callable[["Value", "Value"], "Value"]) -> "Value":
        """Return the sum, say, of all lanes, in every lane."""
        value, lanes = self, self.held.type.count
        for bit in range(lanes.bit_length() - 1):
            partners = self._words([lane ^ (1 << bit) for lane in range(lanes)])
            swapped = self.builder.shuffle_vector(value.held, value.held, partners)
            value = combine(value, Value(self.builder, swapped))
        return value

    def truncated(self) -> "Value":
        """Return the whole part. That of NaN is some number."""
        return self._as_floats(self._as_integers())

    def exponent(self) -> "Value":
        """Return the whole part of the binary logarithm, for numbers from 1."""
        bits = self.builder.bitcast(self.held, self._words)
        return self._as_floats(self.builder.lshr(bits, self._words(_FRACTION_BITS))) - _BIAS

    def power_of_two(self) -> "Value":
        """Return 2 to the power of whole numbers."""
        bits = self.builder.shl((self + _BIAS)._as_integers(), self._words(_FRACTION_BITS))
        return Value(self.builder, self.builder.bitcast(bits, self.held.type))

    def _as_integers(self) -> Any:
        # LLVM leaves the conversion of NaN undefined, and with it all that is made from it.
        number = self.builder.fcmp_ordered("ord", self.held, self.held)
        return self.builder.fptosi(Value(self.builder, number).choose(self, 0.0).held, self._words)

    def _as_floats(self, integers: Any) -> "Value":
        return Value(self.builder, self.builder.sitofp(integers, self.held.type))

    @property
    def _words(self) -> Any:
        return ir.VectorType(_WORD, self.held.type.count)

    @property
    def _is_integer(self) -> bool:
        return isinstance(self.held.type, ir.IntType)

    def _like(self, other: Any) -> Any:
        return other.held if isinstance(other, Value) else self.held.type(other)

    def _combine(self, name: str, other: Any) -> "Value":
        operands = self.held, self._like(other)
        if self._is_integer:
            return Value(self.builder, getattr(self.builder, name)(*operands))
        # The flag lets a product and a sum become one instruction.
        return Value(self.builder, getattr(self.builder, f"f{name}")(*operands, flags=["contract"]))


class Variable:
    """A value that changes in a loop. LLVM keeps it in registers."""

    def __init__(self, initial: Value) -> None:
        self._builder = initial.builder
        self._place = cgutils.alloca_once_value(initial.builder, initial.held)

    def get(self) -> Value:
        return Value(self._builder, self._builder.load(self._place))

    def set(self, value: Value) -> None:
        self._builder.store(value.held, self._place)

    def add(self, value: Value) -> None:
        self.set(self.get() + value)


class Code:
    """The function that is being emitted."""

    def __init__(self, context: Any, builder: Any) -> None:
        self._builder = builder
        self.has_avx512 = "+avx512f" in context.codegen().magic_tuple()[2]

    def range(self, start: Any, stop: Value, step: int = 1) -> Iterator[Value]:
        """Emit a loop, whose body is that of the Python loop over this."""
        bounds = stop._like(start), stop.held, _INDEX(step)
        with cgutils.for_range_slice(self._builder, *bounds) as (index, _):
            yield Value(self._builder, index)

    def blocks(self, width: Value, sizes: Sequence[int]) -> Iterator[tuple[Value, int]]:
        """Cover `width` columns with vectors of these falling sizes. Yield each column and size."""
        start: Any = 0
        for lanes in sizes:
            stop = width - width % lanes
            for column in self.range(start, stop, lanes):
                yield column, lanes
            start = stop

    def load(self, address: Value, lanes: int) -> Value:
        return self._read(address, ir.VectorType(_REAL, lanes), FLOAT)

    def store(self, address: Value, vector: Value) -> None:
        self._builder.store(vector.held, self._pointer(address, vector.held.type), align=FLOAT)

    def add_to_doubles(self, address: Value, vector: Value) -> None:
        kind = ir.VectorType(ir.DoubleType(), vector.held.type.count)
        addend = Value(self._builder, self._builder.fpext(vector.held, kind))
        self.store(address, self._read(address, kind, FLOAT) + addend)

    def prefetch(self, address: Value) -> None:
        """Ask for a line to be brought to the second-level cache. Any address will do."""
        line = self._pointer(address, _BYTE)
        kind = ir.FunctionType(ir.VoidType(), [line.type, _WORD, _WORD, _WORD])
        function = cgutils.get_or_insert_function(self._builder.module, kind, "llvm.prefetch.p0")
        self._builder.call(function, [line, _WORD(0), _WORD(2), _WORD(1)])

    def zeros(self, lanes: int) -> Value:
        return Value(self._builder, ir.VectorType(_REAL, lanes)(None))

    def repeated(self, address: Value, lanes: int) -> Value:
        """Return the float at `address` in every lane."""
        number, zeros = self._read(address, _REAL, FLOAT).held, self.zeros(lanes).held
        first = self._builder.insert_element(zeros, number, _WORD(0))
        everywhere = ir.VectorType(_WORD, lanes)(None)
        return Value(self._builder, self._builder.shuffle_vector(first, zeros, everywhere))

    def index(self, address: Value) -> Value:
        """Return the int32 at `address`, which is not negative."""
        return Value(self._builder, self._builder.zext(self._read(address, _WORD, 4).held, _INDEX))

    def flags(self, address: Value, lanes: int) -> Value:
        """Return the booleans at `address`, as a comparison would."""
        found = self._read(address, ir.VectorType(_BYTE, lanes), 1).held
        return Value(self._builder, self._builder.icmp_unsigned("!=", found, found.type(None)))

    def _read(self, address: Value, kind: Any, align: int) -> Value:
        return Value(self._builder, self._builder.load(self._pointer(address, kind), align=align))

    def _pointer(self, address: Value, kind: Any) -> Any:
        return self._builder.inttoptr(address.held, kind.as_pointer())


class Operand(NamedTuple):
    """A matrix in the emitted code. Its caller passes the tuple ``(address, stride)``."""

    address: Value
    stride: Value

    def at(self, row: Value, column: Any = 0) -> Value:
        return row * self.stride + self.address + column * FLOAT


def emitted(function: Callable[..., None]) -> Any:
    """Let kernels call ``function(code, ...)`` without `code`, on integers and `Operand`s."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def wrapped(value: Any) -> Any:
            if isinstance(value.type, ir.IntType):
                return Value(builder, value)
            return Operand(*map(wrapped, cgutils.unpack_tuple(builder, value)))

        given = cgutils.unpack_tuple(builder, arguments[0])
        function(Code(context, builder), *map(wrapped, given))

    def typed(context: Any, *arguments: Any) -> Any:
        return types.void(types.StarArgTuple.from_types(arguments)), emit

    return intrinsic(typed)


@intrinsic
def pointer(context: Any, address: Any, kind: Any) -> Any:
    """In a kernel, return what indexes the numbers of a NumPy type that begin at `address`."""
    result = types.CPointer(kind.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(result))

    return result(address, kind), emit
