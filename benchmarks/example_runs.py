"""Runs examples as docs/integrations.md gives them, and stores what they print.

With --libraries, those that need examples/requirements.txt.
"""

import os
import re
import subprocess
import sys
from importlib.metadata import version

from figures import ROOT, machine, store

# For each example, its library and its opponent.
OWN = {"sb3_ppo": ("sb3-contrib", "`greedy`")}
LIBRARIES = {
    "torchrl_ppo": ("torchrl", "itself"),
    "tianshou_ppo": ("tianshou", "itself"),
    "rllib_ppo": ("ray", "itself"),
}
RESULT = re.compile(r"(.+): won (\S+) of (\d+) matches against (.+) \(95% interval (.*)\)")


def run(name):
    """Each printed result as (player, opponent, matches, wins), and the processor's seconds."""
    command, began = [sys.executable, f"examples/{name}.py"], os.times()
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
    printed = subprocess.check_output(command, cwd=ROOT, env=one_thread, text=True)
    ended = os.times()
    results = [
        (who, other, matches, f"{rate} ({span.replace('%', '')})")
        for who, rate, matches, other, span in RESULT.findall(printed)
    ]
    seconds = ended.children_user - began.children_user
    return results, seconds + ended.children_system - began.children_system


def row(name, library, opponent):
    results, seconds = run(name)
    wins = {(when, other): won for when, other, _, won in results}
    rates = wins["before", "greedy"], wins["after", "greedy"]
    return [f"`{name}.py`", f"{library} {version(library)}", opponent, f"{seconds:.0f} s", *rates]


if __name__ == "__main__":
    figure, examples = ("library_examples", LIBRARIES) if sys.argv[1:] else ("examples", OWN)
    header = [
        "example",
        "library",
        "trains against",
        "CPU",
        "wins against `greedy`",
        "after training",
    ]
    method = (
        "A row is one run on one thread, measured over 2,000 matches on deals that it never saw, "
        f"with 95% intervals. Measured on {machine()}."
    )
    store(figure, header, [row(name, *about) for name, about in examples.items()], method)
