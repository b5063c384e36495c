"""Matches as chats, one for each seat: the texts of `TextEnv`, and the moves as replies."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from maumau_env import Record, Reward, Rules, action_name

from ..text_env import TextEnv

MEANINGS = {
    "messages": "The seat's texts as the user's messages, and its moves as the assistant's.",
    "seat": "Whose chat it is.",
    "match": "The match's number in the data set, from 0.",
    "return": "What the seat was paid in the match.",
    "agent": "The seat's name.",
    "seed": "The match's seed. It gives away the hidden cards, so a policy must not see it.",
}
_MESSAGES = pa.list_(pa.struct({"role": pa.string(), "content": pa.string()}))
_TYPES = _MESSAGES, pa.int64(), pa.int64(), pa.float32(), pa.string(), pa.uint64()


def transcripts(matches: Iterable[tuple[int, Record]], rules: Rules, reward: Reward) -> Any:
    """An Arrow table, from numbered matches that each had a choice."""
    env, rows = TextEnv(rules, None, reward, on_invalid="raise"), []
    for number, record in matches:
        chats: defaultdict[int, list[dict[str, str]]] = defaultdict(list)
        returns, names = [0.0] * rules.num_players, record.players or ()
        text, info = env.reset(seed=record.seed)
        while info["legal_moves"]:
            reply = f"Move: {action_name(record.moves[len(env.game.history)])}"
            chats[info["seat"]] += [
                {"role": "user", "content": text},
                {"role": "assistant", "content": reply},
            ]
            text, _, _, _, info = env.step(reply)
            returns = [before + paid for before, paid in zip(returns, info["rewards"], strict=True)]
        for seat, chat in sorted(chats.items()):
            values = chat, seat, number, returns[seat], names[seat], record.seed
            rows.append(dict(zip(MEANINGS, values, strict=True)))
    return pa.Table.from_pylist(rows, pa.schema(zip(MEANINGS, _TYPES, strict=True)))
