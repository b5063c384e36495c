"""`review_bot`: what a bot's departures from the guide's play cost it, summed by kind.

Wherever its move differs from the guide's, both are tried in a few sampled games. One such cost is
mostly noise, but unbiased, since no maximum is taken. So the costs can be summed, and in matches
against the guide they come to the gap between the two players' win rates.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from maumau_env import (
    Record,
    Rules,
    RulesLike,
    in_range,
    records_to_arrays,
    view,
    write_atomically,
)

from ..._util.outputs import check_output, numbered
from ..._util.progress import Progress, progress_meter
from ..._util.seeds import derive_seed
from ..._util.signals import Interrupted, interruptible
from ..._util.stats import Interval, t_quantile
from ...evaluation import Evaluation, evaluate
from ...play_loop import Isolation
from ...players.loading.factory import AgentLike, rules_for
from ...reporting import Column, Report, Reportable, Table, blocked_note, percent, span
from .decision import GRADES, Decision, judge, kind_of
from .guide import Guide, GuideLike, as_guide
from .match import chance, page, viewer_data

JSON_VERSION = 1
MATCHES, MAX_MATCHES = 200, 100_000
MATCHES_AT_ONCE = 16
SAMPLES = 8  # For each differing move.
SHOWN = 10  # The costliest habits, which get a section of the page.
CANDIDATES, CANDIDATE_SAMPLES = 12, 48  # An example is one of these, after a second look.


class Example(NamedTuple):
    record: Record
    seat: int
    decision: Decision

    def to_dict(self) -> dict[str, Any]:
        return {"record": str(self.record), "seat": self.seat} | self.decision.to_dict()


@dataclass(frozen=True)
class Habit:
    kind: str
    per_match: float  # How often it happens.
    cost: float  # In the chance to win a match, beside the guide's moves. Below zero it is a gain.
    ci95: Interval
    example: Example | None = field(repr=False)  # A clear mistake of this kind, if one was found.


@dataclass(frozen=True)
class BotReview(Reportable):
    """What `review_bot` returns. Costs are changes in the chance to win a match."""

    bot: str
    guide: str
    rules: Rules
    seed: int
    matches: int
    win_rate: float  # Against copies of the guide.
    ci95: Interval
    rounds: int
    endgame_rounds: int
    blocked_rounds: int
    cost: float  # Of all habits together.
    cost_ci95: Interval
    habits: list[Habit]  # The costliest first.
    cautions: dict[str, str]  # Each with its details, such as the moves before a forfeit.

    def to_dict(self) -> dict[str, Any]:
        habits = [
            vars(habit) | {"example": habit.example and habit.example.to_dict()}
            for habit in self.habits
        ]
        head = {"format": "maumau bot review", "version": JSON_VERSION}
        return head | vars(self) | {"rules": self.rules.to_dict(), "habits": habits}

    def to_html(self) -> str:
        """One page that needs no other file, and steps through the match of each example."""
        examples = [habit.example for habit in self.habits if habit.example]
        data = [viewer_data(record, seat, [decision]) for record, seat, decision in examples]
        costliest = [habit for habit in self.habits[:SHOWN] if habit.cost > 0]
        return page("habits", data, self.report(), review=self, costliest=costliest)

    def report(self) -> Report:
        headline = (
            f"{self.bot} won {percent(self.win_rate)} ({span(percent)(self.ci95)}) of "
            f"{self.matches:,} matches against the guide, {self.guide}. Where it plays otherwise, "
            f"that costs it {chance(self.cost)} ({span(chance)(self.cost_ci95)}) of the matches"
        )
        columns = [
            Column("kind", heading="habit"),
            Column("per_match", "{:.2f}".format, "times"),
            Column("cost", chance),
            Column("ci95", span(chance), "95% interval"),
        ]
        note = "For each match. A cost is what the habit takes from the chance to win it."
        table = Table("Habits", columns, [vars(habit) for habit in self.habits], note)
        title = f"The habits of {self.bot}"
        return Report(title, headline, [table], list(self.cautions), details=self.cautions)


@interruptible()
def review_bot(
    bot: AgentLike | Mapping[str, AgentLike],
    matches: int = MATCHES,
    rules: RulesLike = None,
    guide: GuideLike = None,
    seed: int | None = 0,
    *,
    progress: Progress = False,
    **options: Any,
) -> BotReview:
    """Play a bot against the guide, and sum by kind what its own ways cost it.

    After Ctrl-C, the `results` of the interrupt are the review of the matches so far.

    Args:
        bot: Any agent, or a mapping from its label to it.
        matches: How many it plays, rounded up to whole deals.
        rules: By default those that the bot or the guide was trained under, or the standard game.
        guide: Any agent. By default it is the champion of the rules, or `expert-v2`.
        seed: Fixes the deals and the samples.
        progress: A flag, or a function of (finished, total).
        **options: Those of `evaluate`, such as `on_error`, `move_seconds` and `in_process`.

    Returns:
        Its `win_rate`, and its `habits`, the costliest first.

    Example:
        >>> review_bot("random", 40, "small").habits[0].kind
        'draws although a card fits'
    """
    in_range("matches", matches, 1, MAX_MATCHES)
    bots = dict(bot) if isinstance(bot, Mapping) else [bot]
    agents = list(bots.values() if isinstance(bots, dict) else bots)
    if len(agents) != 1:
        raise ValueError(f"A review is of one bot, not of {len(agents)}.")
    if guide is not None:
        agents.append(guide.agent if isinstance(guide, Guide) else guide)
    isolation = Isolation(options.get("move_seconds"), options.get("in_process", False))
    guide = as_guide(guide, rules_for(agents, rules), seed, isolation)
    against, deals = {f"{guide.name} (guide)": guide.agent}, derive_seed(guide.seed, "matches")
    records: list[Record] = []
    options |= {"progress": progress is True, "save_matches": records.extend}
    played = evaluate(bots, against, guide.rules, matches, deals, **options)
    tally = _Tally(guide, played[0].agent)
    try:
        with progress_meter(progress, len(records), "matches reviewed") as show:
            for first in range(0, len(records), MATCHES_AT_ONCE):
                tally.add(records[first : first + MATCHES_AT_ONCE])
                show(tally.matches)
    except KeyboardInterrupt:
        raise Interrupted(
            results=_summed(guide, played, tally) if tally.matches else None
        ) from None
    return _summed(guide, played, tally)


def _summed(guide: Guide, played: Evaluation, tally: "_Tally") -> BotReview:
    (result,), report = played, played.report()
    cautions = {caution: report.details.get(caution, "") for caution in report.cautions}
    if note := blocked_note(result.blocked_rounds, result.rounds):
        cautions[note] = ""
    if tally.matches < result.matches:
        cautions[f"Interrupted: the costs are those of {tally.matches:,} matches only."] = ""
    cost, cost_ci95 = tally.per_match(tally.costs)
    return BotReview(
        bot=result.agent,
        guide=guide.name,
        rules=guide.rules,
        seed=guide.seed,
        matches=result.matches,
        win_rate=result.win_rate,
        ci95=result.ci95,
        rounds=result.rounds,
        endgame_rounds=result.endgame_rounds,
        blocked_rounds=result.blocked_rounds,
        cost=cost,
        cost_ci95=cost_ci95,
        habits=tally.habits(),
        cautions=cautions,
    )


@interruptible()
def write_feedback(
    bots: Mapping[str, AgentLike],
    folder: str | os.PathLike[str],
    matches: int = MATCHES,
    rules: RulesLike = None,
    seed: int | None = 0,
    *,
    progress: Progress = False,
    **options: Any,
) -> dict[str, Path]:
    """Write the page of `review_bot` for each bot of a class, with the default guide.

    A bot that fails forfeits that match, and its page says so.

    Args:
        bots: The agents by their labels, which name the pages.
        folder: Where the pages go. No file but a page of ours is written over.
        matches: How many each bot plays.
        rules: By default those that the bots were trained under, or the standard game.
        seed: Fixes the deals and the samples.
        progress: A flag, or a function of (finished, total).
        **options: Those of `evaluate`, such as `move_seconds`.

    Returns:
        Each label's page.

    Example:
        >>> write_feedback({"ann": "greedy"}, "pages", 4, "tiny")["ann"].name
        'ann.html'
    """
    files: dict[str, Path] = {}
    for label in bots:
        # A label may hold anything, and some file systems ignore letter case.
        stem = re.sub(r"[^\w.-]+", "_", label).strip("._")[:50] or "bot"
        taken = {file.name.casefold() for file in files.values()}
        choices = numbered(Path(folder, f"{stem}.html").absolute())
        files[label] = next(file for file in choices if file.name.casefold() not in taken)
        check_output(files[label], "html")
    guide = Guide(None, rules_for(bots.values(), rules), seed)
    options["on_error"] = "forfeit"
    with progress_meter(progress, len(bots), "pages of feedback") as show:
        for done, (label, bot) in enumerate(bots.items(), 1):
            result = review_bot({label: bot}, matches, guide.rules, guide, **options)
            write_atomically(files[label], result.to_html())
            show(done)
    return files


class _Departure(NamedTuple):
    """A move that the guide would not have made."""

    cost: float
    record: Record
    seat: int
    move: int
    guide_action: int


class _Tally:
    """The costs of one bot's departures from the guide, by kind and deal."""

    def __init__(self, guide: Guide, name: str) -> None:
        self._guide, self._name = guide, name
        self.matches = 0
        self._deals: set[int] = set()
        self._counts: Counter[str] = Counter()
        self.costs: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        self._worst: dict[str, list[_Departure]] = defaultdict(list)

    def add(self, records: Sequence[Record]) -> None:
        for kind, departure in list(self._departures(records)):  # All of them count, or none.
            self._counts[kind] += 1
            self.costs[kind][departure.record.seed] += departure.cost
            candidates = [*self._worst[kind], departure]
            self._worst[kind] = nlargest(CANDIDATES, candidates, attrgetter("cost"))
        self._deals |= {record.seed for record in records}
        self.matches += len(records)

    def _departures(self, records: Sequence[Record]) -> Iterator[tuple[str, _Departure]]:
        guide, seed = self._guide, derive_seed(self._guide.seed, "habits", self.matches)
        if not any(record.moves for record in records):
            return
        moves = records_to_arrays(records)
        seats = np.array([(record.players or ()).index(self._name) for record in records])
        own = (moves["seat"] == seats[moves["match"]]) & (moves["mask"].sum(axis=1) > 1)
        rows = np.flatnonzero(own)
        if not len(rows):
            return
        advised = guide.choose(moves["observation"][rows], moves["mask"][rows], seed)
        pairs = np.column_stack([advised, moves["action"][rows]])
        rows, pairs = rows[pairs[:, 0] != pairs[:, 1]], pairs[pairs[:, 0] != pairs[:, 1]]
        if not len(rows):
            return
        observations, masks = moves["observation"][rows], moves["mask"][rows]
        matches = moves["match"][rows]
        costs = guide.leads(observations, masks, pairs, SAMPLES, seed)
        indices = rows - np.searchsorted(moves["match"], matches)
        for at, (better, played) in enumerate(pairs.tolist()):
            kind = kind_of(view(guide.rules, observations[at], masks[at]), played, better)
            record, seat = records[matches[at]], int(seats[matches[at]])
            yield kind, _Departure(costs[at], record, seat, int(indices[at]), better)

    def per_match(self, kinds: Collection[str]) -> tuple[float, Interval]:
        """The cost of these kinds together. The unit of its interval is the deal."""
        by_deal = [sum(self.costs[kind].get(deal, 0) for kind in kinds) for deal in self._deals]
        costs = np.array(by_deal) * len(self._deals) / self.matches
        cost = float(costs.mean())
        if len(costs) < 3:  # Two deals often agree by chance, which would leave no interval.
            return cost, (-1, 1)
        margin = t_quantile(0.975, len(costs) - 1) * float(costs.std(ddof=1)) / len(costs) ** 0.5
        return cost, (cost - margin, cost + margin)

    def habits(self) -> list[Habit]:
        costs = {kind: self.per_match([kind]) for kind in self.costs}
        habits = []
        for rank, kind in enumerate(sorted(costs, key=lambda kind: -costs[kind][0])):
            cost, ci95 = costs[kind]
            example = self._example(kind) if rank < SHOWN and cost > 0 else None
            habits.append(Habit(kind, self._counts[kind] / self.matches, cost, ci95, example))
        return habits

    def _example(self, kind: str) -> Example | None:
        """The costliest case that a full review also grades as a mistake of this kind."""
        candidates = self._worst[kind]
        games = [case.record.game(case.move) for case in candidates]
        observations = np.array([game.observe(game.current_player) for game in games])
        masks = np.array([game.action_mask(game.current_player) for game in games])
        pairs = np.array([(case.guide_action, case.record.moves[case.move]) for case in candidates])
        seed = derive_seed(self._guide.seed, "example")
        costs = self._guide.leads(observations, masks, pairs, CANDIDATE_SAMPLES, seed)
        for index in np.argsort(-costs):
            if costs[index] < GRADES["mistake"]:
                break
            decision = judge(self._guide, games[index], int(pairs[index, 1]))
            if decision.kind == kind and decision.loss >= GRADES["mistake"]:
                return Example(candidates[index].record, candidates[index].seat, decision)
        return None
