"""What `maumau exploit` wins against the champions. The same command goes on after a stop."""

import json
import sys
from types import SimpleNamespace

from figures import ROOT, SEED, machine, store, win_rate

from maumau_agents import exploit, make_agent
from maumau_env import write_atomically

MINUTES = 30


def attack(victim):
    newest = make_agent("champion").weights_sha256[:8]  # Every attack may start from it.
    file = ROOT / "runs" / "attacks" / newest / f"{victim}.json"
    if not file.exists():
        how = {"minutes": MINUTES, "seed": SEED, "resume": True, "progress": True}
        write_atomically(file, exploit(victim, file.with_suffix(""), **how).to_json())
    return json.loads(file.read_bytes())


def row(victim):
    stored = attack(victim)
    best, found = stored["results"][0], stored["attack"]
    wins = win_rate(SimpleNamespace(**best))
    trials = ", ".join(f"{rate:.0%}" for rate in found["kinds"].values())
    blocked = f"{best['blocked_rounds']} of {best['rounds']:,}"
    return [f"`{victim}`", trials, found["kind"], wins, f"{best['matches']:,}", blocked]


if __name__ == "__main__":
    rows = [row(victim) for victim in sys.argv[1:] or ("champion-v3", "champion-v1")]
    header = [
        "victim",
        "trials of the three kinds",
        "the best",
        "wins",
        "matches",
        "blocked rounds",
    ]
    method = f"One attack each, with `--minutes {MINUTES}` on {machine()}; intervals are of 95%."
    store("attacks", header, rows, method)
