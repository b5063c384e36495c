"""What a run shows: a progress bar, win rates as it goes, TensorBoard logs and a learning curve."""

from typing import Any, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from torch.utils.tensorboard import SummaryWriter

from maumau_env import NUM_CARDS, as_rules

from .._util.seeds import derive_seed
from ..analysis.exact import exploitability
from ..evaluation import evaluate
from ..players.networks.agent_file import AgentFile
from ..players.networks.custom.player import player_of
from .learner import Figures
from .run_dir import History, RunFolder
from .settings import TrainSettings

YARDSTICKS = ("greedy", "expert")
HOARDER = {"hoarder": "hoarder-v1"}  # A yardstick where it was trained: two players, all cards.


class Monitor:
    def __init__(
        self, settings: TrainSettings, folder: RunFolder, history: History, quiet: bool
    ) -> None:
        self._settings, self._folder, self._history = settings, folder, history
        self._rules = as_rules(settings.rules)
        self._console = Console(
            stderr=True, markup=False, highlight=False, soft_wrap=True, quiet=quiet
        )
        self._bar = Progress(
            BarColumn(20),  # A line that fills the terminal would wrap at ^C, and stay behind.
            TaskProgressColumn(),
            TextColumn("{task.description}"),
            TimeRemainingColumn(),
            console=self._console,
            transient=True,
            disable=quiet or not self._console.is_terminal,
        )
        self._reported = int(self._progress * settings.reports)
        self._task = self._bar.add_task("", total=1)
        # A killed run has logged steps past its checkpoint, which TensorBoard must forget.
        self._board: Any = SummaryWriter(str(folder.tensorboard), purge_step=history.steps + 1)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()
        self._board.close()

    @property
    def _progress(self) -> float:
        return self._settings.progress(self._history.steps, self._history.seconds)

    @property
    def report_is_due(self) -> bool:
        return int(self._progress * self._settings.reports) > self._reported

    def show(self, figures: Figures) -> None:
        self._figures = figures
        steps, seconds = self._history.steps, self._history.seconds
        for name, value in figures.items():
            self._board.add_scalar(f"train/{name}", value, steps)
        pace = f"{steps:,} steps, {steps / seconds:,.0f} a second"
        self._bar.update(self._task, completed=self._progress, description=pace)

    def report(self, agent: AgentFile) -> None:
        """Measure the agent on deals that it never trains on, the same ones each time."""
        history, seed = self._history, derive_seed(self._settings.seed or 0, "reports")
        player, matches = player_of(agent, self._rules, seed), self._settings.report_matches
        hoards = self._rules.num_players == 2 and len(self._rules.cards) == NUM_CARDS
        yardsticks = {name: name for name in YARDSTICKS} | (HOARDER if hoards else {})
        results = evaluate([player], yardsticks, self._rules, matches, seed)
        rates = {result.opponent: (result.win_rate, *result.ci95) for result in results}
        report = {"steps": history.steps, "seconds": history.seconds, "matches": matches}
        history.reports.append(report | {"wins": rates, **self._figures})
        self._reported = int(self._progress * self._settings.reports)
        for name, (rate, _, _) in rates.items():
            self._board.add_scalar(f"win_rate/{name}", rate, history.steps)
        wins = ", ".join(
            f"{name} {rate:.1%}±{100 * max(rate - low, high - rate):.1f}"
            for name, (rate, low, high) in rates.items()
        )
        spent = f"{self._progress:4.0%} {history.steps / 1e6:5.1f}M"
        self._console.print(f"{spent} vs {wins} (n={results[0].matches:,})")
        if self._settings.exact:
            exact = history.reports[-1]["best_response"] = exploitability(
                player, self._rules
            ).win_rate
            self._board.add_scalar("win_rate/best_response", exact, history.steps)
            self._console.print(f"{'':{len(spent)}} an exact best response wins {exact:.2%}")
        self._folder.save_curve(history, self._rules.num_players)
