"""XLA's foreign function interface, as compiled code reads it. It spares users a C compiler.

The offsets are those of `xla/ffi/api/c_api.h`, which jaxlib ships. XLA keeps them within a major
version, and refuses a handler whose version it does not support.
"""

from typing import Any

import numpy as np

from .._engine.intrinsics import array_at
from .._util.jit import inlined

MAJOR_VERSION, MINOR_VERSION = 0, 3
METADATA_EXTENSION = 1
POINTER = np.int64


def struct(**fields: Any) -> Any:
    """A structure of these fields, each a type and an offset. They may overlap, or leave gaps."""
    layout: Any = fields  # NumPy's annotations lack this form.
    return np.dtype(layout, align=True)


FRAME = struct(
    extension=(POINTER, 8),
    api=(POINTER, 16),
    arguments=(POINTER, 72),
    results=(POINTER, 112),
    attributes=(POINTER, 160),
)
API = struct(create_error=(POINTER, 48))
BUFFER = struct(data=(POINTER, 24), rank=(np.int64, 32), dimensions=(POINTER, 40))
ARRAY = struct(data=(POINTER, 16))
EXTENSION = struct(type=(np.int32, 8), metadata=(POINTER, 24))
METADATA = struct(major=(np.int32, 24), minor=(np.int32, 28), traits=(np.int32, 32))


@inlined
def read(address: int, dtype: Any, index: int = 0) -> Any:
    """An item of a C array, or the one structure at that address."""
    return array_at(address, (index + 1,), dtype)[index]


@inlined
def answer_query(frame: Any) -> bool:
    """Whether XLA only asks for the handler's version, as it does before the first call."""
    if not frame.extension or read(frame.extension, EXTENSION).type != METADATA_EXTENSION:
        return False
    metadata = read(read(frame.extension, EXTENSION).metadata, METADATA)
    metadata.major, metadata.minor, metadata.traits = MAJOR_VERSION, MINOR_VERSION, 0
    return True


@inlined
def first_attribute(frame: Any) -> int:
    """The address of its values. It must be an array."""
    return int(read(read(frame.attributes, POINTER), ARRAY).data)


@inlined
def argument(frame: Any, index: int) -> Any:
    return read(read(frame.arguments, POINTER, index), BUFFER)


@inlined
def result(frame: Any, index: int) -> Any:
    return read(read(frame.results, POINTER, index), BUFFER)


@inlined
def count_rows(buffer: Any) -> int:
    """The product of all dimensions but the last. Each `vmap` adds one."""
    rows = 1
    for axis in range(buffer.rank - 1):
        rows *= read(buffer.dimensions, np.int64, axis)
    return rows
