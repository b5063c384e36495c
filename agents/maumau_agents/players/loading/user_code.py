"""TEMPORARY: moved to `players.user_code`, and `describe` to `players.errors`."""

from ..errors import describe
from ..user_code import MAX_BOT_BYTES, from_module, from_source, module_exists, read_source

__all__ = [
    "MAX_BOT_BYTES",
    "describe",
    "from_module",
    "from_source",
    "module_exists",
    "read_source",
]
