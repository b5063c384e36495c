"""Measure maumau beside its peers, and write the results into docs/performance.md."""

import argparse
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import costs
import numpy as np
import report
from contenders import CONTENDERS, GAMES
from rich.progress import track

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
LAPS = 5  # In each round, since a shared machine's speed can change within a second.


@dataclass(frozen=True)
class Effort:
    rounds: int
    seconds: float  # For each contender in each round.
    matches: int
    long_run: int
    cold_compile: bool


FULL = Effort(rounds=7, seconds=0.5, matches=100_000, long_run=100_000_000, cold_compile=True)
QUICK = Effort(rounds=3, seconds=0.1, matches=10_000, long_run=2_000_000, cold_compile=False)


def steps_per_second(loop, seconds):
    next(loop)  # The last contender has left its own data in the processor's caches.
    steps, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < seconds or not steps:
        steps += next(loop)
    return steps / elapsed


def measure(names, effort):
    """Every round times everything once, so that a drift of the machine hits all alike."""
    loops, measured = {name: CONTENDERS[name].loop() for name in names}, defaultdict(list)
    for loop in track(loops.values(), "Compiling"):
        steps_per_second(loop, effort.seconds)
    costs.evaluation_seconds(100), costs.first_step_seconds()
    for _ in track(range(effort.rounds), "Timing"):
        laps = [
            [steps_per_second(loop, effort.seconds / LAPS) for loop in loops.values()]
            for _ in range(LAPS)
        ]
        for name, rate in zip(loops, np.mean(laps, axis=0), strict=True):
            measured[name].append(rate)
        measured["evaluation"].append(costs.evaluation_seconds(effort.matches))
        for name, seconds in zip(("first step", "exit"), costs.first_step_seconds(), strict=True):
            measured[name].append(seconds)
        measured["help"].append(costs.help_seconds())
    once = {
        "bytes": lambda: costs.peak_bytes(GAMES),
        "bytes x10": lambda: costs.peak_bytes(10 * GAMES),
        "growth": lambda: costs.memory_growth(effort.long_run),
    }
    if effort.cold_compile:
        once["cold compile"] = costs.cold_compile_seconds
    for name, cost in track(once.items(), "Memory and start-up"):
        measured[name].append(cost())
    return {name: np.array(values) for name, values in measured.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--quick", action="store_true", help="a rough run that only prints, with the peers at hand"
    )
    quick = parser.parse_args().quick
    names = [name for name, contender in CONTENDERS.items() if contender.installed]
    if not quick and len(names) < len(CONTENDERS):
        parser.error('a full run needs every peer: pip install ".[bench]"')
    effort = QUICK if quick else FULL
    measured = measure(names, effort)
    text = report.markdown(measured, effort.matches, effort.long_run)
    print(text)
    if not quick:
        report.publish(PAGE, text, report.chart(measured))


if __name__ == "__main__":
    main()
