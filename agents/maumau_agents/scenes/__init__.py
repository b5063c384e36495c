"""A match as people see it: in words, and as scenes, which the scripts of web/felt draw."""

import re
from importlib.resources import files

from .storyboard import Scene, Storyboard, scenes

__all__ = ["Scene", "Storyboard", "drawing_script", "drawing_style", "scenes"]


def drawing_script() -> str:
    """The drawing as one module, for a page to inline."""
    return _read("cards.js") + re.sub(r"(?m)^import .*$", "", _read("felt.js"))


def drawing_style() -> str:
    return _read("felt.css")


def _read(name: str) -> str:
    return files("maumau_agents").joinpath("web", "felt", name).read_text(encoding="utf-8")
