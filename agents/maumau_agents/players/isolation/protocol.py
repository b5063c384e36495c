"""The messages between us and a bot's program, as docs/protocol.md gives them."""

import dataclasses
import json
import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from maumau_env import MAX_HISTORY, NUM_ACTIONS, OBSERVATION_FIELDS, Rules, View, view

from ..agent import Ints, Probabilities
from ..player import Capabilities, Query

Message: TypeAlias = dict[str, Any]

VERSION = 1
SEEDS = 2**31  # Every language has such integers.
HEARTBEAT: Message = {"working": True}
FIELDS = (
    *(field.name for field in dataclasses.fields(View) if field.name != "rules"),
    "observation",
    "action_mask",
)


def encode(message: Message) -> bytes:
    """One line of JSON. Arrays, which only our own server is sent, follow it as their bytes."""
    arrays = {name: value for name, value in message.items() if isinstance(value, np.ndarray)}
    head = {name: value for name, value in message.items() if name not in arrays}
    if arrays:
        head["arrays"] = [(name, array.shape, array.dtype.str) for name, array in arrays.items()]
    line = json.dumps(head, separators=(",", ":")).encode()
    return b"".join([line, b"\n", *(array.tobytes() for array in arrays.values())])


def read_request(stream: IO[bytes]) -> Message | None:
    """The server's side of `encode`. `None` is the end."""
    if not (line := stream.readline()):
        return None
    request: Message = json.loads(line)
    for name, shape, dtype in request.pop("arrays", ()):
        data = bytearray(stream.read(math.prod(shape) * np.dtype(dtype).itemsize))
        request[name] = np.ndarray(shape, dtype, data)
    return request


def positions(fields: Sequence[str], rules: Rules, query: Query) -> list[Message]:
    """For each row, the fields that a bot has asked for."""
    observations, masks, histories = query[:3]
    views: list[View] = []
    columns: dict[str, list[Any]] = {}
    for name in fields:
        if name in ("observation", "action_mask"):
            columns[name] = (masks if name == "action_mask" else observations).tolist()
        elif name == "legal_actions":
            columns[name] = _indices(masks)
        elif name in ("hand", "discard", "held"):  # Ten times as fast as by way of `view`.
            columns[name] = _indices(observations[:, OBSERVATION_FIELDS[name]])
        else:
            views = views or [view(rules, *row) for row in zip(observations, masks, strict=True)]
            columns[name] = [getattr(position, name) for position in views]
    if histories is not None and histories.size:
        columns["events"] = _by_row(histories[histories != 0], histories)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _indices(flags: NDArray[Any]) -> list[list[int]]:
    return _by_row(flags.nonzero()[1], flags)


def _by_row(values: NDArray[Any], table: NDArray[Any]) -> list[list[int]]:
    """Cuts a value for each entry of the table that is not zero into a list for each row."""
    flat, ends = values.tolist(), np.count_nonzero(table, axis=1).cumsum().tolist()
    return [flat[start:end] for start, end in pairwise([0, *ends])]


# A reader of replies raises a `ValueError` whose words follow the bot's name.


def read_reply(line: bytes) -> Message:
    try:
        reply = json.loads(line)
    except (ValueError, RecursionError):
        reply = None
    if not isinstance(reply, dict):
        raise ValueError(
            f"printed {quoted(line)}, which is no JSON object. Its own messages belong on its "
            "standard error."
        )
    return reply


def read_greeting(reply: Message) -> tuple[tuple[str, ...], Capabilities]:
    """The fields that it wants, and what it can do."""
    if reply.get("protocol") != VERSION:
        raise ValueError(f'answered the greeting with {quoted(reply)}, not "protocol":{VERSION}.')
    fields, events = reply.get("fields"), reply.get("events", 0)
    if not (isinstance(fields, list) and fields):
        raise ValueError(f'answered the greeting with {quoted(reply)}, which lists no "fields".')
    if unknown := [name for name in fields if name not in FIELDS]:
        raise ValueError(f"asked for the fields {quoted(unknown)}. There are {', '.join(FIELDS)}.")
    if type(events) is not int or not 0 <= events <= MAX_HISTORY:
        raise ValueError(f'asked for "events":{quoted(events)}, not for 0 to {MAX_HISTORY:,}.')
    has_probabilities = reply.get("probabilities") is True
    return tuple(fields), Capabilities(history=events, has_probabilities=has_probabilities)


def read_actions(reply: Message, rows: int) -> Ints:
    actions = reply.get("actions")
    if isinstance(actions, list) and len(actions) == rows and set(map(type, actions)) <= {int}:
        with suppress(OverflowError):
            return np.array(actions, np.int64)
    raise ValueError(f'answered {quoted(reply)}, where "actions" must list {rows} integers.')


def read_probabilities(reply: Message, rows: int) -> Probabilities:
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        return np.array(reply["probabilities"], np.float64).reshape(rows, NUM_ACTIONS)
    wanted = f"{rows} lists of {NUM_ACTIONS} numbers"
    raise ValueError(f'answered {quoted(reply)}, where "probabilities" must be {wanted}.')


def quoted(value: object) -> str:
    """The start of what a bot has said, on one line."""
    text = value[:200].decode(errors="replace") if isinstance(value, bytes) else json.dumps(value)
    text = text.strip()
    return repr(text[:60] + "..." if len(text) > 60 else text)
