"""`review`: every choice of one seat in one match, and how much of the result was luck."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from markupsafe import Markup

from maumau_env import Game, Record, RoundResult, action_name
from maumau_env._util.checks import as_index

from ..._util.progress import Progress, progress_meter
from ..._util.signals import interruptible
from ..._util.stats import t_quantile
from ...play_loop import Isolation
from ...reporting import Column, Report, Reportable, Table, blocked_note, render
from ...scenes import drawing_script, drawing_style, scenes
from ...scenes.narration import Narrator, players_of
from .decision import GRADES, Decision, judge
from .guide import Guide, GuideLike, as_guide, checked_samples

JSON_VERSION = 2
LISTED = 10  # The costliest moves in a terminal.

gain = "{:+z.1%}".format  # Never as "points", which are what the game scores.


def chance(share: float) -> str:
    """Only a certainty reads as 100%."""
    return f"{0.999 if 0.999 < share < 1 else share:z.1%}"


class TableLinks(NamedTuple):
    """The addresses that a review needs when the browser table serves it."""

    back: str
    retry: str  # A form posts the field `move` there.


@dataclass(frozen=True)
class Round:
    """How the seat's chance changed in one round: `after` = `before` + `skill` + `luck`."""

    number: int
    end: int  # The number of moves made by its end.
    winner: int | None  # `None` if it was dealt again, or if the record stops within it.
    blocked: bool  # Whether it ended with nobody out.
    points: int
    before: float
    after: float
    skill: float
    luck: float  # The cards, what the others made of theirs, and a forfeit.


@dataclass(frozen=True)
class Review(Reportable):
    """What `review` returns. For a decided match, `start + skill + luck` is 1 if won, else 0."""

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
        graded = (decision for decision in self.decisions if decision.grade)
        return sorted(graded, key=lambda decision: -decision.loss)

    @property
    def skill(self) -> float:
        return math.fsum(round_.skill for round_ in self.rounds)

    @property
    def skill_error(self) -> float:
        return math.hypot(*(decision.skill_error for decision in self.decisions))

    @property
    def luck(self) -> float:
        return math.fsum(round_.luck for round_ in self.rounds)

    def to_dict(self) -> dict[str, Any]:
        """It holds no hidden card, and not the match's seed."""
        figures = "seat", "guide", "seed", "samples", "start", "skill", "skill_error", "luck"
        return {
            "format": "maumau review",
            "version": JSON_VERSION,
            "rules": self.record.rules.to_dict(),
            "players": self.record.players,
            **{name: getattr(self, name) for name in figures},
            "rounds": [asdict(round_) for round_ in self.rounds],
            "decisions": [decision.to_dict() for decision in self.decisions],
        }

    def spreadsheet(self) -> Table:
        """A row for each decision."""
        keys = "move", "round", "action", "guide_action", "loss", "loss_error", "grade", "kind"
        rows = [decision.to_dict() for decision in self.decisions]
        return Table("Decisions", [Column(key) for key in keys], rows)

    def to_html(self, table: TableLinks | None = None) -> str:
        """One page that needs no other file. `table` adds the browser table's buttons."""
        data = self.to_dict() | viewer_data(self.record, self.seat, self.decisions)
        return page("review", data, self.report(), review=self, grades=GRADES, links=table)

    def report(self) -> Report:
        """The costliest moves, and skill and luck round by round."""
        name = self._names[self.seat]
        others = [other for seat, other in enumerate(self._names) if seat != self.seat]
        headline = (
            f"{name} in seat {self.seat}, with {self.guide} as the guide. "
            "Costs, skill and luck are changes in the chance to win the match"
        )
        cautions = [f"{self._names[seat]} forfeited: {why}" for seat, why in self.record.forfeits]
        blocked = sum(round_.blocked for round_ in self.rounds)
        if note := blocked_note(blocked, self.record.game().rounds_played):
            cautions.append(note)
        title = f"Review: {name} against {', '.join(others)}"
        return Report(title, headline, [self._costliest_moves(), self._skill_and_luck()], cautions)

    def _costliest_moves(self) -> Table:
        columns = [
            Column("move", str),
            Column("round", str),
            Column("played"),
            Column("chance", chance),
            Column("best"),
            Column("its_chance", chance),
            Column("cost", chance),
            Column("verdict"),
        ]
        rows = [
            {
                "move": decision.move + 1,
                "round": decision.round,
                "played": action_name(decision.action),
                "chance": decision.chances[decision.action],
                "best": action_name(decision.best),
                "its_chance": decision.chances[decision.best],
                "cost": decision.loss,
                "verdict": f"{decision.grade}: {decision.kind}",
            }
            for decision in self.mistakes[:LISTED]
        ]
        note = f"{len(self.mistakes)} of {len(self.decisions)} choices clearly cost something."
        return Table("Costliest moves", columns, rows, note)

    def _skill_and_luck(self) -> Table:
        columns = [
            Column("number", str, "round"),
            Column("outcome"),
            Column("before", chance),
            Column("after", chance),
            Column("skill", gain, shade=float),
            Column("luck", gain, shade=float),
        ]
        rows = [asdict(round_) | {"outcome": self._outcome(round_)} for round_ in self.rounds]
        ends = {"before": self.start, "after": self.start + self.skill + self.luck}
        rows.append({"number": "all", "skill": self.skill, "luck": self.luck} | ends)
        note = "Skill is what the moves gained over the guide's own. Luck is the rest."
        return Table("Skill and luck", columns, rows, note)

    @cached_property
    def _names(self) -> list[str]:
        """As on the page's table, where equal names are numbered."""
        return Narrator(players_of(self.record), self.seat).names

    def _outcome(self, round_: Round) -> str:
        if round_.winner is None:
            return "dealt again" if round_.blocked else "unfinished"
        scored = f"{self._names[round_.winner]} scored {round_.points}"
        return f"blocked; {scored}" if round_.blocked else scored


def viewer_data(record: Record, seat: int, decisions: Sequence[Decision]) -> dict[str, Any]:
    """What a page needs to step through a match. Other hands show only once it is decided."""
    return {
        "scenes": scenes(record, seat),
        "open_scenes": None if record.winner is None else scenes(record, seat, open_hands=True),
        "deciding_score": record.rules.target_score - min(record.rules.card_points),
        "decisions": [
            decision.to_dict()
            | {"margin": t_quantile(0.975, decision.samples - 1) * decision.loss_error}
            for decision in decisions
        ],
    }


def page(name: str, data: object, report: Report, **values: Any) -> str:
    """A page of web/review. `data` is for its script, and the rest for its template."""
    return render(
        f"review/{name}.html",
        data=data,
        drawing_script=Markup(drawing_script()),
        drawing_style=Markup(drawing_style()),
        chance=chance,
        gain=gain,
        **report._asdict(),
        **values,
    )


@interruptible()
def review(
    record: Record,
    seat: int = 0,
    guide: GuideLike = None,
    seed: int | None = 0,
    *,
    samples: int | None = None,
    move_seconds: float | None = None,
    in_process: bool = False,
    progress: Progress = False,
) -> Review:
    """Give each move of `seat`, and each alternative, its chance to win the match.

    The chances rest on what the seat knew then, and assume that the guide plays on in every seat.

    Args:
        record: The match, finished or not.
        seat: Whose moves are judged.
        guide: Any agent. By default it is the champion of the match's rules, or `expert-v2`.
        seed: Fixes the samples.
        samples: The sampled games in which each move is tried. By default, as many as fit a fixed
            amount of work for each position.
        move_seconds: A guiding bot's time for one choice, by default a minute.
        in_process: Run a bot file in this process and without a limit, for a debugger.
        progress: A flag, or a function of (finished, total).

    Returns:
        The `decisions` in order, the `mistakes` by cost, and `skill` and `luck` round by round.

    Examples:
        >>> result = review(Record("small", 0, [DRAW], dealer=1), seat=0, samples=16)
        >>> result.guide, [decision.action == DRAW for decision in result.decisions]
        ('expert-v2', [True])
    """
    if not isinstance(record, Record):
        raise TypeError(f"record must be a Record, not {record!r:.80}. Record.load reads a file.")
    seat, samples = as_index("seat", seat, record.rules.num_players), checked_samples(samples)
    with progress_meter(progress, len(record.moves), "moves") as show:
        guide = as_guide(guide, record.rules, seed, Isolation(move_seconds, in_process))
        game, decisions = record.game(0), []
        for action in record.moves:
            if game.current_player == seat and len(game.legal_actions()) > 1:
                decisions.append(judge(guide, game, action, samples))
            game.step(action)
            show(len(game.history))
    start = _chance_at_deal(guide, record.game(0), seat)
    rounds: list[Round] = []
    for end, result, after in _round_ends(guide, record, seat):
        number, before = len(rounds) + 1, rounds[-1].after if rounds else start
        own = [decision for decision in decisions if decision.round == number]
        if after is None:
            after = own[-1].chances[own[-1].action] if own else before
        outcome = (result.winner, result.blocked, result.points) if result else (None, False, 0)
        skill = math.fsum(decision.skill for decision in own)
        rounds.append(Round(number, end, *outcome, before, after, skill, after - before - skill))
    return Review(record, seat, guide.name, guide.seed, samples, start, decisions, rounds)


def _chance_at_deal(guide: Guide, game: Game, seat: int) -> float:
    return float(guide.equity(game.observe(seat)[None])[0])


def _round_ends(
    guide: Guide, record: Record, seat: int
) -> Iterator[tuple[int, RoundResult | None, float | None]]:
    """Each round's number of moves so far, result, and chance after it, as far as it has them."""
    game, last_end = record.game(0), 0
    for end, action in enumerate(record.moves, 1):
        rounds = game.rounds_played
        game.step(action)
        if game.rounds_played > rounds:
            yield (last_end := end), game.last_round, _chance_at_deal(guide, game, seat)
    if record.forfeits:
        yield len(record.moves), None, float(record.winner == seat)
    elif last_end < len(record.moves):
        yield len(record.moves), None, None
