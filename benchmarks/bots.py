"""What a process of its own costs a Python bot, and how fast the C starter is served."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from figures import store

from maumau_agents import evaluate

BOTS = Path(__file__).parents[1] / "examples" / "bots"
MOST_RATIO, LEAST_CHOICES = 1.5, 50_000


def processor_time():
    """Ours, and that of the processes that have ended."""
    return sum(os.times()[:4])


def timed(clock, bot, matches, **options):
    """The seconds of a whole evaluation, the start of the bot included, and the bot's choices."""
    start = clock()
    (result,) = evaluate(bot, matches=matches, **options)
    return clock() - start, result.decisions


def own_process_ratio(clock, matches):
    bot = BOTS / "function_bot.py"
    apart, here = (timed(clock, bot, matches, in_process=here)[0] for here in (False, True))
    return apart / here


def c_choices_a_second(clock, matches):
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "bot")
        subprocess.run(["cc", "-O2", "-o", program, BOTS / "_starters" / "bot.c"], check=True)
        seconds, choices = timed(clock, f'cmd:"{program}"', matches)
    return choices / seconds


def spread(values, form):
    return f"{statistics.median(values):{form}}", f"{min(values):{form}} to {max(values):{form}}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--matches", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--processor-time", action="store_true", help="for a busy machine")
    arguments = parser.parse_args()
    clock = processor_time if arguments.processor_time else time.perf_counter
    evaluate(BOTS / "function_bot.py", matches=2, in_process=True)  # Loads the compiled code.
    ratios = [own_process_ratio(clock, arguments.matches) for _ in range(arguments.rounds)]
    rates = [c_choices_a_second(clock, arguments.matches) for _ in range(arguments.rounds)]
    rows = [
        [
            "The function bot's time in its own process / in ours",
            *spread(ratios, ".2f"),
            f"{MOST_RATIO} or less",
        ],
        ["The C starter's choices a second", *spread(rates, ",.0f"), f"{LEAST_CHOICES:,} or more"],
    ]
    method = (
        f"{arguments.rounds} evaluations of {arguments.matches:,} matches, with the bot's start."
    )
    store("bots", ["a bot as a program", "median", "range", "bound"], rows, method)


if __name__ == "__main__":
    main()
