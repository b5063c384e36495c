"""`review_bot`: what a bot's departures from the guide's play cost it, summed by kind.

Wherever its move differs from the guide's, both are tried in a few sampled games. One such cost is
mostly noise, but unbiased, since no maximum is taken. So the costs can be summed, and in matches
against the guide they come to the gap between the two players' win rates.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from heapq import nlargest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from maumau_env import Record, Rules, RulesLike, in_range, records_to_arrays, view, write_atomically

from ..._util.outputs import check_output, numbered
from ..._util.progress import Progress, progress_meter
from ..._util.seeds import derive_seed
from ..._util.signals import Interrupted, defer_signals, interruptible
from ..._util.stats import Interval, t_quantile
from ...evaluation import AgentRegistry, Evaluation, evaluate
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


class _Departure(NamedTuple):
    """A move that the guide would not have made."""

    kind: str
    cost: float
    record: Record
    move: int
    guide_action: int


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

    Examples:
        >>> review_bot("random", 40, "small").habits[0].kind
        'draws although a card fits'
    """
    in_range("matches", matches, 1, MAX_MATCHES)
    if len(bots := AgentRegistry().enter(bot, "bot")) != 1:
        raise ValueError(f"A review is of one bot, not of {len(bots)}.")
    agents = bots if guide is None or isinstance(guide, Guide) else [*bots, guide]
    isolation = Isolation(options.get("move_seconds"), options.get("in_process", False))
    guide = as_guide(guide, rules_for(agents, rules), seed, isolation)
    against, deals = {f"{guide.name} (guide)": guide.agent}, derive_seed(guide.seed, "matches")
    records: list[Record] = []
    if unused := options.keys() & {"save_matches", "checkpoint", "resume"}:
        raise TypeError(f"A review keeps its own matches, so it takes no {min(unused)}.")
    options |= {"progress": progress is True, "save_matches": records.extend}
    played = evaluate(bots, against, guide.rules, matches, deals, **options)
    departures: list[_Departure] = []
    done = 0
    try:
        with progress_meter(progress, len(records), "matches reviewed") as show:
            while some := records[done : done + MATCHES_AT_ONCE]:
                seed = derive_seed(guide.seed, "habits", done)
                departures += list(_departures(guide, some, played[0].agent, seed))  # All or none.
                show(done := done + len(some))
        return _summed(guide, played, records, departures)
    except KeyboardInterrupt:
        with defer_signals():  # The guide must still judge the examples.
            so_far = _summed(guide, played, records[:done], departures) if done else None
        raise Interrupted(results=so_far) from None


def _summed(
    guide: Guide, played: Evaluation, records: list[Record], departures: list[_Departure]
) -> BotReview:
    (result,), report = played, played.report()
    cautions = {caution: report.details.get(caution, "") for caution in report.cautions}
    if note := blocked_note(result.blocked_rounds, result.rounds):
        cautions[note] = ""
    if len(records) < result.matches:
        cautions[f"Interrupted: the costs are those of {len(records):,} matches only."] = ""
    cost, cost_ci95 = _cost_per_match(departures, records)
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
        habits=_habits(guide, departures, records),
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

    Examples:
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
    options.setdefault("on_error", "forfeit")
    with progress_meter(progress, len(bots), "pages of feedback") as show:
        for done, (label, bot) in enumerate(bots.items(), 1):
            result = review_bot({label: bot}, matches, guide.rules, guide, **options)
            write_atomically(files[label], result.to_html())
            show(done)
    return files


def _departures(guide: Guide, records: list[Record], bot: str, seed: int) -> Iterator[_Departure]:
    moves = records_to_arrays(records)
    observations, masks, matches = moves["observation"], moves["mask"], moves["match"]
    seats = np.array([(record.players or ()).index(bot) for record in records])
    rows = np.flatnonzero((moves["seat"] == seats[matches]) & (masks.sum(axis=1) > 1))
    advised = guide.choose(observations[rows], masks[rows], seed)
    differs = advised != moves["action"][rows]
    rows, pairs = rows[differs], np.column_stack([advised, moves["action"][rows]])[differs]
    costs = guide.leads(observations[rows], masks[rows], pairs, SAMPLES, seed)
    for row, (better, played), cost in zip(rows, pairs.tolist(), costs.tolist(), strict=True):
        kind = kind_of(view(guide.rules, observations[row], masks[row]), played, better)
        move = int(row - matches.searchsorted(matches[row]))
        yield _Departure(kind, cost, records[matches[row]], move, better)


def _cost_per_match(departures: list[_Departure], records: list[Record]) -> tuple[float, Interval]:
    """The unit of the interval is the deal, since the matches of one deal share their luck."""
    by_deal = {record.seed: 0.0 for record in records}
    for departure in departures:
        by_deal[departure.record.seed] += departure.cost
    costs = np.array(list(by_deal.values())) * len(by_deal) / len(records)
    cost = float(costs.mean())
    if len(costs) < 3:  # Two deals often agree by chance, which would leave no interval.
        return cost, (-1, 1)
    margin = t_quantile(0.975, len(costs) - 1) * float(costs.std(ddof=1)) / len(costs) ** 0.5
    return cost, (cost - margin, cost + margin)


def _habits(guide: Guide, departures: list[_Departure], records: list[Record]) -> list[Habit]:
    by_kind = defaultdict(list)
    for departure in departures:
        by_kind[departure.kind].append(departure)
    costliest = sorted(by_kind.values(), key=lambda cases: -sum(case.cost for case in cases))
    habits = []
    for rank, cases in enumerate(costliest):
        cost, ci95 = _cost_per_match(cases, records)
        example = _example(guide, cases) if rank < SHOWN and cost > 0 else None
        habits.append(Habit(cases[0].kind, len(cases) / len(records), cost, ci95, example))
    return habits


def _example(guide: Guide, cases: list[_Departure]) -> Example | None:
    """The costliest case that a full review also grades as a mistake of this kind."""
    cases = nlargest(CANDIDATES, cases, key=lambda case: case.cost)
    games = [case.record.game(case.move) for case in cases]
    observations = np.array([game.observe(game.current_player) for game in games])
    masks = np.array([game.action_mask(game.current_player) for game in games])
    pairs = np.array([(case.guide_action, case.record.moves[case.move]) for case in cases])
    seed = derive_seed(guide.seed, "example")
    costs = guide.leads(observations, masks, pairs, CANDIDATE_SAMPLES, seed)
    for index in np.argsort(-costs):
        if costs[index] < GRADES["mistake"]:
            break
        decision = judge(guide, games[index], int(pairs[index, 1]))
        if decision.kind == cases[index].kind and decision.loss >= GRADES["mistake"]:
            return Example(cases[index].record, games[index].current_player, decision)
    return None
