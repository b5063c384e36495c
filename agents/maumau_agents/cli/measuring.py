"""What `evaluate` and `tournament` share: their flags, their workers and their output."""

import argparse
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from maumau_env import write_atomically

from .._util.signals import defer_signals
from .options import add_rules, add_seed, rules_from

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from ..reporting.tables import Report

AGENT_FORMS = (
    "random, greedy, expert, champion, search, hoarder, an agent file, a training folder, "
    "a MaskablePPO zip, module:name, file.py or file.py:name; LABEL=NAME shows it as LABEL"
)
Outputs = dict[str, tuple[str, str]]  # By flag: the method that makes the file, and what it holds.
OUTPUTS: Outputs = {
    "json": ("to_json", "the results, and all that repeats them"),
    "csv": ("to_csv", "the main table, for a spreadsheet"),
    "report": ("to_html", "one HTML page"),
}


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
    add_workers(parser)
    add_outputs(parser)
    add("--save-matches", type=absolute, metavar="DIR", help="write every match as a record")


def add_against(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--against",
        nargs="+",
        action="extend",
        metavar="AGENT",
        help="each fills all other seats in turn (default: greedy)",
    )


def add_workers(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group().add_argument
    where("--workers", type=int, default=1, metavar="N", help="local processes (default: 1)")
    where("--scheduler", metavar="ADDRESS", help="work on the Dask cluster at this address")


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
    add(
        "--move-seconds",
        type=float,
        metavar="S",
        help="the time that a bot has for one choice (default: a minute with forfeit, else any)",
    )


def faults_from(arguments: argparse.Namespace) -> dict[str, Any]:
    return {"on_error": arguments.on_error, "move_seconds": arguments.move_seconds}


def absolute(text: str) -> Path:
    """A bot may change the working folder."""
    return Path(text).absolute()


def add_outputs(parser: argparse.ArgumentParser, outputs: Outputs = OUTPUTS) -> None:
    for flag, (_, content) in outputs.items():
        parser.add_argument(f"--{flag}", type=absolute, metavar="FILE", help=f"write {content}")


def measure(arguments: argparse.Namespace, function: Callable[..., object], **more: Any) -> None:
    """Whatever has been finished is shown and written, however the run ends."""
    rules = rules_from(arguments)
    check_outputs(arguments)
    results: Any = None
    try:
        with executor_of(arguments) as executor:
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


def check_outputs(arguments: argparse.Namespace, outputs: Outputs = OUTPUTS) -> None:
    """Better now than after the run."""
    flags: dict[Path, str] = {}
    for flag in outputs:
        if not (file := getattr(arguments, flag, None)):
            continue
        if (first := flags.setdefault(Path(os.path.realpath(file)), flag)) != flag:
            raise ValueError(f"--{first} and --{flag} name the same file.")
        if file.is_dir() or file == getattr(arguments, "save_matches", None):
            raise ValueError(f"{file} is a folder; name a file.")
        if file.is_file() or not file.exists():  # A pipe or a device is written through.
            check_writable(Path(os.path.realpath(file)).parent, file)


def check_writable(folder: Path, wanted: Path) -> None:
    """It may have to be made yet."""
    there = next(each for each in (folder, *folder.parents) if each.exists())
    if not (there.is_dir() and os.access(there, os.W_OK)):
        raise ValueError(f"{wanted} cannot be written: {there} is no writable folder.")


def executor_of(arguments: argparse.Namespace) -> AbstractContextManager["Executor | None"]:
    from .._util.cluster import cluster
    from .._util.parallel import LocalWorkers

    if arguments.scheduler is not None:
        return cluster(arguments.scheduler)
    return nullcontext() if arguments.workers == 1 else LocalWorkers(arguments.workers)


def publish(
    results: Publishable,
    arguments: argparse.Namespace,
    outputs: Outputs = OUTPUTS,
    **passed: list[str],
) -> None:
    """The work is done, so a signal waits for the files, and one that fails stops no other.

    `passed` has the arguments of those methods that take any.
    """

    def write(file: Path, method: str) -> None:
        write_atomically(file, getattr(results, method)(*passed.get(method, ())))

    with defer_signals(), ExitStack() as afterwards:
        for flag, (method, _) in reversed(outputs.items()):
            if file := getattr(arguments, flag):
                afterwards.callback(write, file, method)
        from ..reporting.terminal import show

        show(results.report())
