"""What a seat knows, as OpenSpiel's strings and tensors."""

from typing import Any

import numpy as np

from ..cards import NUM_CARDS, action_name
from ..events import NUM_EVENTS
from ..observation import OBSERVATION_FIELDS, OBSERVATION_SIZE
from ..rules import Rules

_EVENT_BITS = (NUM_EVENTS - 1).bit_length()
_BITS_OF = (np.arange(NUM_EVENTS)[:, np.newaxis] >> np.arange(_EVENT_BITS) & 1).astype(np.float32)


class Observer:
    """The observation of every other shell, as it is."""

    def __init__(self) -> None:
        self.tensor = np.zeros(OBSERVATION_SIZE, np.float32)
        self.dict = {"observation": self.tensor}

    def set_from(self, state: Any, player: int) -> None:
        self.tensor[:] = state.observe(player)

    def string_from(self, state: Any, player: int) -> str:
        observation, lines = state.observe(player), [f"player {player}"]
        for name, place in OBSERVATION_FIELDS.items():
            if (values := observation[place]).any():
                cards = map(action_name, np.flatnonzero(values).tolist())
                words = cards if len(values) == NUM_CARDS else map("{:g}".format, values.tolist())
                lines.append(f"{name}: {' '.join(words)}")
        return "\n".join(lines)


class RecallingObserver:
    """The string has every round. The tensor has this one's events, in binary, and the scores."""

    def __init__(self, rules: Rules, max_events: int) -> None:
        ends = np.cumsum([rules.num_players, OBSERVATION_SIZE, max_events * _EVENT_BITS])
        self.tensor = np.zeros(ends[-1], np.float32)
        player, observation, events = np.split(self.tensor, ends[:-1])
        events = events.reshape(max_events, _EVENT_BITS)
        self.dict = {"player": player, "observation": observation, "events": events}

    def set_from(self, state: Any, player: int) -> None:
        events = state.events(player)
        self.tensor.fill(0)
        self.dict["player"][player] = 1
        self.dict["observation"][:] = state.observe(player)
        self.dict["events"][: len(events)] = _BITS_OF[events]

    def string_from(self, state: Any, player: int) -> str:
        return str(state.story(player))
