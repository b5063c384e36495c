"""Tunes and runs the benchmark's baselines, and writes the data that the package ships.

After any stop, the same command goes on. It skips a baseline that is shipped already, unless its
task or its recipe has changed. So the work can be done in parts, by `--tasks` and `--methods`.
Then `python tools/update_docs.py` puts the scores into docs/benchmark.md.
"""

import argparse
import json
import tempfile
from contextlib import nullcontext
from functools import partial
from operator import call
from pathlib import Path

from figures import machine

from maumau_agents import RunWriter, TrainSettings, make_agent, train
from maumau_agents._util.parallel import LocalWorkers, run_jobs
from maumau_agents._util.seeds import derive_seed
from maumau_agents.benchmarking import suite
from maumau_agents.players.baselines.registry import full_name
from maumau_agents.training.run_dir import RunFolder
from maumau_agents.training.run_log import as_entered, measure, take_test
from maumau_agents.training.settings import read_recipe
from maumau_agents.training.tasks import SEEDS, TASKS
from maumau_env import write_atomically

RECIPES, OUTSIDE = ("ppo", "mmd", "league"), ("nfsp", "mccfr")
FACTORS = (1, 1), (0.5, 1), (2, 1), (1, 0.4), (1, 2.5)  # On the learning rate, and on the entropy.
TRIAL_PARTS = 5  # A trial has a fifth of a run's steps.
TRIAL_SEED, TRIAL_MATCHES = 100, 2000
REPORT_MATCHES = 400


def methods_of(task):
    return *RECIPES, *(OUTSIDE if task.exact else ())


def folder_of(out, task, name):
    """Of a method or a player. One that has changed begins anew, and so does a changed task."""
    if name in RECIPES:
        made_of = read_recipe(name), FACTORS, name == "league" and read_recipe("attack")
    elif name in OUTSIDE:
        made_of = outside(name)[1:]
    else:
        made_of = make_agent(name, task.rules).weights_sha256
    key = derive_seed(0, repr((task.to_dict(), task.rules.changes(), made_of)))
    return out / task.name / f"{name}-{key % 2**32:08x}"


def candidates(recipe):
    own = read_recipe(recipe)
    return [
        {"learning_rate": round(rate * own["learning_rate"], 6)}
        | {name: round(bonus * own[name], 6) for name in ("entropy", "final_entropy")}
        for rate, bonus in FACTORS
    ]


def kept(file, compute):
    """What an earlier command has left in the file, or else what `compute` gives."""
    if not file.exists():
        write_atomically(file, json.dumps(compute()))
    return json.loads(file.read_bytes())


def our_settings(recipe, settings, seed, out):
    """A stopped run begins anew, since a resumed one meets other deals and cannot be repeated."""
    fixed = {"overwrite": True, "threads": 1, "report_matches": REPORT_MATCHES}
    return TrainSettings.load(recipe, out=out, seed=seed, **fixed, **settings)


def trial(out, device, task, recipe, number):
    """A short run's score on the deals for tuning."""
    settings, folder = candidates(recipe)[number], folder_of(out, task, recipe) / f"trial-{number}"

    def compute():
        short = {"rules": task.rules, "steps": task.steps // TRIAL_PARTS, "reports": 0}
        agent = train(
            our_settings(recipe, settings | short | {"device": device}, TRIAL_SEED, folder)
        )
        how = task.rules, task.opponents, min(TRIAL_MATCHES, task.matches), task.seed("tuning")
        report, _ = measure(as_entered(agent), *how, task.exact, in_process=True)
        return {"settings": settings, "score": suite.score(task, report)}

    return kept(folder.with_suffix(".json"), compute)


def tuned(out, device, task, method):
    """The settings of a method's runs, and the trials that chose them."""
    if method in OUTSIDE:
        return {"settings": outside(method)[2], "trials": []}
    trials = [trial(out, device, task, method, number) for number in range(len(FACTORS))]
    best = (min if task.exact else max)(trials, key=lambda tried: tried["score"])
    return {"settings": best["settings"], "trials": trials}


def outside(method):
    from openspiel_baselines import METHODS

    return METHODS[method]


def whole_run(task, method, settings, seed, folder, device):
    """Its log, without the results of single deals, and the machine that trained it."""
    if method in RECIPES:
        train(our_settings(method, settings | {"task": task.name, "device": device}, seed, folder))
    else:
        run, device = RunWriter(folder, task.name, seed, method=settings, overwrite=True), "cpu"
        algorithm, most, _ = outside(method)
        budget = min(most, run.steps)
        # One report, since the exact score of an agent with perfect recall takes a minute or two.
        stops = algorithm(run.rules, [budget // 4, budget], seed, **settings)
        for (steps, agent), measured in zip(stops, (run.report, run.finish), strict=True):
            measured(steps, agent)
    log = RunFolder(folder).read_log()
    del log.test["results"]
    return {"log": log.to_dict(), "machine": machine(device)}


def seed_run(out, device, task, method, seed):
    settings, folder = tuned(out, device, task, method)["settings"], folder_of(out, task, method)
    compute = partial(whole_run, task, method, settings, seed, folder / f"seed-{seed}", device)
    return kept(folder / f"seed-{seed}.json", compute)


def is_shipped(task, method):
    own = suite.stored(task)["methods"].get(method, {})
    return own.get("key") == folder_of(Path(), task, method).name


def ship(out, task, method):
    """Put the method's runs beside those of the task that still hold."""
    runs = [seed_run(out, "cpu", task, method, seed) for seed in SEEDS]
    new = tuned(out, "cpu", task, method) | {"key": folder_of(out, task, method).name}
    new["machine"] = "; ".join(sorted({run["machine"] for run in runs}))
    every = suite.stored(task)["methods"] | {method: new | {"runs": [run["log"] for run in runs]}}
    names = (name for name in methods_of(task) if name == method or is_shipped(task, name))
    save(task, methods={name: every[name] for name in names})


def ship_reference(task):
    """The newest champion's test, if the task has baselines and lacks that."""
    champion, data = full_name("champion", task.rules), suite.stored(task)
    key = folder_of(Path(), task, champion).name
    if data["methods"] and data["references"].get(champion, {}).get("key") != key:
        test = take_test(task, f"builtin:{champion}") | {"key": key}
        del test["results"]
        save(task, references={champion: test})


def save(task, **parts):
    data = suite.stored(task) | parts
    rounded = json.loads(json.dumps(data), parse_float=lambda text: float(f"{float(text):.6g}"))
    write_atomically(suite.file_of(task), json.dumps(rounded, separators=(",", ":")) + "\n")
    print(f"Saved {suite.file_of(task)}")


def run_again(device, task):
    """Whether a first baseline's first seed, trained anew, falls within the shipped spread."""
    if not (methods := suite.stored(task)["methods"]):
        raise ValueError(f"{task.name} has no baseline to run again. Choose others with --tasks.")
    name, method = next(iter(methods.items()))
    shipped = [suite.score(task, log["test"]) for log in method["runs"]]
    with tempfile.TemporaryDirectory() as out:
        log = whole_run(task, name, method["settings"], SEEDS[0], Path(out), device)["log"]
    score, low, high = suite.score(task, log["test"]), min(shipped), max(shipped)
    print(f"{task.name}: {name} scores {score:.4f}, and its shipped runs {low:.4f} to {high:.4f}.")
    return low - 1e-5 <= score <= high + 1e-5  # The shipped ones are rounded.


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    add("--methods", nargs="+", choices=(*RECIPES, *OUTSIDE), default=(*RECIPES, *OUTSIDE))
    add("--out", type=Path, default=Path("runs/baselines"), metavar="DIR", help="keeps the runs")
    add("--workers", type=int, default=1, metavar="N", help="runs at a time")
    add("--device", default="cpu", help="of our learner")
    add("--again", action="store_true", help="only check one seed of each task's shipped data")
    flags = parser.parse_args(argv)
    tasks, where = [TASKS[name] for name in flags.tasks], (flags.out, flags.device)
    tasks.sort(key=lambda task: -task.steps)  # So that no worker ends on a long run.
    pairs = [(task, name) for task in tasks for name in methods_of(task)]
    pairs = [pair for pair in pairs if pair[1] in flags.methods and not is_shipped(*pair)]
    with LocalWorkers(flags.workers) if flags.workers != 1 else nullcontext() as executor:

        def each(jobs):
            return list(run_jobs(executor, call, jobs, str) if executor else map(call, jobs))

        if flags.again:
            return 0 if all(each(partial(run_again, flags.device, task) for task in tasks)) else 1
        ours = [pair for pair in pairs if pair[1] in RECIPES]
        each(
            partial(trial, *where, *pair, number) for pair in ours for number in range(len(FACTORS))
        )
        each(partial(seed_run, *where, *pair, seed) for pair in pairs for seed in SEEDS)
    for pair in pairs:
        ship(flags.out, *pair)
    for task in tasks:
        ship_reference(task)
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
