import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import ls_imagine
import pytest

MANUAL = Path(__file__).parents[2] / "docs/python.md"
CHECK_TORCH = """
assert torch.ones(2, requires_grad=True).sum().grad_fn is not None
assert imagined.frames.shape == (15, 16, 16, 3) and affordance.shape == (64, 64)
assert len(starts) == len(pairs) > 0 and label.shape == frame.shape[:2]
"""


@pytest.mark.parametrize("before, after", [("import torch", ""), ("", "import torch")])
def test_the_manuals_examples_run_beside_torch(before, after):
    examples = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    assert len(examples) == 3
    subprocess.run([sys.executable, "-c", "\n".join([before, *examples, after, CHECK_TORCH])], check=True)


def test_both_commands_share_the_modules_store(smoke, command):
    stages = command("lsi", "run", "smoke", "evaluate.sample=false", "evaluate.episodes=6")["stages"]
    assert {stage["name"]: stage["id"] for stage in stages} == smoke.stages
    assert {stage["state"] for stage in stages} == {"cached"}
    assert smoke.summary["episodes"] == 6
    counted = command("lsi-audit", "sql", "SELECT count(*) AS pairs FROM jump_pairs", smoke.agent)
    assert counted == [{"pairs": len(ls_imagine.Dataset(smoke.agent).table("jump_pairs"))}]


def test_the_store_is_found_as_the_command_finds_it(lab, monkeypatch):
    monkeypatch.setenv("LSI_STORE", "other")
    run = ls_imagine.run("smoke", "stage=collect", "seed=5")
    assert run.ran == ["collect"] and run.stages["collect"].path.is_relative_to(lab / "other")
    plain_id = run.stages["collect"][:12]
    assert ls_imagine.Dataset(plain_id).stage == "collect"
    with pytest.raises(ls_imagine.Error, match="no artifact"):
        ls_imagine.Dataset(plain_id, store="data")
    with pytest.raises(ls_imagine.Error, match="this run has no train-agent"):
        _ = run.agent


def test_an_error_has_the_commands_message():
    with pytest.raises(ls_imagine.Error) as raised:
        ls_imagine.run("smoke", "task=harvest_snad")
    lsi = Path(sys.executable).with_name("lsi")
    printed = subprocess.run(
        [lsi, "run", "smoke", "task=harvest_snad"], capture_output=True, text=True
    ).stderr
    assert printed == f"error: {raised.value}\n" and "harvest_sand" in printed


def test_ctrl_c_stops_a_run_while_other_threads_go_on(lab, smoke):
    def results():
        return len(list((lab / "data/keys").rglob("*")))

    before = results()

    def interrupt_once_it_works():
        while results() < before + 4:
            threading.Event().wait(0.05)
        os.kill(os.getpid(), signal.SIGINT)

    # A job in a shell's background starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt_once_it_works, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        ls_imagine.run("smoke", "train-agent.steps=300_000")
    with pytest.raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)
    assert list((lab / "data/tmp").glob("*/")) == []
