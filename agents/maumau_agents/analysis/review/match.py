"""`review`: every choice of one seat in one match, and how much of the result was luck."""

import json
import math
import operator
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from maumau_env import Game, Record, action_name

from ..._util.progress import Progress, progress_meter
from ..._util.signals import interruptible
from ...reporting import Column, Report, Table, to_csv
from ...scenes import scenes
from .decision import GRADES, Decision, judge
from .guide import Guide, GuideLike, as_guide, checked_samples
from .pages import in_points, page, signed_points

JSON_VERSION = 1
LISTED = 10  # The costliest moves in a terminal.


@dataclass(frozen=True)
class Round:
    """How the seat's chance changed in one round: `after` = `before` + `skill` + `luck`."""

    number: int
    end: int  # The number of moves made by its end.
    winner: int | None  # `None` if the record stops within it.
    points: int
    before: float
    after: float
    skill: float
    luck: float  # The cards, and what the others made of theirs.


@dataclass(frozen=True)
class Review:
    record: Record = field(repr=False)
    seat: int
    guide: str
    seed: int
    samples: int | None  # As asked for. Each decision has its own number.
    start: float  # The chance before the first deal.
    decisions: list[Decision] = field(repr=False)
    rounds: list[Round] = field(repr=False)

    @property
    def mistakes(self) -> list[Decision]:
        """The graded decisions, the costliest first."""
        return sorted((each for each in self.decisions if each.grade), key=lambda each: -each.loss)

    @property
    def skill(self) -> float:
        return math.fsum(each.skill for each in self.rounds)

    @property
    def skill_error(self) -> float:
        return math.hypot(*(each.skill_error for each in self.decisions))

    @property
    def luck(self) -> float:
        return math.fsum(each.luck for each in self.rounds)

    def to_dict(self) -> dict[str, Any]:
        """It holds no hidden card, and not the match's seed."""
        figures = "seat", "guide", "seed", "samples", "start", "skill", "skill_error", "luck"
        return {
            "format": "maumau review",
            "version": JSON_VERSION,
            "rules": self.record.rules.to_dict(),
            "players": self.record.players,
            **{name: getattr(self, name) for name in figures},
            "rounds": [asdict(each) for each in self.rounds],
            "decisions": [each.to_dict() for each in self.decisions],
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2) + "\n"

    def to_csv(self) -> str:
        """A row for each decision."""
        keys = "move", "round", "action", "guide_action", "loss", "loss_error", "grade", "kind"
        rows = [each.to_dict() for each in self.decisions]
        return to_csv(Table("Decisions", [Column(key) for key in keys], rows))

    def to_html(self, at_table: bool = False) -> str:
        """One page that needs no other file. `at_table` adds the browser table's buttons."""
        over = self.record.game().is_over
        data = self.to_dict() | {
            "scenes": scenes(self.record, self.seat),
            "open_scenes": scenes(self.record, self.seat, open_hands=True) if over else None,
        }
        return page("review", data, self.report(), review=self, grades=GRADES, at_table=at_table)

    def report(self) -> Report:
        """The costliest moves, and skill and luck round by round."""
        chance = "{:z.1%}".format
        moves = Table(
            "Costliest moves",
            [
                *(Column(key, str) for key in ("move", "round")),
                *(Column("played"), Column("chance", chance)),
                *(Column("best"), Column("its_chance", chance), Column("cost", in_points)),
                Column("verdict"),
            ],
            [
                {
                    "move": each.move + 1,
                    "round": each.round,
                    "played": action_name(each.action),
                    "chance": each.chances[each.action],
                    "best": action_name(each.best),
                    "its_chance": each.chances[each.best],
                    "cost": each.loss,
                    "verdict": f"{each.grade}: {each.kind}",
                }
                for each in self.mistakes[:LISTED]
            ],
            f"{len(self.mistakes)} of {len(self.decisions)} choices clearly cost something.",
        )
        total = {
            "number": "all",
            "before": self.start,
            "after": self.start + self.skill + self.luck,
        }
        rounds = Table(
            "Skill and luck",
            [
                *(Column("number", str, "round"), Column("outcome")),
                *(Column("before", chance), Column("after", chance)),
                *(Column(key, signed_points, shade=float) for key in ("skill", "luck")),
            ],
            [
                *(asdict(each) | {"outcome": self._outcome(each)} for each in self.rounds),
                total | {"skill": self.skill, "luck": self.luck},
            ],
            "Skill is what the moves gained over the guide's own. Luck is the rest.",
        )
        headline = (
            f"{self._name(self.seat)} in seat {self.seat}, with {self.guide} as the guide. "
            "Costs are percentage points of the chance to win the match"
        )
        forfeits = [f"{self._name(seat)} forfeited: {why}" for seat, why in self.record.forfeits]
        seats = range(self.record.rules.num_players)
        others = dict.fromkeys(self._name(seat) for seat in seats if seat != self.seat)
        title = f"Review: {self._name(self.seat)} against {', '.join(others)}"
        return Report(title, headline, [moves, rounds], forfeits)

    def _name(self, seat: int) -> str:
        return self.record.players[seat] if self.record.players else f"player_{seat}"

    def _outcome(self, round_: Round) -> str:
        if round_.winner is None:
            return "unfinished"
        return f"{self._name(round_.winner)} scored {round_.points}"


@interruptible()
def review(
    record: Record,
    seat: int = 0,
    guide: GuideLike = None,
    seed: int | None = 0,
    *,
    samples: int | None = None,
    progress: Progress = False,
) -> Review:
    """Give each move of `seat`, and each alternative, its chance to win the match.

    The chances rest on what the seat knew then, and assume that `guide`, which may be any agent,
    plays on in every seat. Each move is tried in `samples` sampled games; by default, in as many
    as fit a fixed amount of work for each position.
    """
    if not isinstance(record, Record):
        raise TypeError(f"record must be a Record, not {record!r:.80}. Record.load reads a file.")
    record.game(0).observe(seat)  # It refuses a seat that is not at the table.
    seat, samples = operator.index(seat), checked_samples(samples)
    with progress_meter(progress, len(record.moves), "moves") as show:
        guide, game, decisions = as_guide(guide, record.rules, seed), record.game(0), []
        for action in record.moves:
            if game.current_player == seat and len(game.legal_actions()) > 1:
                decisions.append(judge(guide, game, action, samples))
            game.step(action)
            show(len(game.history))
    start, rounds = _chance(guide, record.game(0), seat), _rounds(guide, record, seat, decisions)
    return Review(record, seat, guide.name, guide.seed, samples, start, decisions, list(rounds))


def _chance(guide: Guide, game: Game, seat: int) -> float:
    """Before the cards of this round are seen."""
    scores, dealer = np.roll(game.scores, -seat), (game.dealer - seat) % game.rules.num_players
    return float(guide.equity(scores[np.newaxis], np.array([dealer]))[0])


def _rounds(guide: Guide, record: Record, seat: int, decisions: list[Decision]) -> Iterator[Round]:
    game = record.game(0)
    number, before = 1, _chance(guide, game, seat)
    for end, action in enumerate(record.moves, 1):
        game.step(action)
        result = game.last_round if game.rounds_played == number else None
        if result or end == len(record.moves):
            own = [each for each in decisions if each.round == number]
            latest = own[-1].chances[own[-1].action] if own else before
            after = _chance(guide, game, seat) if result else latest
            winner, points = (result.winner, result.points) if result else (None, 0)
            skill = math.fsum(each.skill for each in own)
            yield Round(number, end, winner, points, before, after, skill, after - before - skill)
            number, before = number + 1, after
