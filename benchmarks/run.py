"""Measure maumau beside its peers, and store the figures of docs/performance.md."""

import argparse
from collections import defaultdict
from dataclasses import dataclass

import costs
import figures
import jobs
import numpy as np
import report
import training_time
from contenders import CONTENDERS, GAMES
from rich.progress import track
from threadpoolctl import threadpool_limits

from maumau_env import write_atomically

LAPS = 5  # In each round, since a shared machine's speed can change within a second.


@dataclass(frozen=True)
class Effort:
    rounds: int
    seconds: float  # For each contender in each round.
    jobs: dict[str, int]  # The size of each.
    long_run: int
    training_steps: int
    cold_compile: bool


FULL = Effort(7, 0.3, {"evaluation": 12_288, "self-play": 3}, 10**8, 2**17, True)
QUICK = Effort(3, 0.1, {"evaluation": 4096, "self-play": 2}, 10**6, 2**15, False)


def steps_per_second(loop, clock, seconds):
    next(loop)  # The last contender has left its own data in the processor's caches.
    steps, started = 0, clock()
    while (elapsed := clock() - started) < seconds or not steps:
        steps += next(loop)
    return steps / elapsed


def time_loops(effort):
    """Every round times every loop, so that a drift of the machine hits all alike."""
    loops = {name: (each.loop(), each.clock) for name, each in CONTENDERS.items() if each.installed}
    for loop, clock in track(loops.values(), "Compiling"):
        steps_per_second(loop, clock, effort.seconds)
    for _ in track(range(effort.rounds), "Steps"):
        laps = [
            [steps_per_second(loop, clock, effort.seconds / LAPS) for loop, clock in loops.values()]
            for _ in range(LAPS)
        ]
        yield from zip(loops, np.mean(laps, axis=0), strict=True)


def time_jobs(effort):
    for name in effort.jobs:
        jobs.rate(name, 1)  # Compiles and imports.
    for name in track([*effort.jobs] * effort.rounds, "Whole jobs"):
        yield name, jobs.rate(name, effort.jobs[name])


def measure_costs(effort):
    costs.first_step_seconds()
    for _ in track(range(effort.rounds), "Start-up"):
        yield from zip(("first step", "exit"), costs.first_step_seconds(), strict=True)
        yield "help", costs.help_seconds()
    once = {
        "bytes": lambda: costs.peak_bytes(GAMES),
        "bytes x10": lambda: costs.peak_bytes(10 * GAMES),
        "growth": lambda: costs.memory_growth(effort.long_run),
    }
    if effort.cold_compile:
        once["cold compile"] = costs.cold_compile_seconds
    for name, cost in track(once.items(), "Memory and compiling"):
        yield name, cost()


def profile_training(effort):
    for name in track(training_time.LEARNERS, "Training"):
        for share in training_time.shares(name, effort.training_steps):
            yield name, share


PARTS = {
    "loops": time_loops,
    "jobs": time_jobs,
    "costs": measure_costs,
    "training": profile_training,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--quick", action="store_true", help="a rough run that only prints, with the peers at hand"
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, help="print these parts alone")
    arguments = parser.parse_args()
    publishes = not (arguments.quick or arguments.only)
    if publishes and not all(each.installed for each in CONTENDERS.values()):
        parser.error('a full run needs every peer: pip install ".[bench]"')
    effort, values = QUICK if arguments.quick else FULL, defaultdict(list)
    with threadpool_limits(1):
        for part in arguments.only or PARTS:
            for name, value in PARTS[part](effort):
                values[name].append(value)
    measured = {name: np.array(each) for name, each in values.items()}
    for name, header, rows, method in report.tables(measured, effort.long_run):
        if publishes:
            figures.store(name, header, rows, method)
        elif rows:
            print(figures.table(header, rows), end="\n\n")
    if publishes:
        write_atomically(figures.ROOT / "docs" / "images" / "speed.png", report.chart(measured))


if __name__ == "__main__":
    main()
