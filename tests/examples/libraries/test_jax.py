"""The JAX examples, shortened. Compiling them takes most of a minute, so they stand here."""

import re
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[3] / "examples"


def test_ppo_learns_for_each_seed_and_guides_a_search(tmp_path):
    def lower_ends(name, flags):
        command = [sys.executable, EXAMPLES / name, *flags.split()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return [float(low) for low in re.findall(r"interval (\S+)% to", done.stdout)]

    runs = lower_ends("jax_ppo.py", "--steps 40000 --seeds 2 --against random --matches 40")
    assert len(runs) == 2 and min(runs) > 50
    # So small a search only draws level. tests/env/jax_checks.py checks its signs.
    assert lower_ends("jax_mctx.py", "--matches 100 --trees 2")[0] > 25
