"""What `evaluate` and `tournament` share: their flags, their workers and their output."""

import argparse
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..interrupts import patiently
from .options import add_rules, add_seed, rules_from

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from ..evaluation import Evaluation, Tournament

AGENT_FORMS = (
    "random, greedy, expert, champion, search, an agent file, a training folder, "
    "a MaskablePPO zip, module:name or file.py:name"
)
OUTPUTS = {"json": "to_json", "csv": "to_csv", "report": "to_html"}  # By flag.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("agents", nargs="+", metavar="AGENT", help=AGENT_FORMS)
    add("--matches", type=int, default=10_000, metavar="N", help="for each pair (default: 10000)")
    add_rules(parser)
    add_seed(parser)
    add(
        "--on-error",
        type=str.lower,
        choices=("raise", "forfeit"),
        default="raise",
        help="when a bot fails: stop, or let it lose that match (default: raise)",
    )
    where = parser.add_mutually_exclusive_group().add_argument
    where("--workers", type=int, default=1, metavar="N", help="local processes (default: 1)")
    where("--scheduler", metavar="ADDRESS", help="play on the Dask cluster at this address")
    add_outputs(parser)
    add("--save-matches", type=_absolute, metavar="DIR", help="write every match as a record")


def _absolute(text: str) -> Path:
    """A bot may change the working folder."""
    return Path(text).absolute()


def add_outputs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--json",
        type=_absolute,
        metavar="FILE",
        help="write the results, and all that repeats them",
    )
    add(
        "--csv",
        type=_absolute,
        metavar="FILE",
        help="write a row for each pairing, for a spreadsheet",
    )
    add(
        "--report", type=_absolute, metavar="FILE", help="write one HTML page with tables and plots"
    )


def measure(
    arguments: argparse.Namespace, function: Callable[..., "Evaluation | Tournament"], **more: Any
) -> None:
    rules = rules_from(arguments)
    check_outputs(arguments)
    try:
        with _executor(arguments) as executor:
            results = function(
                arguments.agents,
                rules=rules,
                matches=arguments.matches,
                seed=arguments.seed,
                executor=executor,
                on_error=arguments.on_error,
                progress=True,
                save_matches=arguments.save_matches,
                **more,
            )
    except BaseException as error:
        finished: Any = getattr(error, "results", None)
        if getattr(finished, "results", finished):
            publish(finished, arguments)
        raise
    publish(results, arguments)


def check_outputs(arguments: argparse.Namespace) -> None:
    """Better now than after the run."""
    flags: dict[Path, str] = {}
    for flag in OUTPUTS:
        if not (file := getattr(arguments, flag, None)):
            continue
        if (first := flags.setdefault(Path(os.path.realpath(file)), flag)) != flag:
            raise ValueError(f"--{first} and --{flag} name the same file.")
        folder = next(parent for parent in file.parents if parent.exists())
        if file.is_dir():
            raise ValueError(f"{file} is a folder; name a file.")
        special = file.exists() and not file.is_file()  # A pipe or a device is written through.
        if not special and not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise ValueError(f"{file} cannot be written: {folder} is no writable folder.")


def _executor(arguments: argparse.Namespace) -> AbstractContextManager["Executor | None"]:
    from ..workers.cluster import cluster
    from ..workers.local import LocalWorkers

    if arguments.scheduler is not None:
        return cluster(arguments.scheduler)
    return nullcontext() if arguments.workers == 1 else LocalWorkers(arguments.workers)


def publish(results: "Evaluation | Tournament", arguments: argparse.Namespace) -> None:
    from maumau_env import write_atomically

    from ..reports.terminal import show

    with patiently():  # The work is done, so a signal may as well wait for the files.
        try:
            show(results.report())
        finally:
            for flag, method in OUTPUTS.items():
                if file := getattr(arguments, flag):
                    write_atomically(file, getattr(results, method)())
