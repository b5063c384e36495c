"""Tunes and runs the benchmark's baselines, and writes the data that the package ships.

After any stop, the same command goes on. A task's file is written once all of its runs are whole.
Then `python tools/update_docs.py` puts the scores into docs/benchmark.md.
"""

import argparse
import json
import tempfile
from contextlib import nullcontext
from itertools import product
from pathlib import Path

from figures import machine

from maumau_agents import RunWriter, TrainSettings, train
from maumau_agents._util.parallel import LocalWorkers, run_jobs
from maumau_agents._util.seeds import derive_seed
from maumau_agents.benchmarking import suite
from maumau_agents.players.baselines.registry import full_name
from maumau_agents.training.run_dir import RunFolder
from maumau_agents.training.run_log import as_entered, measure, take_test
from maumau_agents.training.settings import read_recipe
from maumau_agents.training.tasks import SEEDS, TASKS
from maumau_env import write_atomically

RECIPES = "ppo", "mmd", "league"
FACTORS = 0.5, 1, 2  # On a recipe's learning rate, and on its entropy bonus.
TRIAL_PARTS = 5  # A trial has a fifth of a run's steps.
TRIAL_SEED = 100
OUTSIDE_REPORTS = 4  # Each takes a minute or two, since these agents have perfect recall.


def outside_methods():
    from openspiel_baselines import METHODS

    return METHODS


def candidates(method):
    """The nine settings that a method is tried with."""
    if method not in RECIPES:
        return outside_methods()[method][2]
    recipe = read_recipe(method)
    return [
        {"learning_rate": rate * recipe["learning_rate"]}
        | {name: bonus * recipe[name] for name in ("entropy", "final_entropy")}
        for rate, bonus in product(FACTORS, FACTORS)
    ]


def kept(file, compute):
    """What an earlier command has left in the file, or else what `compute` gives."""
    if not file.exists():
        write_atomically(file, json.dumps(compute()))
    return json.loads(file.read_bytes())


def trial(task, method, settings, out):
    """A short run's score on the deals for tuning."""

    def compute():
        if method in RECIPES:
            short = {"rules": task.rules, "steps": task.steps // TRIAL_PARTS, "reports": 0}
            agent = train(our_settings(method, settings | short, TRIAL_SEED, out))
        else:
            algorithm, most, _ = outside_methods()[method]
            stop = min(most, task.steps) // TRIAL_PARTS
            ((_, agent),) = algorithm(task.rules, [stop], TRIAL_SEED, **settings)
        how = task.rules, task.opponents, task.matches, task.seed("tuning"), task.exact
        report, _ = measure(as_entered(agent), *how)
        return {"settings": settings, "score": suite.score(task, report)}

    return kept(out / "trial.json", compute)


def our_settings(recipe, settings, seed, out):
    return TrainSettings.load(recipe, out=out, seed=seed, resume=True, threads=1, **settings)


def whole_run(task, method, settings, seed, out):
    """Its log, without the results of single deals."""
    if method in RECIPES:
        train(our_settings(method, settings | {"task": task.name}, seed, out))
    elif not RunWriter(out, task.name, seed, method=settings, resume=True).finished:
        run = RunWriter(out, task.name, seed, method=settings, overwrite=True)
        algorithm, most, _ = outside_methods()[method]
        budget = min(most, run.steps)
        stops = [budget // 4**power for power in reversed(range(OUTSIDE_REPORTS))]
        for steps, agent in algorithm(run.rules, stops, seed, **settings):
            run.report(steps, agent)
        run.finish(steps, agent)
    log = RunFolder(out).read_log()
    del log.test["results"]
    return log.to_dict()


def call(job):
    function, *arguments = job
    return function(*arguments)


def ship(task, out, executor):
    def each(jobs):
        return list(run_jobs(executor, call, jobs, str) if executor else map(call, jobs))

    # A task that has changed begins anew.
    out /= f"{task.name}-{derive_seed(0, repr(task)) % 2**32:08x}"
    methods = {}
    for name in (*RECIPES, *(outside_methods() if task.exact else ())):
        trials = each(
            (trial, task, name, settings, out / name / f"trial-{number}")
            for number, settings in enumerate(candidates(name))
        )
        best = (min if task.exact else max)(trials, key=lambda tried: tried["score"])["settings"]
        folder = out / name / "runs"
        runs = each((whole_run, task, name, best, seed, folder / f"seed-{seed}") for seed in SEEDS)
        methods[name] = {"settings": best, "trials": trials, "runs": runs}
    champion = full_name("champion", task.rules)
    test = kept(out / f"{champion}.json", lambda: take_test(task, f"builtin:{champion}"))
    del test["results"]
    data = {"machine": machine(), "methods": methods, "references": {champion: test}}
    rounded = json.loads(json.dumps(data), parse_float=lambda text: float(f"{float(text):.6g}"))
    write_atomically(suite.file_of(task), json.dumps(rounded, separators=(",", ":")) + "\n")
    print(f"Saved {suite.file_of(task)}")


def run_again(task):
    """Whether a first baseline's first seed, trained anew, falls within the shipped spread."""
    name, method = next(iter(json.loads(suite.file_of(task).read_bytes())["methods"].items()))
    shipped = [suite.score(task, log["test"]) for log in method["runs"]]
    with tempfile.TemporaryDirectory() as out:
        log = whole_run(task, name, method["settings"], SEEDS[0], Path(out))
    score, low, high = suite.score(task, log["test"]), min(shipped), max(shipped)
    print(f"{task.name}: {name} scores {score:.4f}, and its shipped runs {low:.4f} to {high:.4f}.")
    return low - 1e-5 <= score <= high + 1e-5  # The shipped ones are rounded.


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    add("--out", type=Path, default=Path("runs/baselines"), metavar="DIR", help="keeps the runs")
    add("--workers", type=int, default=1, metavar="N", help="runs at a time")
    add("--again", action="store_true", help="only check one seed of each task's shipped data")
    flags = parser.parse_args(argv)
    tasks = [TASKS[name] for name in flags.tasks]
    if flags.again:
        within = [run_again(task) for task in tasks]
        return 0 if all(within) else 1
    with LocalWorkers(flags.workers) if flags.workers != 1 else nullcontext() as executor:
        for task in tasks:
            ship(task, flags.out, executor)
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
