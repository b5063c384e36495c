"""Matches as the rows of a Parquet file."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from maumau_env import Reward, records_to_arrays

from .matches import Match

MEANINGS = {
    "observation": "What the mover saw before the move.",
    "mask": "The mover's legal actions.",
    "action": "The move.",
    "seat": "The mover.",
    "match": "The match's number in the data set, from 0.",
    "done": "Whether this is the last row of its match.",
    "reward": "What each seat was paid from this move up to the next row.",
    "return": "What the mover was paid from this move to the end of the match.",
    "probability": "The chance of this action, with epsilon; null if the agent does not say.",
    "explored": "Whether the action was drawn at random, in place of the agent's.",
    "agent": "The mover's name.",
    "move": "The move's number in its match, from 0.",
    "seed": "The match's seed. It gives away the hidden cards, so a policy must not see it.",
}

GROUP_ROWS = 8192  # About so many observations are in memory at once.


def to_parquet(
    matches: Sequence[Match], reward: Reward, skip_forced: bool, metadata: dict[str, str]
) -> tuple[bytes, int]:
    """The file, and its number of rows."""
    file, writer, rows = io.BytesIO(), None, 0
    for group in _groups(matches):
        columns = _columns(group, reward)
        kept = _without_forced_moves(columns) if skip_forced else columns
        table = pa.table({name: _as_arrow(kept[name]) for name in MEANINGS}, metadata=metadata)
        writer = writer or _writer(file, table.schema)
        writer.write_table(table)
        rows += len(table)
    if writer:
        writer.close()
    return file.getvalue(), rows


def _writer(file: io.BytesIO, schema: Any) -> Any:
    """Readers skip rows by the range of a plain column. That of a list only takes time."""
    plain = [field.name for field in schema if not pa.types.is_nested(field.type)]
    return pq.ParquetWriter(file, schema, compression="zstd", write_statistics=plain)


def _groups(matches: Sequence[Match]) -> Iterator[Sequence[Match]]:
    start = rows = 0
    for stop, match in enumerate(matches, 1):
        rows += len(match.record.moves)
        if rows >= GROUP_ROWS or stop == len(matches):
            yield matches[start:stop]
            start, rows = stop, 0


def _columns(matches: Sequence[Match], reward: Reward) -> dict[str, NDArray[Any]]:
    records = [match.record for match in matches]
    columns = records_to_arrays(records, reward)
    index, seats = columns["match"], columns["seat"]
    rows, last_rows = np.arange(len(index)), np.flatnonzero(columns["done"])
    paid = columns["reward"].cumsum(axis=0, dtype=np.float64)
    to_come = paid[last_rows[index]] - paid + columns["reward"]
    choices, has_choice = np.concatenate([m.choices for m in matches]), _has_choice(columns)
    probability, explored = np.ones(len(rows), np.float32), np.zeros(len(rows), np.bool_)
    probability[has_choice], explored[has_choice] = choices["probability"], choices["explored"]
    return columns | {
        "match": index + matches[0].number,
        "return": to_come[rows, seats].astype(np.float32),
        "probability": probability,
        "explored": explored,
        "agent": np.array([record.players for record in records], object)[index, seats],
        "move": rows - index.searchsorted(index),
        "seed": np.array([record.seed for record in records], np.uint64)[index],
    }


def _has_choice(columns: dict[str, NDArray[Any]]) -> NDArray[np.bool_]:
    return np.asarray(columns["mask"].sum(axis=1) > 1)


def _without_forced_moves(columns: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """A forced move often ends a round, so what it paid goes to the row before it."""
    has_choice = _has_choice(columns)
    starts = np.flatnonzero(has_choice | (columns["move"] == 0))
    kept = {name: column[has_choice] for name, column in columns.items()}
    kept["reward"] = np.add.reduceat(columns["reward"], starts)[has_choice[starts]]
    kept["done"] = np.logical_or.reduceat(columns["done"], starts)[has_choice[starts]]
    return kept


def _as_arrow(column: NDArray[Any]) -> Any:
    if column.ndim == 2:
        element = pa.field("element", pa.from_numpy_dtype(column.dtype), nullable=False)
        vector = pa.list_(element, column.shape[1])
        return pa.FixedSizeListArray.from_arrays(column.ravel(), type=vector)
    return pa.array(column, pa.string() if column.dtype == object else None, from_pandas=True)
