"""What a run shows: progress, win rates as it goes, TensorBoard logs and a learning curve."""

import csv
import io
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter

from maumau_env import NUM_CARDS, Rules, as_rules, write_atomically

from .._util.progress import progress_meter
from .._util.seeds import derive_seed
from ..players.networks.agent_file import AgentFile
from ..players.networks.policy import PolicyPlayer
from ..reporting.plots import Curve, curve_plot
from .run_dir import History, RunFolder
from .run_log import announce, measure
from .settings import TrainSettings
from .tasks import TASKS


class Monitor:
    def __init__(self, settings: TrainSettings, history: History, label: str) -> None:
        """A `label` begins each line, for a run that shares its terminal and has no bar."""
        self._settings, self._history, self._label = settings, history, label
        self._folder, self._rules = RunFolder(settings.out), as_rules(settings.rules)

    @contextmanager
    def running(self) -> Iterator[None]:
        """TensorBoard's own writer is a thread, in which a full disk would be a traceback."""
        self._total = self._settings.steps or round(60 * (self._settings.minutes or 0)) or 1
        unit = "steps" if self._settings.steps else "seconds"
        self._folder.tensorboard.mkdir(exist_ok=True)
        file = self._folder.tensorboard / f"events.out.tfevents.{time.time():.6f}"
        with (
            file.open("wb", buffering=0) as self._events,
            progress_meter(not self._label, self._total, unit) as self._show,
        ):
            self._write(file_version="brain.Event:2")
            # A killed run has logged steps past its checkpoint, which TensorBoard must forget.
            self._write(step=self._history.steps + 1, session_log={"status": SessionLog.START})
            yield

    def _write(self, **content: Any) -> None:
        event = Event(wall_time=time.time(), **content)
        RecordWriter(self._events).write(event.SerializeToString())

    def _log(self, group: str, scalars: Mapping[str, float]) -> None:
        values = [{"tag": f"{group}/{name}", "simple_value": scalars[name]} for name in scalars]
        self._write(step=self._history.steps, summary={"value": values})

    @property
    def _progress(self) -> float:
        return self._settings.progress(self._history.steps, self._history.seconds)

    def is_due(self, before: float) -> bool:
        """Whether a report has fallen due since the run's progress was `before`."""
        return int(self._progress * self._settings.reports) > int(before * self._settings.reports)

    def show(self, metrics: Mapping[str, float]) -> None:
        steps, seconds = self._history.steps, self._history.seconds
        self._log("train", metrics)
        pace = f"{steps / seconds:,.0f} steps a second" if seconds else ""
        self._show(int(self._progress * self._total), pace)

    def report(self, agent: AgentFile, metrics: Mapping[str, float]) -> dict[str, float]:
        """Measure the agent on deals that it never trains on, the same ones each time."""
        settings, history = self._settings, self._history
        opponents, seed = _opponents(self._rules), derive_seed(settings.seed or 0, "reports")
        if task := TASKS.get(settings.task or ""):
            opponents, seed = [*task.opponents], task.seed("tuning")
        player, matches = PolicyPlayer(agent, self._rules, seed), settings.report_matches
        measured, _ = measure(player, self._rules, opponents, matches, seed, settings.exact)
        for name, (rate, _, _) in measured["wins"].items():
            self._log("win_rate", {name: rate})
            self._log("blocked", {name: measured[f"blocked_{name}"]})
        if settings.exact:
            self._log("win_rate", {"best_response": measured["best_response"]})
        announce(f"{self._label}{self._progress:4.0%} {history.steps / 1e6:5.1f}M", measured)
        report = {"steps": history.steps, "seconds": history.seconds, **measured, **metrics}
        history.reports.append(report)
        # On Windows a viewer may hold a file. The next report makes up for this one.
        with suppress(PermissionError):
            write_atomically(self._folder.curve, _png(history.reports))
        with suppress(PermissionError):
            write_atomically(self._folder.curve_table, _csv(history.reports))
        return _row(report)


def _opponents(rules: Rules) -> list[str]:
    """The third is a network that is at home under these rules, if there is one."""
    names = ["greedy", "expert"]
    if len(rules.cards) == NUM_CARDS and (rules.free_stocks is not None or rules.num_players == 2):
        names.append("hoarder" if rules.free_stocks is None else "champion")
    return names


def _row(report: Mapping[str, Any]) -> dict[str, float]:
    row = {name: value for name, value in report.items() if name != "wins"}
    for name, (rate, low, high) in report["wins"].items():
        row |= {f"win_rate_{name}": rate, f"low_{name}": low, f"high_{name}": high}
    return row


def _csv(reports: Sequence[Mapping[str, Any]]) -> str:
    """Those of an older run may lack some columns."""
    rows, text = [_row(report) for report in reports], io.StringIO()
    writer = csv.DictWriter(text, list({name: None for row in rows for name in row}))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _png(reports: Sequence[Mapping[str, Any]]) -> bytes:
    curves = []
    for name in reports[-1]["wins"]:
        points = [(row["steps"], *row["wins"][name]) for row in reports if name in row["wins"]]
        steps, rates, lows, highs = np.transpose(points)
        curves.append(Curve(name, 0, steps, rates, np.array([rates - lows, highs - rates])))
    return curve_plot(curves, "matches won against each opponent", "png")
