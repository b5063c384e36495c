"""What a folder holds: a run, the runs of several seeds, or the bots of a class."""

import os
from pathlib import Path
from typing import NamedTuple

from ..isolation.process import command_file
from ..networks.agent_file import AGENT_FILE_NAME
from ..networks.custom import BOT_FILE
from .spec import parse_agent

COMMAND_FILE = "bot.cmd"
AGENT_SUFFIXES = (".py", ".safetensors", ".zip", ".onnx")

# Notes, pictures and results, which nobody hands in as a bot.
_NOTES = {".csv", ".gif", ".html", ".jpg", ".json", ".log", ".maumau", ".md", ".pdf", ".png"}
_NOTES |= {".svg", ".tex", ".txt", ".xlsx"}


class Submissions(NamedTuple):
    entries: list[tuple[str, Path]]  # Each agent, after its label.
    left_out: list[tuple[Path, str]]  # What may be meant as an agent and is none, with the reason.


def submissions_in(agent: object) -> Submissions | None:
    """What a class's folder holds; `None` for any other agent, or if it holds no agent at all.

    Names that begin with a dot or an underscore are passed over.
    """
    if not isinstance(agent, str | os.PathLike):
        return None
    spec = parse_agent(agent)
    folder = spec.path
    if spec.kind != "path" or not spec.exists or not folder.is_dir():
        return None
    if is_training_folder(folder) or command_file(folder):
        return None
    entries, left_out = [], []
    for entry in sorted(folder.glob("[!._]*")):
        if entry.is_dir():
            if bot := _agent_in(entry):
                entries.append((entry.name, bot))
            elif any(_may_be_agent(file) for file in entry.rglob("[!.]*") if file.is_file()):
                left_out.append((entry, f"it holds no bot.py, {COMMAND_FILE} or {AGENT_FILE_NAME}"))
        elif entry.suffix.lower() in AGENT_SUFFIXES:
            entries.append((entry.stem, entry))
        elif _may_be_agent(entry):
            left_out.append((entry, f"it is no {', '.join(AGENT_SUFFIXES)} file"))
    return Submissions(entries, left_out) if entries else None


def _agent_in(folder: Path) -> Path | None:
    files = {file.name.lower(): file for file in folder.iterdir()}
    names = ["bot.py", COMMAND_FILE, AGENT_FILE_NAME]
    if is_training_folder(folder):
        names.append(BOT_FILE)
    return next((files[name] for name in names if name in files), None)


def _may_be_agent(file: Path) -> bool:
    """`dora.py.txt` is what Notepad makes of `dora.py`."""
    suffixes = [suffix.lower() for suffix in file.suffixes]
    is_note = file.suffix.lower() in _NOTES or file.name.lower() in ("thumbs.db", "desktop.ini")
    return not is_note or not set(suffixes).isdisjoint(AGENT_SUFFIXES)


def is_training_folder(folder: Path) -> bool:
    """A run of a user's own network may have been tidied down to its settings and `agent.py`."""
    custom = (folder / "settings.json").exists() and (folder / BOT_FILE).exists()
    return custom or any((folder / n).exists() for n in (AGENT_FILE_NAME, "checkpoint.safetensors"))


def agent_file_in(folder: Path) -> Path:
    """The agent file of a run. Naming a folder never runs code, so say what to name instead."""
    if (folder / AGENT_FILE_NAME).exists():
        return folder / AGENT_FILE_NAME
    if is_training_folder(folder) and (bot := folder / BOT_FILE).exists():
        raise ValueError(f"The agent in {folder} is Python code. To run that code, name {bot}.")
    if runs := sorted(folder.glob("seed-*/settings.json")):
        raise ValueError(
            f"{folder} holds a run for each of several seeds. Name one of them, such as "
            f"{runs[0].parent}, or use maumau compare."
        )
    if bots := submissions_in(folder):
        raise ValueError(
            f"{folder} is a folder of bots, which only a tournament takes. "
            f"Name one of them, such as {bots.entries[0][1]}."
        )
    raise ValueError(f"The folder {folder} holds no {AGENT_FILE_NAME}.")
