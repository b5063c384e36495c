"""What the commands that measure share: their flags, their workers and their output."""

import argparse
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from maumau_env import write_atomically

from .._util.outputs import check_output, safe_path
from .._util.parallel import LocalWorkers, cluster
from .._util.progress import say
from .._util.signals import Interrupted, defer_signals
from ..players.errors import BotError
from .options import add_bot_options, add_rules, add_seed, bot_options, rules_from

AGENT_FORMS = (
    "random, greedy, expert, champion, search, hoarder, an agent file, a training folder, "
    "a MaskablePPO zip, an ONNX file, module:name, file.py, file.py:name or cmd:COMMAND; "
    "LABEL=NAME shows it as LABEL"
)
CHECKPOINTS = Path(".maumau-resume")
OUTPUTS = "json", "csv", "report"
_CONTENTS = {
    "json": "the results, and all that repeats them",
    "csv": "the main table, for a spreadsheet",
    "report": "one HTML page",
    "latex": "the tables for LaTeX, with booktabs",
    "curves": "the learning curves, as .svg, .pdf or .png",
}


def add_arguments(
    parser: argparse.ArgumentParser,
    on_error: str | None = "raise",
    outputs: Iterable[str] = OUTPUTS,
) -> None:
    add = parser.add_argument
    add("--matches", type=int, default=10_000, metavar="N", help="for each pair (default: 10000)")
    add_rules(parser)
    add_seed(parser)
    add_faults(parser, on_error)
    add_workers(parser)
    add_outputs(parser, outputs)
    add("--save-matches", type=absolute, metavar="DIR", help="write every match as a record")
    add("--resume", action="store_true", help="go on with the same command, after any stop")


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
    parser.add_argument(
        "--on-error",
        type=str.lower,
        choices=("raise", "forfeit"),
        default=on_error,
        help="when a bot fails: stop, or let it lose that match "
        f"(default: {on_error or 'forfeit with --move-seconds, else raise'})",
    )
    add_bot_options(parser)


def faults_from(arguments: argparse.Namespace) -> dict[str, Any]:
    return {"on_error": arguments.on_error, **bot_options(arguments)}


def absolute(text: str) -> Path:
    """A bot may change the working folder."""
    return Path(text).absolute()


def add_outputs(parser: argparse.ArgumentParser, flags: Iterable[str] = OUTPUTS) -> None:
    for flag in flags:
        parser.add_argument(
            f"--{flag}", type=absolute, metavar="FILE", help=f"write {_CONTENTS[flag]}"
        )


def measure(
    arguments: argparse.Namespace,
    function: Callable[..., Any],
    subjects: object,
    agents: Iterable[Any],
    **more: Any,
) -> Any:
    """Call `evaluate`, `tournament` or `compare` on `subjects`, and publish its results.

    `agents` are all who play, since the runs among them bring their rules.
    """
    check_outputs(arguments, [*arguments.agents, *more.get("against", ())])
    rules = rules_from(arguments, agents=agents)
    try:
        with executor_of(arguments) as executor:
            results = function(
                subjects,
                rules=rules,
                matches=arguments.matches,
                seed=arguments.seed,
                executor=executor,
                progress=True,
                save_matches=arguments.save_matches,
                checkpoint=CHECKPOINTS,
                resume=arguments.resume,
                **faults_from(arguments),
                **more,
            )
    except (Interrupted, BotError):
        if CHECKPOINTS.is_dir():
            say("The finished matches are kept. To go on from them, add --resume.")
        raise
    publish(results, arguments)
    return results


def _outputs(arguments: argparse.Namespace) -> Iterator[tuple[str, Path, str]]:
    """Each flag that was typed, with its file and that file's format."""
    for flag in _CONTENTS:
        if file := getattr(arguments, flag, None):
            yield flag, file, {"report": "html", "curves": file.suffix[1:].lower()}.get(flag, flag)


def check_outputs(arguments: argparse.Namespace, inputs: Sequence[str | Path] = ()) -> None:
    """Better now than after the run. `inputs` are the files and agents that were typed."""
    flags: dict[str, str] = {}
    if folder := getattr(arguments, "save_matches", None):
        flags[os.path.realpath(folder)] = "save-matches"
    for flag, file, kind in _outputs(arguments):
        if (first := flags.setdefault(os.path.realpath(file), flag)) != flag:
            raise ValueError(f"--{first} and --{flag} name the same file.")
        if flag == "curves" and kind not in ("svg", "pdf", "png"):
            raise ValueError("--curves needs a file that ends in .svg, .pdf or .png.")
        check_output(file, kind, inputs)


def executor_of(arguments: argparse.Namespace) -> AbstractContextManager[Executor | None]:
    if arguments.scheduler is not None:
        return cluster(arguments.scheduler)
    return nullcontext() if arguments.workers == 1 else LocalWorkers(arguments.workers)


@contextmanager
def publishing_partial(arguments: argparse.Namespace) -> Iterator[None]:
    """Show and write the `results` that an `Interrupted` or a `BotError` carries."""
    try:
        yield
    except (Interrupted, BotError) as error:
        if error.results:
            publish(error.results, arguments, partial=True)
        raise


def publish(results: Any, arguments: argparse.Namespace, partial: bool = False) -> None:
    """Print a `Reportable`, and write its files. Partial results go beside a file that exists.

    The work is done, so a signal waits for the files, and one that fails stops no other.
    """
    from ..reporting import show

    def write(flag: str, file: Path, kind: str) -> None:
        if (target := safe_path(file, kind, partial)) != file:
            say(f"{file} is kept, and these results are in {target}.")
        content = results.curves(kind) if flag == "curves" else getattr(results, f"to_{kind}")()
        write_atomically(target, content)

    with defer_signals(), ExitStack() as afterwards:
        for output in reversed(list(_outputs(arguments))):
            afterwards.callback(write, *output)
        show(results.report())
