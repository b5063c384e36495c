"""The options of the game, the presets, and an option as text."""

import re
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, fields, replace
from itertools import islice
from types import MappingProxyType
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np

from ._util.checks import as_int, in_range
from .cards import NINE, RANK_NAMES, RANK_POINTS, RANK_WORDS, SEVEN, rank_of
from .rule_prose import sentences

MAX_PLAYERS = 4
MAX_SUIT_POINTS = 128
SPELLED_RANKS = dict(zip(RANK_NAMES, RANK_WORDS, strict=True))

Power: TypeAlias = Literal["wild", "skip", "again", "draw", "reverse"]

# The field that gives each power, in the order of `Power`.
_POWER_FIELDS = ("wild_rank", "skip_rank", "again_rank", "seven_draws", "nine_reverses")
RULE_RANGES: Mapping[str, tuple[int, int]] = {
    "num_players": (2, MAX_PLAYERS),
    "target_score": (1, 10_000),
    "hand_size": (2, 7),
    "max_round_turns": (1, 10_000),
    "seven_draws": (0, 3),
    "num_suits": (2, 4),
    "free_stocks": (1, 100),
    "max_redeals": (0, 100),
}
# The ruling of the preset `timed`, and of all that was stored before it had a name.
TIMED: dict[str, Any] = {"max_round_turns": 200, "free_stocks": None, "max_redeals": 0}
_RANKS = {word.upper(): name for name in RANK_NAMES for word in (name, SPELLED_RANKS[name])}


@dataclass(frozen=True)
class Rules:
    """The house rules of a match, frozen. The defaults are the standard game.

    The manual's page on the rules gives each field's range and meaning. A rank may be given as
    `"Q"`, `"queen"`, `"7"` or `7`, and is kept as its short name.

    Raises:
        ValueError: A value is out of its range, or the fields together make no game.

    Examples:
        >>> Rules(num_players=3, wild_rank="queen").changes()
        {'num_players': 3, 'wild_rank': 'Q'}
        >>> Rules.preset("prsi").hand_size
        4
    """

    num_players: int = 2
    target_score: int = 150
    hand_size: int = 5
    max_round_turns: int = 400
    auto_calls: bool = False
    stack_sevens: bool = True
    play_after_debt: bool = False
    jack_on_jack: bool = True
    nine_reverses: bool = True
    jack_finish_doubles: bool = False
    start_card_acts: bool = False
    wild_rank: str | None = "J"
    skip_rank: str | None = "8"
    again_rank: str | None = None
    seven_draws: int = 2
    counter_skip: bool = False
    play_drawn: bool = True
    free_draw: bool = True
    mau_calls: bool = True
    card_points: tuple[int, ...] = RANK_POINTS
    num_suits: int = 4
    ranks: tuple[str, ...] = RANK_NAMES
    free_stocks: int | None = 3
    max_redeals: int = 10

    def __post_init__(self) -> None:
        for field in RULE_FIELDS:
            object.__setattr__(self, field, checked_rule(field, getattr(self, field)))
        self._check_powers()
        self._check_deck()

    def _check_powers(self) -> None:
        taken: dict[int, str] = {}
        for power, field in zip(get_args(Power), _POWER_FIELDS, strict=True):
            rank = self.rank_with(power)
            if rank is not None and taken.setdefault(rank, field) != field:
                raise ValueError(
                    f"{taken[rank]} and {field} both give the {RANK_NAMES[rank]} a power, "
                    "and a rank has one at most."
                )

    def _check_deck(self) -> None:
        size, needed = self.num_suits * len(self.ranks), self.num_players * self.hand_size + 2
        if size < needed:
            raise ValueError(
                f"num_players={self.num_players} and hand_size={self.hand_size} need {needed} "
                f"cards, but num_suits={self.num_suits} and ranks={','.join(self.ranks)} "
                f"make a deck of {size}."
            )

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Self:
        """The rules that `PRESETS` has under that name, with these fields changed."""
        if not isinstance(name, str):
            raise TypeError(f"A preset's name must be a string, not {name!r}.")
        return cls(**vars(as_rules(name, **changes)))

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        """The rules that any release has stored. Those of 0.1 had the ruling of `timed`."""
        return cls.preset("timed", **fields)

    @property
    def cards(self) -> tuple[int, ...]:
        """The ids of the deck's cards, ascending."""
        ranks = [RANK_NAMES.index(name) for name in self.ranks]
        return tuple(8 * suit + rank for suit in range(self.num_suits) for rank in ranks)

    def rank_with(self, power: Power) -> int | None:
        """The rank, 0 to 7, that has this power, whether or not the deck holds it."""
        if power == "draw":
            return SEVEN if self.seven_draws else None
        if power == "reverse":
            return NINE if self.nine_reverses else None
        if power not in get_args(Power):
            raise ValueError(f"power must be one of {', '.join(get_args(Power))}, not {power!r}.")
        name = getattr(self, f"{power}_rank")
        return None if name is None else RANK_NAMES.index(name)

    def power_of(self, card: int) -> Power | None:
        """What the card does when it is played."""
        rank = rank_of(card)
        return next((power for power in get_args(Power) if self.rank_with(power) == rank), None)

    def points_of(self, card: int) -> int:
        """What the card costs a player who still holds it when the round ends."""
        return self.card_points[rank_of(card)]

    def changes(self, base: "RulesLike" = None) -> dict[str, Any]:
        """The fields whose values differ from those of `base`, by default the standard game."""
        base = as_rules(base)
        return {name: value for name, value in vars(self).items() if value != getattr(base, name)}

    def to_dict(self) -> dict[str, Any]:
        """Every field, as JSON holds it. `from_dict` reads them back."""
        return {name: list(v) if isinstance(v, tuple) else v for name, v in vars(self).items()}

    def describe(self) -> str:
        """The rules in force, in plain sentences, one to a line."""
        return "\n".join(sentences(self))


RulesLike: TypeAlias = Rules | str | None
RULE_FIELDS = tuple(field.name for field in fields(Rules))


def as_rules(rules: RulesLike = None, **changes: Any) -> Rules:
    """`rules`, the preset of that name, or the standard game for `None`, with fields changed.

    `preset=` may name the preset instead.

    Examples:
        >>> as_rules("german", num_players=3) == Rules.preset("german", num_players=3)
        True
    """
    if "preset" in changes:
        if rules is not None:
            raise ValueError("Give either rules or preset, not both.")
        rules = changes.pop("preset")
    if rules is None:
        rules = PRESETS["standard"]
    elif isinstance(rules, str):
        if (key := rules.strip().lower()) not in PRESETS:
            raise ValueError(f"{rules[:40]!r} is no preset of the rules: {', '.join(PRESETS)}.")
        rules = PRESETS[key]
    elif not isinstance(rules, Rules):
        raise TypeError(f"rules must be a Rules, a preset's name or None, not {rules!r}.")
    if unknown := changes.keys() - RULE_FIELDS:
        known = ", ".join(RULE_FIELDS)
        raise TypeError(f"{min(unknown)!r} is no setting and no rule. The rules: {known}.")
    return replace(rules, **changes) if changes else rules


def checked_rule(field: str, value: Any) -> Any:
    """One field's value in the form that `Rules` keeps, whatever the other fields say."""
    if field == "free_stocks" and value is None:
        return None
    if field in RULE_RANGES:
        return in_range(field, value, *RULE_RANGES[field])
    if field.endswith("_rank"):
        return None if value is None else _as_rank(field, value)
    if field == "ranks":
        return _as_ranks(value)
    if field == "card_points":
        return _as_points(value)
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{field} must be True or False, not {value!r}.")
    return bool(value)


def _as_rank(field: str, value: Any) -> str:
    is_text = isinstance(value, str)
    name = value.strip().upper() if is_text else str(value)
    if not is_text and (isinstance(value, bool) or not isinstance(value, int | np.integer)):
        raise TypeError(f"{field} takes a rank's name, such as 'Q' or '7', not {value!r}.")
    if name not in _RANKS:
        raise ValueError(f"{field} takes the ranks {', '.join(RANK_NAMES)}, not {value!r:.40}.")
    return _RANKS[name]


def _as_ranks(value: Any) -> tuple[str, ...]:
    names = [_as_rank("ranks", rank) for rank in _listed("ranks", value)]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"ranks must list one rank or more, each once, not {names}.")
    return tuple(sorted(names, key=RANK_NAMES.index))


def _as_points(value: Any) -> tuple[int, ...]:
    if isinstance(value, Set):
        raise TypeError("card_points must be in the order of the ranks, and a set has none.")
    points = tuple(as_int("Each of card_points", item) for item in _listed("card_points", value))
    if len(points) != len(RANK_NAMES) or min(points) < 1 or sum(points) > MAX_SUIT_POINTS:
        raise ValueError(
            "card_points must be eight values from the 7 to the Ace, each at least 1 and "
            f"together at most {MAX_SUIT_POINTS}, not {points}."
        )
    return points


def _listed(field: str, value: Any) -> list[Any]:
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise TypeError(f"{field} must be a list or a tuple, not {value!r}.")
    return list(islice(value, len(RANK_NAMES) + 1))


_TINY = Rules(
    num_suits=2,
    ranks=("7", "J", "K"),
    hand_size=2,
    target_score=1,
    max_round_turns=4,
    mau_calls=False,
    free_stocks=None,
    max_redeals=0,
)

# A released preset never changes.
PRESETS: Mapping[str, Rules] = MappingProxyType(
    {
        "standard": Rules(),
        "german": Rules(
            nine_reverses=False,
            jack_on_jack=False,
            start_card_acts=True,
            jack_finish_doubles=True,
            card_points=(7, 8, 9, 10, 20, 3, 4, 11),
        ),
        "prsi": Rules(
            hand_size=4,
            target_score=1,
            wild_rank="Q",
            skip_rank="A",
            counter_skip=True,
            start_card_acts=True,
            nine_reverses=False,
            play_drawn=False,
            mau_calls=False,
            card_points=(1,) * 8,
        ),
        "timed": Rules(**TIMED),
        "tiny": _TINY,
        "small": replace(_TINY, ranks=("7", "8", "J", "K"), max_round_turns=6),
    }
)


_TRUE, _FALSE = ("true", "yes", "on", "1"), ("false", "no", "off", "0")


def parse_rule(name: str, text: str) -> tuple[str, Any]:
    """The field that `name` means, or `"preset"`, and the value that `text` spells.

    The value is checked alone. Pass all of them to `as_rules` at once, since some fields only
    make sense together.

    Examples:
        >>> parse_rule("Skip-Rank", "ace")
        ('skip_rank', 'A')
    """
    if not isinstance(name, str) or not isinstance(text, str):
        raise TypeError(f"A rule's name and text must be strings, not {name!r} and {text!r}.")
    field, word = "_".join(name.lower().replace("-", " ").split()), text.strip().lower()
    if field == "preset":
        Rules.preset(word)
        return field, word
    if field not in RULE_FIELDS:
        raise ValueError(f"{name[:40]!r} is no rule. The rules: {', '.join(RULE_FIELDS)}.")
    return field, checked_rule(field, _value(field, word))


def format_rule(value: Any) -> str:
    """A field's value as `parse_rule` reads it. It has no comma, at which OpenSpiel would split.

    Examples:
        >>> format_rule(Rules().ranks)
        '7 8 9 10 J Q K A'
    """
    if isinstance(value, tuple | list):
        return " ".join(map(str, value))
    return value if isinstance(value, str) else str(value).lower()


def _value(field: str, word: str) -> Any:
    items = re.findall(r"""[^\s,()\[\]'"]+""", word)  # Python's brackets and quotes do no harm.
    if field == "ranks":
        return items
    if field == "card_points":
        return [_number(f"Each of {field}", item) for item in items]
    if word in ("none", "null") and (field.endswith("_rank") or field == "free_stocks"):
        return None
    if field.endswith("_rank"):
        return word.strip("'\"")
    if not isinstance(getattr(Rules, field), bool):
        return _number(field, word)
    if word not in _TRUE + _FALSE:
        raise ValueError(f"{field} must be true or false, not {word[:40]!r}.")
    return word in _TRUE


def _number(field: str, word: str) -> int:
    try:
        return int(word)
    except ValueError:
        raise ValueError(f"{field} must be a whole number, not {word[:40]!r}.") from None
