"""Messages for a bot's process, which are pickles, and from it: JSON, which runs no code."""

import pickle
import struct
from socket import socket
from typing import Any

import numpy as np

LONGEST_ANSWER = 2**20

_LENGTH = struct.Struct("<Q")


def pack(method: str, *arguments: Any) -> bytes:
    """Arrays go as their bytes, since NumPy's own pickling takes longer than a bot's choice."""
    plain = [
        (True, (each.shape, each.dtype.str, bytearray(each.tobytes())))
        if isinstance(each, np.ndarray)
        else (False, each)
        for each in arguments
    ]
    return pickle.dumps((method, plain), pickle.HIGHEST_PROTOCOL)


def unpack(request: bytearray) -> tuple[str, list[Any]]:
    method, plain = pickle.loads(request)
    return method, [np.ndarray(*each) if is_array else each for is_array, each in plain]


def send(channel: socket, message: bytes) -> None:
    channel.sendall(_LENGTH.pack(len(message)) + message)


class Reader:
    """Keeps what has arrived of a message, so that a timeout loses nothing."""

    def __init__(self, channel: socket, longest: float) -> None:
        self._channel, self._longest, self._bytes = channel, longest, bytearray()

    def read(self) -> bytearray:
        self._fill(_LENGTH.size)
        end = _LENGTH.size + _LENGTH.unpack_from(self._bytes)[0]
        if end > self._longest:
            raise ValueError("The message is too long.")
        self._fill(end)
        message, self._bytes = self._bytes[_LENGTH.size : end], self._bytes[end:]
        return message

    def _fill(self, size: int) -> None:
        while len(self._bytes) < size:
            if not (part := self._channel.recv(2**16)):
                raise EOFError
            self._bytes += part
