import argparse
import queue
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from maumau_agents.cli import play
from maumau_agents.table import server
from maumau_env import write_atomically
from tables import MOODY_BOT


class Served:
    """`maumau play --browser` in a thread of this process."""

    def __init__(self, words, servers):
        parser = argparse.ArgumentParser()
        play.add_arguments(parser)
        arguments = parser.parse_args(["--browser", *words.split()])
        self._running = ThreadPoolExecutor(1).submit(play.run, arguments)
        self._running.add_done_callback(lambda done: done.exception() and servers.put(None))
        self._server, self.listener = servers.get(timeout=300) or self._running.result()
        self.port = self.listener.getsockname()[1]
        self.address = f"http://127.0.0.1:{self.port}/"

    def stop(self):
        self._server.should_exit = True
        self._running.result(timeout=300)


@pytest.fixture
def serve(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(server, "BEAT", 0)
    servers, started, run = queue.Queue(), [], server.uvicorn.Server.run

    def announce_and_run(self, sockets):
        servers.put((self, *sockets))
        run(self, sockets)

    def serve(words="", usual="--no-open --port 0"):
        started.append(Served(f"{usual} {words}", servers))
        return started[-1]

    monkeypatch.setattr(server.uvicorn.Server, "run", announce_and_run)
    yield serve
    for served in started:
        served.stop()


@pytest.fixture
def moody_bot(serve):
    """Sets the mood of bot.py."""
    Path("bot.py").write_text(MOODY_BOT)
    mood = Path("mood").absolute()
    yield lambda word: write_atomically(mood, word)
    write_atomically(mood, "")
