"""What the commands write can be read back, and goes where the user sent it."""

import json
import os
from pathlib import Path

import pytest

from maumau_agents import TrainSettings, evaluate, train
from maumau_agents.cli import main
from maumau_env import PRESETS, Rules, load_records
from maumau_env.record import text


def test_no_line_grows_with_the_length_or_the_number_of_saved_matches(tmp_path, monkeypatch):
    """So no run can reach the only limit of the reader, which is cut down to show that."""
    monkeypatch.setattr(text, "MAX_LINE", 150)
    evaluate("random", rules=Rules(target_score=10_000), matches=2, save_matches=tmp_path / "long")
    evaluate("random", rules="prsi", matches=300, save_matches=tmp_path / "many")
    assert [max(each.scores) >= 10_000 for each in load_records(tmp_path / "long")] == [True] * 2
    assert len(load_records(tmp_path / "many")) == 300


@pytest.mark.filterwarnings("ignore:.*repeat another")  # The small decks have few matches.
@pytest.mark.parametrize("preset", PRESETS)
def test_saved_matches_tell_who_lost_and_who_forfeited(tmp_path, capsys, preset):
    def shaky(view):
        return 1 / 0 if view.turn > 1 and view.top_card % 3 == 0 else view.legal_actions[0]

    (result,) = evaluate(shaky, rules=preset, matches=40, on_error="forfeit", save_matches=tmp_path)

    def listed(flag):
        assert main(["replay", str(tmp_path), "--list", flag, "shaky"]) == 0
        return capsys.readouterr().out.splitlines()

    assert len(listed("--lost-by")) == result.matches - result.wins
    assert len(forfeited := listed("--forfeited-by")) == result.forfeits
    assert all("shaky forfeited: failed. ZeroDivisionError" in line for line in forfeited)


@pytest.mark.skipif(os.name != "posix", reason="Links, pipes and devices as on Unix.")
def test_results_go_through_a_link_a_pipe_and_a_device(tmp_path):
    (link := tmp_path / "link").symlink_to(tmp_path / "real.json")
    os.mkfifo(pipe := tmp_path / "pipe")
    reader, (controller, terminal) = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), os.openpty()
    command = ["evaluate", "random", "--preset", "tiny", "--matches", "2"]
    assert main([*command, "--json", str(link), "--csv", str(pipe)]) == 0
    assert main([*command, "--csv", os.ttyname(terminal)]) == 0
    assert link.is_symlink()
    assert json.loads(link.read_text())["complete"]
    assert os.read(reader, 30) == os.read(controller, 30) != b""
    for descriptor in (reader, controller, terminal):
        os.close(descriptor)


@pytest.mark.slow
def test_training_goes_on_while_a_viewer_holds_its_curve(tmp_path, monkeypatch):
    replace, refused = Path.replace, set()

    def as_on_windows(partial, target):
        if Path(target).stem == "curve":
            refused.add(Path(target).name)
            raise PermissionError(13, "Access is denied", str(partial))
        return replace(partial, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    monkeypatch.setattr("maumau_env._util.files._PAUSES", ())
    small = {"games": 32, "horizon": 4, "minibatch": 64, "width": 8, "report_matches": 2}
    assert train(TrainSettings(tmp_path, opponent="self", steps=256, **small)).exists()
    assert refused == {"curve.png", "curve.csv"}
