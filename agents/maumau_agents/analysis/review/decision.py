"""One move, judged beside its alternatives."""

from dataclasses import dataclass
from typing import Any

from maumau_env import Game, action_name, view

from .guide import Guide
from .kinds import kind_of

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
            "clearly_worse": [action_name(action) for action in sorted(self.clearly_worse)],
        }


def _by_name(chances: dict[int, float]) -> dict[str, float]:
    return {action_name(action): chance for action, chance in chances.items()}


def judge(guide: Guide, game: Game, action: int, samples: int | None = None) -> Decision:
    """The mover is about to take this action."""
    seen, mask = game.observe(game.current_player), game.action_mask(game.current_player)
    advice = guide.advise(seen, mask, samples)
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
        clearly_worse=worse,
        grade=grade,
        kind=grade and kind_of(view(game.rules, seen, mask), action, advice.best),
    )
