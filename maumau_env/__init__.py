"""The card game Mau Mau: one game, many games, and a PettingZoo environment."""

import pettingzoo

from . import maumau_v0
from ._engine.bitsets import count as count_bits
from ._engine.bitsets import nth as nth_bit
from ._engine.moves import POINTS_SCALE
from ._util.checks import Reward, as_seed, in_range
from ._util.files import write_atomically
from ._util.jit import compiled, inlined
from .batch import Batch
from .cards import (
    ACE,
    CATCH,
    DRAW,
    EIGHT,
    JACK,
    KING,
    MAU,
    MAU_MAU,
    NINE,
    NUM_ACTIONS,
    NUM_CARDS,
    PASS,
    QUEEN,
    RANK_NAMES,
    SEVEN,
    SUIT_NAMES,
    TEN,
    WISH_C,
    WISH_D,
    WISH_H,
    WISH_S,
    action_name,
    parse_action,
    points_of,
    rank_of,
    suit_of,
)
from .dispatcher import CALLER, Dispatcher, Outcome, Question, Skip
from .errors import IllegalAction, forfeit_rewards, forfeit_winner
from .events import MAX_HISTORY, NUM_EVENTS, as_history, event_name, relabel_suits
from .game import Game, RoundResult
from .observation import (
    CARD_SCALE,
    DEBT_SCALE,
    OBSERVATION_FIELDS,
    OBSERVATION_SIZE,
    OBSERVATION_VERSION,
    SPARE_INDICES,
    STATE_FIELDS,
    STATE_SIZE,
    View,
    view,
)
from .positions import Positions
from .record import Record, iter_records, load_records, records_to_arrays, save_records
from .render import Renderer
from .rules import (
    MAX_PLAYERS,
    PRESETS,
    RULE_FIELDS,
    RULE_RANGES,
    Power,
    Rules,
    RulesLike,
    as_rules,
    format_rule,
    parse_rule,
)
from .text import action_effect, action_words, describe

__version__ = "0.2.0"

__all__ = [
    "ACE",
    "CALLER",
    "CARD_SCALE",
    "CATCH",
    "DEBT_SCALE",
    "DRAW",
    "EIGHT",
    "JACK",
    "KING",
    "MAU",
    "MAU_MAU",
    "MAX_HISTORY",
    "MAX_PLAYERS",
    "NINE",
    "NUM_ACTIONS",
    "NUM_CARDS",
    "NUM_EVENTS",
    "OBSERVATION_FIELDS",
    "OBSERVATION_SIZE",
    "OBSERVATION_VERSION",
    "PASS",
    "POINTS_SCALE",
    "PRESETS",
    "QUEEN",
    "RANK_NAMES",
    "RULE_FIELDS",
    "RULE_RANGES",
    "SEVEN",
    "SPARE_INDICES",
    "STATE_FIELDS",
    "STATE_SIZE",
    "SUIT_NAMES",
    "TEN",
    "WISH_C",
    "WISH_D",
    "WISH_H",
    "WISH_S",
    "Batch",
    "Dispatcher",
    "Game",
    "IllegalAction",
    "Outcome",
    "Positions",
    "Power",
    "Question",
    "Record",
    "Renderer",
    "Reward",
    "RoundResult",
    "Rules",
    "RulesLike",
    "Skip",
    "View",
    "action_effect",
    "action_name",
    "action_words",
    "as_history",
    "as_rules",
    "as_seed",
    "compiled",
    "count_bits",
    "describe",
    "event_name",
    "forfeit_rewards",
    "forfeit_winner",
    "format_rule",
    "in_range",
    "inlined",
    "iter_records",
    "load_records",
    "maumau_v0",
    "nth_bit",
    "parse_action",
    "parse_rule",
    "points_of",
    "rank_of",
    "records_to_arrays",
    "relabel_suits",
    "save_records",
    "suit_of",
    "view",
    "write_atomically",
]

pettingzoo.register("aec", "maumau_v0", entry_point="maumau_env.maumau_v0:env")
