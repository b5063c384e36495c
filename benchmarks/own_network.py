"""How fast the example networks train by self-play, as a ratio to the built-in perceptron."""

import argparse
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from figures import machine, store

from maumau_agents import TrainSettings
from maumau_agents.training.resolve import resolve_settings
from maumau_agents.training.run import open_learner
from maumau_agents.training.run_dir import History

EXAMPLES = Path(__file__).parents[1] / "examples" / "networks"


def seconds_for_an_update(learner):
    start = time.process_time()
    learner.update(0.1)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["perceptron", "gru", "attention"])
    parser.add_argument("--updates", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as out, ExitStack() as stack:
        networks = ["", *(str(EXAMPLES / f"{name}.py") for name in arguments.names)]
        runs = (resolve_settings(TrainSettings(out, "self", network=name)) for name in networks)
        learners = [stack.enter_context(open_learner(run, History())) for run in runs]
        # By turns, so that a busy machine slows all alike. The first turn compiles.
        _, *turns = ([*map(seconds_for_an_update, learners)] for _ in range(arguments.updates + 1))
    rows = [
        [f"`{name}.py`", f"{statistics.median(turn[0] / turn[place] for turn in turns):.2f}"]
        for place, name in enumerate(arguments.names, 1)
    ]
    header = ["example network", "its steps a second / the built-in perceptron's"]
    method = f"The median of {arguments.updates} updates, by processor time, on {machine()}."
    store("own_network", header, rows, method)


if __name__ == "__main__":
    main()
