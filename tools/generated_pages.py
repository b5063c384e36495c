"""A hook of MkDocs: the pages that are made from the code, or that stand outside docs/."""

import inspect
import io
import os
import re
from contextlib import redirect_stdout, suppress
from pathlib import Path

from mkdocs.structure.files import File

import maumau_agents
import maumau_env
from maumau_agents.cli import COMMANDS, main

ROOT = Path(__file__).parents[1]
OUTSIDE = {
    "index.md": "README.md",
    "contributing.md": "CONTRIBUTING.md",
    "changelog.md": "CHANGELOG.md",
}


def commands():
    os.environ["COLUMNS"] = "90"
    parts = ["# Commands", "Each is also `python -m maumau_agents COMMAND`."]
    for name in COMMANDS:
        with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
            main([name, "--help"])
        parts += [f"## {name}", f"```text\n{printed.getvalue()}```"]
    return "\n\n".join(parts)


def api():
    parts = ["# Python API", "The examples leave out their imports from the two packages."]
    for package in (maumau_env, maumau_agents):
        parts.append(f"## {package.__name__}")
        for name in sorted(package.__all__, key=str.lower):
            value = getattr(package, name)
            value = value.env if value is maumau_env.maumau_v0 else inspect.unwrap(value)
            if inspect.isclass(value) or inspect.isfunction(value):
                options = f"    options: {{heading: {name}, toc_label: {name}}}"
                parts.append(f"::: {value.__module__}.{value.__name__}\n{options}")
    parts.append("## maumau_env.jax")
    parts += [f"::: maumau_env.jax.env.{name}" for name in ("make", "Env", "State")]
    return "\n\n".join(parts)


def moved_into_docs(name):
    """The page, with links that lead from its new place."""
    text = (ROOT / name).read_text(encoding="utf-8").replace("](docs/", "](")
    for page, file in OUTSIDE.items():
        text = text.replace(f"]({file})", f"]({page})")
    return re.sub(r"\[([^]]+)\]\((?:LICENSE|CITATION\.cff)\)", r"\1", text)


def on_files(files, config):
    pages = {page: moved_into_docs(name) for page, name in OUTSIDE.items()}
    for page, text in (pages | {"commands.md": commands(), "api.md": api()}).items():
        files.append(File.generated(config, page, content=text))
    return files
