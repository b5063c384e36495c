"""The one file of published figures. Each benchmark stores its tables in it by name.

`python tools/update_docs.py` then puts them between the markers of that name in the manual.
"""

import json
import os
import platform
import re
import sys
from contextlib import suppress
from pathlib import Path

from maumau_env import write_atomically

ROOT = Path(__file__).parents[1]
FILE = ROOT / "docs" / "figures.json"
SEED = 2026  # No training and no tuning uses these deals.


def table(header, rows):
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *rows])


def store(name, header, rows, method):
    """`method` is a sentence or two, which stands below the table."""
    print(table(header, rows), method, sep="\n\n", end="\n\n", flush=True)
    command = " ".join([f"python benchmarks/{Path(sys.argv[0]).name}", *sys.argv[1:]])
    figures = json.loads(FILE.read_bytes()) if FILE.exists() else {}
    figures[name] = {"command": command, "method": method, "header": header, "rows": rows}
    write_atomically(FILE, json.dumps(dict(sorted(figures.items())), indent=1) + "\n")


def win_rate(result):
    low, high = result.ci95
    return f"{result.win_rate:.1%} ({100 * low:.1f} to {100 * high:.1f})"


def machine(device="cpu"):
    processor = platform.processor() or platform.machine()
    with suppress(OSError, TypeError):
        processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    system = f"{platform.system()}, Python {platform.python_version()}"
    if device.startswith("cuda"):
        import torch

        processor = f"{torch.cuda.get_device_name(device)} with {processor}"
    return f"{processor}, {os.cpu_count()} cores, {system}"
