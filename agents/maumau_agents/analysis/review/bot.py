"""`review_bot`: what a bot's habits cost it, over many matches against the guide."""

import json
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from tempfile import TemporaryDirectory
from typing import Any

from maumau_env import Rules, RulesLike, as_rules, in_range, iter_records

from ..._util.progress import Progress, progress_meter
from ..._util.seeds import derive_seed
from ..._util.signals import interruptible
from ..._util.stats import Interval
from ...evaluation import Agents, Evaluation, evaluate
from ...players.loading.factory import AgentLike
from ...reporting import Column, Report, Table, percent, span, to_csv
from ...scenes import scenes
from .guide import Guide, GuideLike, as_guide
from .habits import Example, Habit, Tally
from .pages import in_points, page

JSON_VERSION = 1
MATCHES, MAX_MATCHES = 200, 100_000
MATCHES_AT_ONCE = 16


@dataclass(frozen=True)
class BotReview:
    bot: str
    guide: str
    rules: Rules
    seed: int
    matches: int
    win_rate: float  # Against copies of the guide.
    ci95: Interval
    cost: float  # Of all habits together.
    cost_ci95: Interval
    habits: list[Habit]  # The costliest first.
    cautions: dict[str, str]  # Each with its details, such as the moves before a forfeit.

    def to_dict(self) -> dict[str, Any]:
        habits = [vars(each) | {"example": _plain(each.example)} for each in self.habits]
        head = {"format": "maumau bot review", "version": JSON_VERSION}
        return head | vars(self) | {"rules": self.rules.to_dict(), "habits": habits}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2) + "\n"

    def to_csv(self) -> str:
        return to_csv(self.report().tables[0])

    def to_html(self) -> str:
        examples = [each.example for each in self.habits if each.example]
        data = [
            {"decision": move.to_dict(), "scene": scenes(record, seat, moves=[move.move])[-1]}
            for record, seat, move in examples
        ]
        return page("habits", data, self.report(), review=self)

    def report(self) -> Report:
        headline = (
            f"{self.bot} won {percent(self.win_rate)} ({span(percent)(self.ci95)}) of "
            f"{self.matches:,} matches against the guide, {self.guide}. Where it plays otherwise, "
            f"that costs it {in_points(self.cost)} ({span(in_points)(self.cost_ci95)}) "
            "percentage points in all"
        )
        columns = [
            Column("kind", heading="habit"),
            Column("per_match", "{:.2f}".format, "times"),
            Column("cost", in_points),
            Column("ci95", span(in_points), "95% interval"),
        ]
        note = "For each match. Costs are percentage points of the chance to win it."
        sheet = Table("Habits", columns, [vars(each) for each in self.habits], note)
        title = f"The habits of {self.bot}"
        return Report(title, headline, [sheet], list(self.cautions), details=self.cautions)


def _plain(example: Example | None) -> dict[str, Any] | None:
    if example is None:
        return None
    return {"record": str(example.record), "seat": example.seat, **example.decision.to_dict()}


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
    """Play the bot against the guide, and sum by kind what its own ways cost it.

    `bot` is any agent, or a mapping from its label to it. `options` are those of `evaluate`.
    An interrupt carries the review of the matches so far as its `results`.
    """
    in_range("matches", matches, 1, MAX_MATCHES)
    bots = bot if isinstance(bot, Mapping) else [bot]
    if len(bots) != 1:
        raise ValueError(f"A review is of one bot, not of {len(bots)}.")
    guide = as_guide(guide, as_rules(rules), seed)
    with TemporaryDirectory() as folder:
        options |= {"progress": progress is True, "save_matches": folder}
        played = _play(bots, guide, matches, options)
        tally, records = Tally(guide, played[0].agent), iter_records(folder)
        try:
            with progress_meter(progress, played[0].matches, "matches reviewed") as show:
                while some := list(islice(records, MATCHES_AT_ONCE)):
                    tally.add(some)
                    show(tally.matches)
        except KeyboardInterrupt as interrupt:
            if tally.matches:
                vars(interrupt)["results"] = _summed(guide, played, tally)
            raise
    return _summed(guide, played, tally)


def _play(bots: Agents, guide: Guide, matches: int, options: dict[str, Any]) -> Evaluation:
    against, seed = {f"{guide.name} (guide)": guide.agent}, derive_seed(guide.seed, "matches")
    with warnings.catch_warnings():  # The matches are ours alone, and no data set.
        warnings.filterwarnings("ignore", ".* repeat another move for move")
        return evaluate(bots, against, guide.rules, matches, seed, **options)


def _summed(guide: Guide, played: Evaluation, tally: Tally) -> BotReview:
    (result,), report = played, played.report()
    cautions = {each: report.details.get(each, "") for each in report.cautions}
    if tally.matches < result.matches:
        cautions[f"Interrupted: the costs are those of {tally.matches:,} matches only."] = ""
    return BotReview(
        *(result.agent, guide.name, guide.rules, guide.seed),
        *(result.matches, result.win_rate, result.ci95),
        *tally.per_match(tally.costs),
        tally.habits(),
        cautions,
    )
