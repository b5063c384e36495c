"""What `evaluate` and `tournament` share: their flags, their workers and their output."""

import argparse
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

from ..interrupts import patiently
from ..text import printable
from .options import add_rules, add_seed, rules_from

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from ..evaluation import Evaluation, Tournament
    from ..reports.sheets import Report

Results = TypeVar("Results", "Evaluation", "Tournament")

AGENT_FORMS = (
    "random, greedy, expert, champion, search, an agent file, a training folder, "
    "a MaskablePPO zip, module:name, file.py or file.py:name; LABEL=NAME shows it as LABEL"
)
OUTPUTS = {"json": "to_json", "csv": "to_csv", "report": "to_html"}  # By flag.


class Publishable(Protocol):
    def report(self) -> "Report": ...
    def to_json(self) -> str: ...
    def to_csv(self) -> str: ...
    def to_html(self) -> str: ...


def add_arguments(parser: argparse.ArgumentParser, on_error: str | None = "raise") -> None:
    add = parser.add_argument
    add("agents", nargs="+", metavar="AGENT", help=AGENT_FORMS)
    add("--matches", type=int, default=10_000, metavar="N", help="for each pair (default: 10000)")
    add_rules(parser)
    add_seed(parser)
    add_faults(parser, on_error)
    where = parser.add_mutually_exclusive_group().add_argument
    where("--workers", type=int, default=1, metavar="N", help="local processes (default: 1)")
    where("--scheduler", metavar="ADDRESS", help="play on the Dask cluster at this address")
    add_outputs(parser)
    add("--save-matches", type=absolute, metavar="DIR", help="write every match as a record")


def add_faults(parser: argparse._ActionsContainer, on_error: str | None = "raise") -> None:
    add = parser.add_argument
    add(
        "--on-error",
        type=str.lower,
        choices=("raise", "forfeit"),
        default=on_error,
        help="when a bot fails: stop, or let it lose that match "
        f"(default: {on_error or 'forfeit with --move-seconds, else raise'})",
    )
    add("--move-seconds", type=float, metavar="S", help="the time that a bot has for one choice")


def faults_from(arguments: argparse.Namespace) -> dict[str, Any]:
    return {"on_error": arguments.on_error, "move_seconds": arguments.move_seconds}


def absolute(text: str) -> Path:
    """A bot may change the working folder."""
    return Path(text).absolute()


def add_outputs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--json",
        type=absolute,
        metavar="FILE",
        help="write the results, and all that repeats them",
    )
    add(
        "--csv",
        type=absolute,
        metavar="FILE",
        help="write a row for each pairing, for a spreadsheet",
    )
    add("--report", type=absolute, metavar="FILE", help="write one HTML page with tables and plots")


def measure(
    arguments: argparse.Namespace, function: Callable[..., Results], **more: Any
) -> Results:
    """Whatever has been finished is shown and written, however the run ends."""
    rules = rules_from(arguments)
    check_outputs(arguments)
    results: Any = None
    try:
        with executor_of(arguments) as executor, _warnings_in_one_line():
            results = function(
                arguments.agents,
                rules=rules,
                matches=arguments.matches,
                seed=arguments.seed,
                executor=executor,
                progress=True,
                save_matches=arguments.save_matches,
                **faults_from(arguments),
                **more,
            )
    except BaseException as error:
        results = getattr(error, "results", results)
        raise
    finally:
        if getattr(results, "results", results):
            publish(results, arguments)
    return cast("Results", results)


@contextmanager
def _warnings_in_one_line() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.showwarning = lambda words, *_, **__: print(
            printable(f"Warning: {words}"), file=sys.stderr
        )
        yield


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


def executor_of(arguments: argparse.Namespace) -> AbstractContextManager["Executor | None"]:
    from ..workers.cluster import cluster
    from ..workers.local import LocalWorkers

    if arguments.scheduler is not None:
        return cluster(arguments.scheduler)
    return nullcontext() if arguments.workers == 1 else LocalWorkers(arguments.workers)


def publish(results: Publishable, arguments: argparse.Namespace) -> None:
    from maumau_env import write_atomically

    from ..reports.terminal import show

    with patiently():  # The work is done, so a signal may as well wait for the files.
        try:
            show(results.report())
        finally:
            for flag, method in OUTPUTS.items():
                if file := getattr(arguments, flag):
                    write_atomically(file, getattr(results, method)())
