"""What a page may choose for a new match. It picks from these lists, and never names an agent."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from maumau_env import PRESETS, RANK_NAMES, Rules, as_rules, format_rule, parse_rule

from ...players.baselines.registry import full_name
from ..session import label_of


class Level(NamedTuple):
    agent: str
    title: str
    detail: str


LEVELS = (
    Level("random", "Beginner", "Plays anything, and forgets to call."),
    Level("greedy", "Casual", "Plays a card whenever it can."),
    Level("expert-v2", "Expert", "Plans ahead. Quick rounds."),
    Level("champion-v1", "Master", "Learnt by playing itself."),
    Level("champion", "Champion", "May hoard cards, so rounds can be long."),
    Level("search", "Grandmaster", "The champion, with time to think."),
)
_PLACES = {level.agent: place for place, level in enumerate(LEVELS)}

_PRESETS = {
    "standard": ("Standard", "7 draws, 8 skips, 9 reverses, Jack wishes."),
    "german": ("German", "No reversing. Going out on a Jack counts double."),
    "prsi": ("Prší", "Czech. Queen wishes, Ace skips, one round."),
    "tiny": ("Tiny", "A research game of six cards."),
    "small": ("Small", "A research game of eight cards."),
}
HOUSE_RULES = {
    "target_score": "Points that win the match (1 is one round)",
    "hand_size": "Cards dealt to each player",
    "wild_rank": "Fits on anything, and wishes",
    "skip_rank": "Skips the next player",
    "again_rank": "Gives another turn",
    "seven_draws": "Cards owed for a 7",
    "stack_sevens": "A 7 passes the debt on",
    "play_after_debt": "The turn goes on after drawing a debt",
    "counter_skip": "A skip can be passed on",
    "nine_reverses": "A 9 reverses the direction",
    "jack_on_jack": "A wild card fits on a wild card",
    "jack_finish_doubles": "Going out on a wild card counts double",
    "start_card_acts": "The turned-up card has its power",
    "play_drawn": "A drawn card may be played at once",
    "free_draw": "Drawing is allowed with a card that fits",
    "mau_calls": "The last card must be called",
    "auto_calls": "Calls are made for you",
    "max_round_turns": "Turns after which a round is blocked",
    "num_suits": "Suits in the deck",
    "ranks": "Ranks in the deck",
    "card_points": "Points, from the 7 to the Ace",
}
_RANK_CHOICES = [(name, name) for name in (*RANK_NAMES, "none")]


def title_of(agent: str) -> str:
    return LEVELS[_PLACES[agent]].title if agent in _PLACES else label_of(agent)


def harder_than(opponents: Sequence[str]) -> Level | None:
    """The level above them all, if they are levels and there is one."""
    place = max(_PLACES.get(agent, len(LEVELS)) for agent in opponents) + 1
    return LEVELS[place] if place < len(LEVELS) else None


class Lobby:
    """Offers the levels, and the agents that the command line named."""

    def __init__(self, named: Sequence[str]) -> None:
        self._levels = list(LEVELS)
        for agent in named:
            self._index_of(agent)

    def offer(self, rules: Rules, opponents: Sequence[str]) -> dict[str, Any]:
        """The lists, with these rules and opponents chosen."""
        chosen = {"opponents": [*map(self._index_of, opponents)], "rules": _as_text(rules)}
        return {
            "chosen": chosen,
            "levels": [{"title": level.title, "detail": level.detail} for level in self._levels],
            "presets": [
                {"title": title, "detail": detail, "rules": _as_text(PRESETS[name])}
                for name, (title, detail) in _PRESETS.items()
            ],
            "fields": [
                {"field": field, "label": label}
                | ({"choices": _RANK_CHOICES} if field.endswith("_rank") else {})
                for field, label in HOUSE_RULES.items()
            ],
        }

    def read(self, chosen: dict[str, Any]) -> tuple[Rules, list[str]]:
        """The rules and the opponents of a page's choice."""
        indices, texts, offered = chosen.get("opponents"), chosen.get("rules"), len(self._levels)
        if not isinstance(indices, list) or not all(
            type(index) is int and 0 <= index < offered for index in indices
        ):
            raise ValueError(f"opponents must list numbers from 0 to {offered - 1}.")
        if not isinstance(texts, dict) or not all(isinstance(t, str) for t in texts.values()):
            raise ValueError("rules must give each rule as text.")
        fields = dict(parse_rule(name, text) for name, text in texts.items())
        rules = as_rules(None, **fields | {"num_players": len(indices) + 1})
        return rules, [self._levels[index].agent for index in indices]

    def agent_called(self, label: str) -> str | None:
        """The agent behind a record's name, if it is built in or on offer."""
        offered = {label_of(level.agent): level.agent for level in self._levels}
        return offered.get(label, label if full_name(label) else None)

    def _index_of(self, agent: str) -> int:
        agents = [level.agent for level in self._levels]
        if agent not in agents:
            self._levels.append(Level(agent, label_of(agent), "Named by you."))
        return [*agents, agent].index(agent)


def _as_text(rules: Rules) -> dict[str, str]:
    return {field: format_rule(getattr(rules, field)) for field in HOUSE_RULES}
