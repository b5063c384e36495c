"""What a page may choose for a new match: levels, presets and house rules."""

import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from maumau_env import PRESETS, RANK_NAMES, RULE_RANGES, Record, Rules, format_rule, parse_rule

from ...players.baselines.registry import builtin_network, full_name
from ..session import Opponents
from ..store import FOLDER

Json = dict[str, Any]


class Level(NamedTuple):
    agent: str
    title: str
    detail: str


LEVELS = (
    Level("random", "Beginner", "Plays anything, and forgets to call."),
    Level("greedy", "Casual", "Plays a card whenever it can."),
    Level("expert", "Expert", "Plans ahead."),
    Level("champion-v1", "Master", "An earlier champion."),
    Level("champion", "Champion", "Learnt by playing itself."),
    Level("search", "Grandmaster", "The champion, with time to think."),
)
_PRESETS = {
    "standard": ("Standard", "7 draws, 8 skips, 9 reverses, Jack wishes."),
    "german": ("German", "No reversing. Going out on a Jack counts double."),
    "prsi": ("Prší", "Czech. Queen wishes, Ace skips, one round."),
    "timed": ("Timed", "After 200 turns the cheapest hand wins. Expect hoarding."),
    "tiny": ("Tiny", "A research game of six cards."),
    "small": ("Small", "A research game of eight cards."),
}
HOUSE_RULES = {
    "target_score": "Points that win the match",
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
    "free_stocks": "Times the stock runs out before the endgame",
    "max_round_turns": "Turns after which a round is blocked",
    "max_redeals": "Blocked rounds that are dealt again",
    "num_suits": "Suits in the deck",
    "ranks": "Ranks in the deck",
    "card_points": "Points, from the 7 to the Ace",
}
_RANGES = {field: f"{low} to {high:,}" for field, (low, high) in RULE_RANGES.items()}
_RANGES["target_score"] += "; 1 is one round"
_RANGES["free_stocks"] += ", or none"
_RANGES |= {"ranks": f"Some of {' '.join(RANK_NAMES)}", "card_points": "Eight numbers, from 1"}
_LABELS = HOUSE_RULES | {"num_players": "Players"}
# A field in a message of `Rules`, perhaps with its value. "The ranks" is plain English.
_FIELD = re.compile(rf"(?<!the )\b({'|'.join(_LABELS)})\b(?:=(\S+))?")


@lru_cache(1024)  # The list of saved matches asks for every level at each of its seats.
def _player(name: str, rules: Rules) -> Hashable:
    """Two champions are one player at a table for which the newer keeps the older's network."""
    network = builtin_network(name, rules)
    return id(network) if network else full_name(name, rules)


def levels(rules: Rules) -> dict[Hashable, Level]:
    """By their player under these rules. Of two with one player, the higher."""
    return {_player(level.agent, rules): level for level in LEVELS}


def level_of(name: str, rules: Rules) -> Level:
    return levels(rules).get(_player(name, rules)) or Level(name, name, "Named by you.")


def titles_of(record: Record) -> tuple[str, ...]:
    return tuple(level_of(name, record.rules).title for name in record.players or ())


def harder_than(names: Sequence[str], rules: Rules) -> Level | None:
    """The level above them all, if they are levels and there is one."""
    ladder, theirs = list(levels(rules).values()), [level_of(name, rules) for name in names]
    if ladder[-1] in theirs or not set(theirs) <= set(ladder):
        return None
    return ladder[max(map(ladder.index, theirs)) + 1]


class Lobby:
    """Remembers the last choice, and keeps the person's own rules in a record without moves."""

    def __init__(self, opponents: Opponents, rules: Rules, names: Sequence[str]) -> None:
        self.opponents = opponents
        self._rules, self._names, self._named = rules, names, [*opponents.named, *names]
        self._own_file = FOLDER.absolute() / ".your-rules.maumau"
        self._own: Rules | None = None
        with suppress(ValueError, OSError):
            self._own = Record.load(self._own_file).rules

    def offer(self) -> Json:
        rules = self._rules
        offered = [*levels(rules).values(), *(level_of(name, rules) for name in self._named)]
        presets = [(*words, PRESETS[name]) for name, words in _PRESETS.items()]
        if self._own:
            presets.append(("Your rules", "The house rules that you last set.", self._own))
        return {
            "opponents": [level_of(name, rules).agent for name in self._names],
            "rules": _as_text(rules),
            "sentences": rules.describe().splitlines(),
            "levels": [level._asdict() for level in dict.fromkeys(offered)],
            "presets": [
                {"title": title, "detail": detail, "rules": _as_text(preset)}
                for title, detail, preset in presets
            ],
            "fields": [
                {"field": field, "label": label, "range": _RANGES.get(field, "")}
                for field, label in HOUSE_RULES.items()
            ],
        }

    def choose(self, choice: Json) -> Json:
        """The offer after this choice, or with the `fault` in it, in the form's own words."""
        try:
            rules, _ = self.read(choice)
        except ValueError as error:
            fields = [field for field, _ in _FIELD.findall(str(error))]
            return self.offer() | {"fault": _FIELD.sub(_label, str(error)), "marked": fields}
        if choice.get("edited") and _as_text(rules) not in map(_as_text, PRESETS.values()):
            self._own = rules
            with suppress(OSError):  # The table says so, once a match cannot be saved either.
                Record(rules, 0).save(self._own_file)
        return self.offer()

    def read(self, choice: Json) -> tuple[Rules, Sequence[str]]:
        names, texts = choice.get("opponents"), choice.get("rules")
        if not isinstance(names, list) or not isinstance(texts, dict):
            raise ValueError("A choice has a list of opponents, and rules by their names.")
        offered = [*(level.agent for level in LEVELS), *self._named]
        if gone := [name for name in names if name not in offered]:
            raise ValueError(f"{gone[0]} is not on offer any more. Choose another opponent.")
        fields = dict(parse_rule(key, str(texts[key])) for key in HOUSE_RULES if key in texts)
        self._rules, self._names = Rules(num_players=len(names) + 1, **fields), names
        return self._rules, names


def _label(field: re.Match[str]) -> str:
    return f"“{_LABELS[field[1]]}” ({field[2]})" if field[2] else f"“{_LABELS[field[1]]}”"


def _as_text(rules: Rules) -> dict[str, str]:
    return {field: format_rule(getattr(rules, field)) for field in HOUSE_RULES}
