"""One move, judged beside its alternatives, and what kind of mistake it is in plain words."""

from dataclasses import dataclass
from typing import Any

from maumau_env import (
    CATCH,
    DRAW,
    MAU,
    NUM_CARDS,
    PASS,
    WISH_C,
    Game,
    Rules,
    View,
    action_name,
    action_words,
    rank_of,
    suit_of,
    view,
)

from .guide import Guide

GRADES = {"blunder": 0.05, "mistake": 0.02, "inaccuracy": 0.005}  # The least that each costs.


@dataclass(frozen=True)
class Decision:
    """A move that had an alternative. Chances go from 0 to 1."""

    move: int  # Its index in `record.moves`.
    round: int  # From 1.
    action: int
    chances: dict[int, float]  # To win the match, for every legal action, the best first.
    round_chances: dict[int, float]  # Those to win this round.
    samples: int  # The sampled games, in each of which every legal action was tried.
    guide_action: int
    loss: float  # The best chance minus the played one's.
    loss_error: float  # Its standard error.
    skill: float  # The sampled lead over the guide's move. Noise pushes it neither way.
    skill_error: float
    tied: tuple[int, ...]  # The best move, and those that are level with it.
    clearly_worse: frozenset[int]  # Than the best, beyond sampling noise.
    grade: str | None  # One of `GRADES`, if the loss is clear of sampling noise.
    kind: str | None  # What a graded move did wrong, in words.

    @property
    def best(self) -> int:
        return next(iter(self.chances))

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "action": action_name(self.action),
            "chances": _by_name(self.chances),
            "round_chances": _by_name(self.round_chances),
            "guide_action": action_name(self.guide_action),
            "tied": [action_name(action) for action in self.tied],
            "clearly_worse": [action_name(action) for action in sorted(self.clearly_worse)],
        }


def _by_name(chances: dict[int, float]) -> dict[str, float]:
    return {action_name(action): chance for action, chance in chances.items()}


def judge(guide: Guide, game: Game, action: int, samples: int | None = None) -> Decision:
    """The mover is about to take this action."""
    observation, mask = game.observe(game.current_player), game.action_mask(game.current_player)
    advice = guide.advise(observation, mask, samples)
    chances, worse = advice.chances, advice.clearly_worse
    loss = chances[advice.best] - chances[action]
    skill, skill_error = advice.lead(action, advice.guide_action)
    grade = next((name for name in GRADES if action in worse and loss >= GRADES[name]), None)
    return Decision(
        move=len(game.history),
        round=game.rounds_played + 1,
        action=action,
        chances=chances,
        round_chances=advice.round_chances,
        samples=advice.samples,
        guide_action=advice.guide_action,
        loss=loss,
        loss_error=advice.lead(advice.best, action)[1],
        skill=skill,
        skill_error=skill_error,
        tied=advice.tied,
        clearly_worse=worse,
        grade=grade,
        kind=grade and kind_of(view(game.rules, observation, mask), action, advice.best),
    )


def kind_of(position: View, played: int, better: int) -> str:
    """A phrase that follows the player's name. What the move did counts before what was better,
    so that one habit stays one kind."""
    if position.phase == "call":
        return _call(played, better)
    if position.phase == "catch":
        return "catches where letting it go is better" if played == CATCH else "misses a catch"
    if position.phase == "wish":
        return _wish(position, played - WISH_C, better - WISH_C)
    if played >= NUM_CARDS:
        return _no_card(position, better)
    if better >= NUM_CARDS and (position.debt or position.skip_pending):
        return f"answers with {_rank(played)} where keeping it is better"
    if position.phase == "drawn":
        what = _rank(played) if _power(position.rules, played) else "a card"
        return f"plays {what} just drawn where keeping it is better"
    return _card(position, played, better)


def _call(played: int, better: int) -> str:
    if played == PASS:
        return "does not call its last card"
    if better == PASS:
        return "calls where silence is better"
    return "calls Mau where Mau Mau is due" if played == MAU else "calls Mau Mau in place of Mau"


def _wish(position: View, suit: int, better: int) -> str:
    held, other = _length(position, suit), _length(position, better)
    if not held and any(_length(position, any_suit) for any_suit in range(4)):
        return "wishes a suit that it does not hold"
    if held == other:
        return "wishes the worse of two suits of equal length"
    if held < other:
        return "wishes a shorter suit where a longer one is better"
    return "wishes a longer suit where a shorter one is better"


def _no_card(position: View, better: int) -> str:
    if position.debt:
        return f"takes the cards owed though it could answer with {_rank(better)}"
    if position.skip_pending:
        return f"misses a turn though it could answer with {_rank(better)}"
    if position.phase == "drawn":
        return "keeps a drawn card that fits"
    if not _fits_without_wild(position):
        return f"draws to save {_rank(better)}"
    return "draws although a card fits"


def _card(position: View, card: int, better: int) -> str:
    rules = position.rules
    if _power(rules, card) == "wild" and _fits_without_wild(position):
        return f"plays {_rank(card)} while another card fits"
    if better == DRAW:
        return f"plays {_rank(card) if _power(rules, card) else 'a card'} where drawing is better"
    if rank_of(card) == rank_of(better):
        return "picks the worse suit of two cards of one rank"
    if _power(rules, card):
        return f"plays {_rank(card)} where another card is better"
    if _power(rules, better):
        return f"holds back {_rank(better)} that it should play"
    if suit_of(card) != suit_of(better):
        if suit_of(card) == position.suit:
            return "follows suit where changing it is better"
        return "changes the suit where following it is better"
    if rules.points_of(card) < rules.points_of(better):
        return "sheds a cheap card before a dear one"
    return "picks the worse of two plain cards of one suit"


def _power(rules: Rules, card: int) -> str | None:
    power = rules.power_of(card)
    return None if power == "reverse" and rules.num_players == 2 else power


def _fits_without_wild(position: View) -> bool:
    cards = (action for action in position.legal_actions if action < NUM_CARDS)
    return any(position.rules.power_of(card) != "wild" for card in cards)


def _length(position: View, suit: int) -> int:
    """A wild card fits anywhere, so it counts for no suit."""
    suited = (card for card in position.hand if position.rules.power_of(card) != "wild")
    return sum(suit_of(card) == suit for card in suited)


def _rank(card: int) -> str:
    rank = action_words(card).partition(" of ")[0]
    return f"{'an' if rank in ('8', 'Ace') else 'a'} {rank}"
