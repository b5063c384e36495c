"""How long the browser table's lobby takes to open with many saved matches. It needs Chromium.

python benchmarks/lobby.py [MATCHES]
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from figures import store
from playwright.sync_api import sync_playwright

from maumau_agents import evaluate

GOAL = 1.0  # Seconds.
STARTS = 3
OFFLINE = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def save_matches(folder, count):
    """Whole matches of a player who plays anything, and so are long."""
    records = []
    evaluate("random", "greedy", matches=count, save_matches=records.extend)
    for number, record in enumerate(records):
        file = folder / "runs" / "matches" / f"{number}.maumau"
        replace(record, players=["you", "greedy"]).save(file)
    return records


def first_visit_seconds(browser, folder, count):
    """From asking a server that has just started until the list and the form are shown."""
    command = [sys.executable, "-m", "maumau_agents", "play", "--browser", "--no-open", "--port=0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            address, page = server.stdout.readline().split()[-1], browser.new_page()
            started = time.perf_counter()
            page.goto(address)
            page.wait_for_function(
                "() => ['saved', 'set-up'].every(id => !document.getElementById(id).hidden)"
            )
            seconds = time.perf_counter() - started
            older = page.text_content("#more").partition("(")[2].rstrip(")")
            assert page.locator("#matches li").count() + int(older) == count
            return seconds
        finally:
            server.terminate()


def main(count=1000):
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        records = save_matches(Path(name), count)
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        browser = playwright.chromium.launch(executable_path=program, args=OFFLINE)
        times = [first_visit_seconds(browser, name, len(records)) for _ in range(STARTS)]
    moves = statistics.mean(len(record.moves) for record in records)
    row = [f"{len(records):,}", ", ".join(f"{seconds:.2f}" for seconds in times), f"under {GOAL:g}"]
    method = (
        f"In Chromium, after each of {STARTS} starts. A match has {moves:.0f} moves on average."
    )
    store("lobby", ["saved matches", "seconds until the lobby is open", "bound"], [row], method)
    return statistics.median(times) < GOAL


if __name__ == "__main__":
    sys.exit(0 if main(*map(int, sys.argv[1:])) else 1)
