"""The installed wheel, used as a user uses it, in a folder outside the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import ls_imagine
import pytest

TESTS = Path(__file__).parents[1]


@pytest.fixture(scope="session", autouse=True)
def lab(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("lab")
        patch.chdir(folder)
        patch.delenv("LSI_STORE", raising=False)
        patch.delenv("LSI_PYTHON", raising=False)
        patch.setenv("PYTHONPATH", str(TESTS / "python"))
        patch.syspath_prepend(TESTS / "python")
        yield folder


@pytest.fixture(scope="session")
def smoke(lab):
    return ls_imagine.run("smoke", "evaluate.sample=false", "evaluate.episodes=6")


@pytest.fixture(scope="session")
def command():
    """Calls one of the wheel's commands."""

    def call(name, *words):
        return json.loads(subprocess.check_output([Path(sys.executable).with_name(name), *words, "--json"]))

    return call


@pytest.fixture(scope="session")
def run_odd(lab):
    """Trains on one of `odd_envs.py`."""

    def run(name, *settings):
        manifests = [TESTS / "stores/tiny.toml", "dreamer", TESTS / "cli/odd.toml"]
        settings = [*settings, "env.key=cameras.front"] if name == "Nested" else settings
        return ls_imagine.run(*manifests, f"env.id=odd_envs:{name}-v0", "evaluate.sample=false", *settings)

    return run
