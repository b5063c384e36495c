"""`RunWriter`: the run of an algorithm that is not ours."""

import json
import os
import time
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

from maumau_env import as_seed, in_range

from .._util.outputs import check_folder
from .._util.seeds import fork_rng
from ..players.loading.factory import AgentLike
from ..training.run_dir import RunFolder
from ..training.run_log import Measured, RunLog, announce, as_entered, measure, take_test
from ..training.tasks import task_named


class RunWriter:
    """Lets any algorithm leave a run of a task, which `benchmark` and `compare` read like ours.

    It measures the agent that it is given, with calls and catches by rule, and stores the figures.
    Keeping the agent is up to you. The global random generators are put back after a measurement,
    so an agent that seeds them or draws from them does not change the training.

    Args:
        out: The run's folder. The runs of one method stand side by side in a folder.
        task: The name of a task of the benchmark.
        seed: The one that your algorithm trains with.
        method: Its settings, as JSON can hold them. Runs that differ in them get no interval.
        resume: Keep the reports in the folder, for an algorithm that goes on from its checkpoint.
        overwrite: Replace them.

    Attributes:
        rules: Those to train under.
        steps: The budget, in choices by the learner.

    Examples:
        >>> run = RunWriter("runs/mine/seed-0", task="duel", seed=0)
        >>> report = run.report(1000, "expert", matches=100)
        >>> run.rules.num_players, report["wins"]["greedy"][0] > 0.5
        (2, True)
    """

    def __init__(
        self,
        out: str | os.PathLike[str],
        task: str,
        seed: int,
        *,
        method: Mapping[str, Any] = {},
        resume: bool = False,
        overwrite: bool = False,
    ) -> None:
        self._task, folder = task_named(task), RunFolder(out)
        self.rules, self.steps, self._file = self._task.rules, self._task.steps, folder.log
        settings = json.loads(json.dumps(dict(method)))  # As they will be read.
        self._log = RunLog(self.rules, as_seed(seed), settings, self._task.to_dict(), agent=None)
        if resume and overwrite:
            raise ValueError("Give resume or overwrite, not both.")
        check_folder(folder.path)
        if (old := folder.read_log()) and old.agent:
            raise ValueError(f"{folder.path} holds a run of maumau train. Use another folder.")
        if folder.holds() or any(folder.path.glob(f"*/{folder.log.name}")):
            raise ValueError(f"{folder.path} holds other runs. Give each run a folder of its own.")
        if old and (old.reports or old.test) and not overwrite:
            if not resume:
                raise ValueError(f"{folder.path} holds a run. Give resume or overwrite.")
            for name in "task", "rules", "seed", "method":
                if getattr(old, name) != getattr(self._log, name):
                    raise ValueError(f"The run in {folder.path} has another {name}.")
            self._log = old
        self._began, self._reached = time.monotonic() - self._log.seconds, 0
        self._save(self._log)

    @property
    def finished(self) -> bool:
        """Whether the run has its score."""
        return self._log.finished

    def report(self, steps: int, agent: AgentLike, matches: int = 1000) -> Measured:
        """Add a point to the learning curve, measured on the deals for tuning.

        Args:
            steps: All the choices that the learner has made so far.
            agent: Anything that `make_agent` takes.
            matches: Against each of the task's opponents.

        Returns:
            The report. Its `wins` has each opponent's `(win_rate, low, high)`.
        """
        task, log = self._task, self._at(steps)
        agent, seed = as_entered(agent), task.seed("tuning")
        with fork_rng(seed):
            report, _ = measure(agent, task.rules, task.opponents, matches, seed, task.exact)
        earlier = [other for other in log.reports if other["steps"] < log.steps]
        log.reports = [*earlier, {"steps": log.steps, "seconds": log.seconds} | report]
        return self._store(log, f"{log.steps / 1e6:5.1f}M", report)

    def finish(self, steps: int, agent: AgentLike) -> Measured:
        """End the run, and score its agent on the task's test deals. That is done once.

        Args:
            steps: All the choices that the learner has made.
            agent: Anything that `make_agent` takes.

        Returns:
            The test, which has the keys of a report and the `mean` win rate.
        """
        log = self._at(steps)
        with fork_rng(self._task.seed("test")):
            log.finished, log.test = True, take_test(self._task, agent)
        return self._store(log, "Test", log.test)

    def _at(self, steps: int) -> RunLog:
        """The log up to this step. A resumed run may have reported past its checkpoint."""
        if self.finished:
            raise ValueError(f"The run in {self._file.parent} is finished.")
        if (steps := in_range("steps", steps, self._reached, 2**62)) > self.steps:
            raise ValueError(f"{steps:,} steps pass the task's budget of {self.steps:,}.")
        reports = [report for report in self._log.reports if report["steps"] <= steps]
        seconds = time.monotonic() - self._began
        return replace(self._log, steps=steps, seconds=seconds, reports=reports)

    def _store(self, log: RunLog, label: str, measured: Measured) -> Measured:
        announce(f"Seed {log.seed}: {label}", measured)
        if self._file.exists() and self._file.read_bytes() != self._saved:
            raise ValueError(
                f"Another run has taken {self._file.parent}. Give each run a folder of its own."
            )
        self._save(log)
        self._reached = log.steps
        return deepcopy(measured)

    def _save(self, log: RunLog) -> None:
        log.save(self._file)
        self._log, self._saved = log, self._file.read_bytes()
