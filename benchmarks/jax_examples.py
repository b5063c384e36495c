"""Runs the examples of docs/jax.md, or those that are named, and stores what they print."""

import sys
from importlib.metadata import version

from example_runs import run
from figures import machine, store

# For each example, its library and what its rows are measured against.
EXAMPLES = {"jax_ppo": ("optax", "`greedy`"), "jax_mctx": ("mctx", "its policy")}

if __name__ == "__main__":
    for name in sys.argv[1:] or EXAMPLES:
        (library, opponent), (results, seconds) = EXAMPLES[name], run(name)
        rows = [[who, f"{int(matches):,}", wins] for who, _, matches, wins in results]
        method = (
            f"With 95% intervals, on deals that no training or tuning used. The whole program took "
            f"{seconds:.0f} s of processor time, compiling and measuring included, on {machine()}, "
            f"with jax {version('jax')} and {library} {version(library)}."
        )
        store(name, ["player", "matches", f"wins against {opponent}"], rows, method)
