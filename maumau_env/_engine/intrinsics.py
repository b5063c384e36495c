"""What a processor can do and Python cannot say, in portable LLVM instructions.

The first four take a contiguous vector and an index into it. The last two let XLA call the engine.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import np_cfarray
from numpy.typing import NDArray

CACHE_LINE = 64  # Bytes.

_INT = types.int64
_FLOAT_ONE = 0x3F800000  # Its bits. A choice between two floats would compile to a branch.
_XLA_ERROR_SIZE, _XLA_INVALID_ARGUMENT = 28, 3  # From `xla/ffi/api/c_api.h`.


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(vector.data, [arguments[1]])


def _write_flags(_: Any, out: Any, start: Any, size: Any, members: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lanes = size.literal_value
        bits = builder.trunc(arguments[3], ir.IntType(lanes))
        words = ir.VectorType(ir.IntType(out.dtype.bitwidth), lanes)
        chosen = builder.sext(builder.bitcast(bits, ir.VectorType(ir.IntType(1), lanes)), words)
        flags = builder.and_(chosen, words(_FLOAT_ONE if out.dtype == types.float32 else 1))
        first = _address(context, builder, signature, arguments)
        builder.store(flags, builder.bitcast(first, flags.type.as_pointer()), align=1)

    return types.void(out, _INT, size, _INT), emit


def _prefetch(_: Any, vector: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        target = builder.bitcast(_address(context, builder, signature, arguments), pointer)
        to_write, keep_near, as_data = word(1), word(3), word(1)
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        item = context.get_abi_sizeof(context.get_data_type(vector.dtype))
        for offset in range(0, item, CACHE_LINE):
            line = builder.gep(target, [word(offset)])
            builder.call(function, [line, to_write, keep_near, as_data])

    return types.void(vector, _INT), emit


def _stream_line(_: Any, out: Any, start: Any, source: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        line = ir.VectorType(ir.IntType(32), CACHE_LINE // 4).as_pointer()
        origin = context.make_array(source)(context, builder, arguments[2]).data
        values = builder.load(builder.bitcast(builder.gep(origin, [arguments[1]]), line), align=1)
        target = builder.bitcast(_address(context, builder, signature, arguments), line)
        store = builder.store(values, target, align=CACHE_LINE)
        store.set_metadata("nontemporal", builder.module.add_metadata([ir.IntType(32)(1)]))

    return types.void(out, _INT, source), emit


def _compare_and_swap(_: Any, vector: Any, index: Any, expected: Any, new: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target = _address(context, builder, signature, arguments)
        return builder.extract_value(builder.cmpxchg(target, *arguments[2:], "seq_cst"), 0)

    return _INT(vector, _INT, _INT, _INT), emit


def _array_at(_: Any, address: Any, shape: Any, dtype: Any) -> Any:
    array = types.Array(dtype.dtype, len(shape), "C")

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = builder.inttoptr(arguments[0], cgutils.voidptr_t)
        return np_cfarray(context, builder, array(types.voidptr, shape), [pointer, arguments[1]])

    return array(_INT, shape, dtype), emit


def _create_xla_error(_: Any, create: Any, message: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        long, word = ir.IntType(64), ir.IntType(32)
        text = context.insert_const_string(builder.module, message.literal_value)
        fields = [long(_XLA_ERROR_SIZE), long(0), text, word(_XLA_INVALID_ARGUMENT)]
        request = cgutils.alloca_once_value(builder, cgutils.make_anonymous_struct(builder, fields))
        kind = ir.FunctionType(long, [request.type])
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), [request])

    return _INT(_INT, message), emit


# write_flags(out, start, size, members) sets `out[start + i]` to bit `i` of `members`, for a
# constant `size`. As a loop, Numba makes one store per flag, which outweighs all of the rules.
write_flags: Callable[[NDArray[Any], int, int, int], None]
write_flags = intrinsic(prefer_literal=True)(_write_flags)

# prefetch(vector, index) starts to fetch an item that will soon be written. It never faults.
prefetch: Callable[[NDArray[Any], int], None] = intrinsic(_prefetch)

# stream_line(out, start, source) copies the cache line at `start` straight to memory, without first
# reading what it replaces. `out[start]` must begin a line.
stream_line: Callable[[NDArray[Any], int, NDArray[Any]], None] = intrinsic(_stream_line)

# compare_and_swap(vector, index, expected, new) is atomic. It returns what was there.
compare_and_swap: Callable[[NDArray[Any], int, int, int], int] = intrinsic(_compare_and_swap)

# array_at(address, shape, dtype) is `numba.carray`, which does not compile without Numba's runtime.
array_at: Callable[[int, tuple[int, ...], Any], NDArray[Any]] = intrinsic(_array_at)

# create_xla_error(create, message) calls the `XLA_FFI_Error_Create` at that address, for a constant
# message, and returns the error's address.
create_xla_error: Callable[[int, str], int] = intrinsic(prefer_literal=True)(_create_xla_error)
