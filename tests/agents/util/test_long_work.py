import signal
import sys
import threading
from contextlib import suppress

import pytest

from maumau_agents._util.outputs import lock_directory
from maumau_agents._util.signals import SIGNALS, defer_signals, interruptible, raise_if_interrupted
from maumau_agents.cli import evaluate as evaluate_command
from maumau_agents.cli import main

each_signal = pytest.mark.parametrize("number", SIGNALS)


@pytest.fixture(autouse=True)
def default_handlers():
    """A test run in the background starts with some signals ignored."""
    before = {number: signal.signal(number, signal.SIG_DFL) for number in SIGNALS}
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


@each_signal
def test_a_signal_interrupts_once_and_is_not_forgotten(number):
    with interruptible():
        raise_if_interrupted()
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(number)
        signal.raise_signal(signal.SIGTERM)  # While the results are being saved.
        with pytest.raises(KeyboardInterrupt):
            raise_if_interrupted()
    assert signal.getsignal(number) is signal.SIG_DFL
    raise_if_interrupted()


@each_signal
def test_patient_work_goes_on_until_a_person_insists(number):
    with defer_signals() as interrupted, interruptible():
        signal.raise_signal(number)
        signal.raise_signal(signal.SIGTERM)
        raise_if_interrupted()
        assert interrupted.is_set()
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)


def test_the_programs_own_handlers_and_other_threads_are_left_alone():
    heard = []
    signal.signal(signal.SIGTERM, lambda *_: heard.append("own"))
    with interruptible():
        signal.raise_signal(signal.SIGTERM)
    thread = threading.Thread(target=defer_signals()(lambda: heard.append("thread")))
    thread.start()
    thread.join()
    assert heard == ["own", "thread"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_output_lost_to_a_full_disk_is_an_error(monkeypatch, capsys):
    monkeypatch.setattr(evaluate_command, "run", lambda arguments: print("table"))
    with suppress(OSError), open("/dev/full", "w") as full:  # noqa: PTH123
        monkeypatch.setattr(sys, "stdout", full)
        status = main(["evaluate", "greedy"])
    assert status == 2
    assert "No space left" in capsys.readouterr().err


def test_running_out_of_memory_is_one_line(monkeypatch, capsys):
    monkeypatch.setattr(evaluate_command, "run", lambda arguments: bytearray(2**60))
    assert main(["evaluate", "greedy"]) == 2
    assert capsys.readouterr().err == "maumau evaluate: Out of memory.\n"


def test_so_it_is_in_torch_and_any_other_runtime_error_is_ours(monkeypatch, capsys):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(evaluate_command, "run", lambda arguments: torch.empty(2**58))
    assert main(["evaluate", "greedy"]) == 2
    assert capsys.readouterr().err.startswith("maumau evaluate: Out of memory. ")
    monkeypatch.setattr(evaluate_command, "run", lambda arguments: torch.empty(-1))
    with pytest.raises(RuntimeError):
        main(["evaluate", "greedy"])


def test_a_folder_has_one_run_at_a_time(tmp_path):
    for _ in range(2):
        with lock_directory(tmp_path / "new", "first"), pytest.raises(ValueError, match="second"):
            lock_directory(tmp_path / "new", "second").__enter__()
