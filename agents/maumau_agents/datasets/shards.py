"""One shard: its matches are played, made into rows, and written as a Parquet file."""

import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from maumau_env import Record, Reward, Rules, records_to_arrays

from .._util.seeds import derive_seed
from ..evaluation.arena import ROUND_COUNTS
from ..matches import play_matches
from ..play_loop import Isolation
from ..players.agent import Floats, Ints, Masks
from ..players.driver import Driver
from ..players.loading.factory import AgentFactory
from .transcripts import transcripts

Settings = dict[str, Any]  # As the card and each shard's metadata hold them.
Counts = dict[str, int]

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
# By the format's version. Hugging Face and others cast every integer to int64.
SEED_BITS = {1: 64, 2: 63}

_CHOICE = np.dtype([("row", np.int64), ("probability", np.float32), ("explored", np.bool_)])


class Match(NamedTuple):
    number: int
    record: Record
    choices: NDArray[np.void]  # A `_CHOICE` for each move that had an alternative.


def make_shard(
    numbers: range,
    factories: Sequence[AgentFactory],
    settings: Settings,
    isolation: Isolation,
    on_finished: Callable[[int], None],
) -> tuple[bytes, Counts]:
    """The file of these matches, which depends on no other shard."""
    rules, seed = Rules.from_dict(settings["rules"]), settings["seed"]
    # Neighbouring seeds give unrelated matches, and counting cannot give one seed twice.
    first_seed = derive_seed(seed, "dataset deals")
    seeds = [(first_seed + number) % 2 ** SEED_BITS[settings["version"]] for number in numbers]
    agents = range(len(factories))
    agent_seeds = [derive_seed(seed, "dataset agent", numbers.start, index) for index in agents]
    rng = np.random.default_rng(derive_seed(seed, "dataset chance", numbers.start))
    orders = rng.permuted(np.tile(agents, (len(seeds), 1)), axis=1)
    seating = orders[:, np.arange(rules.num_players) % len(agents)]
    explorer = _Explorer(settings["epsilon"], rng)
    played = play_matches(
        factories,
        agent_seeds,
        rules,
        seeds,
        seating,
        isolation,
        on_finished=on_finished,
        choose=explorer.choose,
        lockstep=True,
    )
    matches = list(map(Match, numbers, played.records(), explorer.by_match(len(seeds))))
    rows = (match.choices if settings["skip_forced"] else match.record.moves for match in matches)
    counts = {"matches": len(matches), "rows": sum(map(len, rows))}
    counts |= {name: int(getattr(played, name).sum()) for name in ROUND_COUNTS}
    if settings.get("chat"):
        with_choice = [(match.number, match.record) for match in matches if len(match.choices)]
        tables = [transcripts(with_choice, rules, settings["reward"])]
        return _to_parquet(tables, settings, counts | {"rows": len(tables[0])})
    return _to_parquet(_moves(matches, settings), settings, counts)


def settings_of(shard: Path) -> Any:
    return json.loads(pq.read_schema(shard).metadata[b"maumau"])


def checked_counts(shard: Path, numbers: range, settings: Settings) -> Counts:
    """Read the whole file, and raise `ValueError` unless it is the shard of these matches."""
    if not numbers or settings_of(shard) != settings:
        raise ValueError("it was not written for this data set")
    found = {"matches": len(numbers), "rows": 0}
    with pq.ParquetFile(shard, page_checksum_verification=True) as file:
        for rows in file.iter_batches(GROUP_ROWS):
            found["rows"] += len(rows)
            if not np.isin(rows["match"], numbers).all():
                raise ValueError("it holds the matches of another shard")
        # The shards of version 1 have no counts of their own.
        stored: Counts = json.loads(file.schema_arrow.metadata.get(b"maumau_counts", "{}"))
    counts = found | stored
    if counts["rows"] != found["rows"]:
        raise ValueError(f"it has {found['rows']:,} rows, not {counts['rows']:,}")
    return counts


class _Explorer:
    """Replaces a share of the choices with a random legal action, and notes how likely each was."""

    def __init__(self, epsilon: float, rng: np.random.Generator) -> None:
        self._epsilon, self._rng, self._log = epsilon, rng, [np.empty(0, _CHOICE)]

    def choose(
        self,
        driver: Driver,
        rows: Ints,
        seats: Ints,
        observations: Floats,
        masks: Masks,
        uniforms: Any,
        histories: Any,
    ) -> Ints:
        at_random = ((1 + self._rng.random(masks.shape)) * masks).argmax(axis=1)
        explored = self._rng.random(len(rows)) < self._epsilon
        policy = driver.probabilities(observations, masks, histories)
        if driver.capabilities.follows_probabilities:
            # One of our own, whose `act` would only run its network a second time.
            chosen = (policy / self._rng.exponential(size=policy.shape)).argmax(axis=1)
        else:
            chosen = driver.act(rows, seats, observations, masks, uniforms, histories)
        actions: Ints = np.where(explored, at_random, chosen)
        own = policy[np.arange(len(rows)), actions]
        choices = np.empty(len(rows), _CHOICE)
        choices["row"], choices["explored"] = rows, explored
        choices["probability"] = (1 - self._epsilon) * own + self._epsilon / masks.sum(axis=1)
        self._log.append(choices)
        return actions

    def by_match(self, matches: int) -> list[NDArray[np.void]]:
        choices = np.concatenate(self._log)
        choices = choices[choices["row"].argsort(kind="stable")]
        return np.split(choices, choices["row"].searchsorted(range(1, matches)))


def _moves(matches: Sequence[Match], settings: Settings) -> Iterator[Any]:
    for group in _groups(matches):
        columns = _columns(group, settings["reward"])
        kept = _without_forced_moves(columns) if settings["skip_forced"] else columns
        yield pa.table({name: _as_arrow(kept[name]) for name in MEANINGS})


def _to_parquet(tables: Iterable[Any], settings: Settings, counts: Counts) -> tuple[bytes, Counts]:
    metadata = {"maumau": json.dumps(settings), "maumau_counts": json.dumps(counts)}
    file, writer = io.BytesIO(), None
    for table in tables:
        writer = writer or _writer(file, table.schema.with_metadata(metadata))
        writer.write_table(table)
    if writer:
        writer.close()
    return file.getvalue(), counts


def _writer(file: io.BytesIO, schema: Any) -> Any:
    """Readers skip rows by the range of a plain column. That of a list only takes time."""
    plain = [field.name for field in schema if not pa.types.is_nested(field.type)]
    return pq.ParquetWriter(
        file, schema, compression="zstd", write_statistics=plain, write_page_checksum=True
    )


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
