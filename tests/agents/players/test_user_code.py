"""A bot file is an ordinary module, and the usual mistakes in one are named."""

import importlib
import warnings

import pytest

from maumau_agents import BotError, PlayLoop, evaluate, make_agent
from maumau_env import Batch, Rules
from sample_bots import SHORT, Fixed, write_bot

ONE_ROUND = Rules(target_score=1)
BRAIN = "class Model:\n    owner = {owner!r}\n"
UNPICKLER = """
import pickle
import brain
from maumau_agents import make_agent

class Bot:
    def __init__(self, rules, seed):
        self.model = pickle.loads(b"cbrain\\nModel\\n)\\x81.")
        self.greedy = make_agent("greedy", rules, seed)

    def act(self, observations, masks):
        import late
        again = pickle.loads(pickle.dumps(self))
        assert type(again) is Bot and type(again.model) is brain.Model
        assert late.owner == again.model.owner == {owner!r}
        return self.greedy.act(observations, masks)
"""


def write_unpickler(folder, bot="bot.py"):
    folder.mkdir()
    (folder / "brain.py").write_text(BRAIN.format(owner=folder.name))
    (folder / "late.py").write_text(f"owner = {folder.name!r}")
    (folder / bot).write_text(UNPICKLER.format(owner=folder.name))
    return folder / "bot.py"


def test_each_bot_finds_its_own_folders_modules_whenever_it_looks(tmp_path):
    ann, bob = (write_unpickler(tmp_path / name) for name in ("ann", "bob"))
    batch = Batch(ONE_ROUND, seeds=range(4))
    make_agent(ann, ONE_ROUND).act(batch.observations, batch.action_masks)
    PlayLoop(batch, [ann, bob], [0, 1]).run()
    assert batch.finished.all()


def test_so_does_one_whose_class_is_a_helpers(tmp_path):
    bots = [write_unpickler(tmp_path / name, "engine.py") for name in ("ann", "bob")]
    for bot in bots:
        bot.write_text("from engine import Bot as agent")
    PlayLoop(batch := Batch(ONE_ROUND, seeds=range(4)), bots, [0, 1]).run()
    assert batch.finished.all()


def test_a_bot_file_may_load_another(tmp_path):
    inner = write_unpickler(tmp_path / "inner")
    (tmp_path / "brain.py").write_text(BRAIN.format(owner="outer"))
    (tmp_path / "outer.py").write_text(f"""
import dataclasses, maumau_agents
maumau_agents.make_agent({str(inner)!r})
import brain
@dataclasses.dataclass
class Bot:
    rules: "object"
    seed: "int"
    act = lambda self: brain.Model.owner""")
    assert make_agent(tmp_path / "outer.py").act() == "outer"


@pytest.mark.parametrize("name", ["random", "colorsys", "numpy", "my bot"])
def test_a_bot_file_takes_no_librarys_name(name, tmp_path):
    (tmp_path / f"{name}.py").write_text("agent = lambda view: 36")
    make_agent(tmp_path / f"{name}.py")
    if name.isidentifier():
        assert str(tmp_path) not in importlib.import_module(name).__file__


@pytest.mark.slow
def test_numbas_cache_works_in_every_run(tmp_path):
    kernel = "import numba\n@numba.njit(cache=True)\ndef _one():\n    return 1\n"
    (tmp_path / "kernels.py").write_text(kernel)
    (tmp_path / "bot.py").write_text(f"""{kernel}
import kernels
def bot(view):
    return view.legal_actions[_one() - kernels._one()]""")
    for _ in range(2):
        assert evaluate(tmp_path / "bot.py", rules=ONE_ROUND, matches=2, move_seconds=60)
    assert len(list(tmp_path.rglob("*.nbi"))) == 2
    assert evaluate(tmp_path / "bot.py", rules=ONE_ROUND, matches=2, in_process=True)


def test_a_fresh_process_of_the_bots_finds_its_functions(tmp_path):
    (tmp_path / "pooled.py").write_text("""
import pickle, subprocess, sys
def _draw():
    return 36
def bot(view):
    program = f"import pickle, sys; sys.path = {sys.path}; exit(pickle.load(sys.stdin.buffer)())"
    return subprocess.run([sys.executable, "-c", program], input=pickle.dumps(_draw)).returncode""")
    batch = Batch(num_games=1)
    assert make_agent(tmp_path / "pooled.py").act(batch.observations, batch.action_masks) == [36]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_a_file_in_utf16_is_told_so(encoding, tmp_path):
    (tmp_path / "bot.py").write_text("agent = lambda view: 36", encoding)
    with pytest.raises(ValueError, match=r"bot\.py is saved as UTF-16\. Save it as UTF-8"):
        make_agent(tmp_path / "bot.py")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda actions: (actions, None), r"not a pair.*SB3's predict"),
        (lambda actions: [actions, None, 3], "not entries of different lengths"),
    ],
)
def test_an_answer_that_is_no_array_is_told_so(answer, cause):
    class Predictor(Fixed):
        def act(self, observations, action_masks):
            return answer(super().act(observations, action_masks))

    with pytest.raises(BotError, match=cause):
        evaluate(Predictor(), matches=4)


@pytest.mark.parametrize(
    ("start", "step", "place"),
    [
        ("seen = []", "seen.append(view.top_card)", "seen"),
        ("last = None", "global last; last = view", "last"),
        ("notes = {'suits': [0] * 4}", "notes['suits'][view.suit] += 1", "notes"),
        ("class _Mind: turns = 0\nmind = _Mind()", "mind.turns += 1", "mind"),
        ("", "memory.add(view)", "a default argument"),
    ],
)
def test_a_functions_global_memory_is_named(start, step, place, tmp_path):
    head = f"from maumau_agents import DEFER\n{start}\ndef bot(view, memory=set()):"
    (tmp_path / "bot.py").write_text(f"{head}\n    {step}\n    return DEFER")
    with pytest.warns(UserWarning, match=f"changes `{place}` .* mixes them"):
        evaluate(make_agent(tmp_path / "bot.py").function, rules=SHORT, matches=20)


@pytest.mark.slow
def test_that_warning_comes_from_the_bots_own_process_too(tmp_path):
    bot = write_bot(tmp_path / "bot.py", "global last; last = view")
    with pytest.warns(UserWarning, match="^Ann: .* changes `last`"):
        evaluate({"Ann": bot}, rules=SHORT, matches=20)


def test_a_model_that_is_loaded_once_and_a_cache_are_no_memory(tmp_path):
    (tmp_path / "bot.py").write_text("""
import functools, random
from maumau_agents import DEFER
model, rng, _worth = None, random.Random(0), functools.cache(sum)
def bot(view):
    global model
    model = model or [_worth(view.hand), rng.random()]
    return _worth(view.hand) * rng.random() > -1 and DEFER""")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        evaluate(make_agent(tmp_path / "bot.py").function, rules=SHORT, matches=20)
