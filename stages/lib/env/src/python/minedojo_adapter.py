"""MineDojo's harvest tasks, with the paper's settings and its twelve actions."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from typing import Any

import numpy as np
from lsi_adapter import Adapter, Message, Outcome, Refusal

TURN_DEGREES = 10.0
MAX_PITCH = 70.0
STICKY_JUMP_TICKS = 10
TELEPORT_RANGE = 200
MOB_RANGE = 15
BUILD_HINT = (
    "hint: its first launch builds it, which fails unless MineDojo's build.gradle has been given a local "
    "copy of MixinGradle (docs/environments.md)"
)

# Each action is a key to hold, or a turn of the camera as (pitch, yaw).
ACTIONS: list[str | tuple[int, int]] = [
    *((0, 0), "attack"),
    *((-1, 0), (1, 0), (0, -1), (0, 1)),
    *("forward", "back", "left", "right", "jump", "use"),
]


def missing() -> list[str]:
    """All that stands in MineDojo's way, so that it can be put right in one go."""
    java = shutil.which("java")
    version = subprocess.run([java, "-version"], capture_output=True, text=True).stderr if java else ""
    needs_display = os.environ.get("MINEDOJO_HEADLESS") == "1"
    checks = {
        f"the Python package minedojo, for {sys.executable}": find_spec("minedojo") is not None,
        f"numpy below 2 (found {np.__version__})": np.__version__.startswith("1."),
        f"Java 8 on PATH (found {version.splitlines()[0] if version else 'none'})": '"1.8.' in version,
        "xvfb-run, for MINEDOJO_HEADLESS=1": not needs_display or shutil.which("xvfb-run") is not None,
    }
    return [need for need, is_met in checks.items() if not is_met]


def make_task(task: dict[str, Any], size: list[int], options: dict[str, Any]) -> Any:
    from minedojo.sim.inventory import InventoryItem
    from minedojo.tasks import _meta_task_make

    settings = {
        "image_size": tuple(size),
        "target_names": task["item"],
        "target_quantities": 1,
        "specified_biome": task["biome"],
        "break_speed_multiplier": 100,
        **dict.fromkeys(["fast_reset", "event_level_control", "use_voxel", "use_lidar"], False),
    }
    if task["hand"]:
        settings["initial_inventory"] = [
            InventoryItem(slot="mainhand", name=task["hand"], variant=None, quantity=1)
        ]
    if task["mob"]:
        settings["initial_mobs"] = task["mob"]
        settings["initial_mob_spawn_range_low"] = (-MOB_RANGE, 1, -MOB_RANGE)
        settings["initial_mob_spawn_range_high"] = (MOB_RANGE, 1, MOB_RANGE)
    return _meta_task_make("harvest", **{**settings, **options})


class Environment(Adapter):
    actions = len(ACTIONS)
    is_deterministic = False

    def __init__(self, params: Message) -> None:
        if needs := missing():
            raise Refusal("MineDojo needs:" + "".join(f"\n- {need}" for need in needs))
        from minedojo.sim.wrappers.fast_reset import FastResetWrapper

        self.item = params["task"]["item"].replace("_", " ")
        self.fast_resets = params["task"]["fast_resets"]
        self.task = make_task(params["task"], params["size"], params["options"])
        self.simulator = self.task.env
        # Its first reset is a full one, and all later ones teleport.
        self.teleporter = FastResetWrapper(self.simulator, random_teleport_range=TELEPORT_RANGE)
        self.resets = 0

    def reset(self, seed: int, is_evaluation: bool) -> Message:
        """MineDojo takes no seed."""
        is_full = is_evaluation or self.resets % (self.fast_resets + 1) == 0
        self.task.env = self.simulator if is_full and self.resets > 0 else self.teleporter
        try:
            observation = self.task.reset()
        except Exception as error:
            if self.resets > 0:
                raise
            raise Refusal(f"Minecraft did not start: {error!r}\n{BUILD_HINT}") from error
        self.resets += 1
        self.pitch, self.jump_ticks = 0.0, 0
        self.frame, self.items_at_start = observation["rgb"].copy(), self.count_items(observation)
        return {}

    def step(self, action: list[float]) -> Outcome:
        observation, _, done, _ = self.task.step(self.controls(ACTIONS[int(action[0])]))
        success = self.count_items(observation) > self.items_at_start
        is_dead = bool(np.all(observation["life_stats"]["life"] <= 0))
        # A failed step raises nothing: it hands back the observation before, with `done` set.
        if done and not success and not is_dead and np.array_equal(observation["rgb"], self.frame):
            raise RuntimeError("Minecraft failed to take a step")
        self.frame = observation["rgb"].copy()
        return Outcome(float(success), bool(done) or is_dead, False, {"success": success})

    def observe(self) -> tuple[Any, list[float]]:
        return self.frame.transpose(1, 2, 0), []

    def close(self) -> None:
        self.task.close()

    def count_items(self, observation: Any) -> int:
        inventory = observation["inventory"]
        return int(
            sum(count for name, count in zip(inventory["name"], inventory["quantity"]) if name == self.item)
        )

    def controls(self, action: str | tuple[int, int]) -> Any:
        controls = self.task.action_space.no_op()
        self.jump_ticks = STICKY_JUMP_TICKS if action == "jump" else max(0, self.jump_ticks - 1)
        if self.jump_ticks > 0:
            controls["jump"] = controls["forward"] = np.array(1)
        if isinstance(action, str):
            controls[action] = np.array(1)
        else:
            pitch = min(MAX_PITCH, max(-MAX_PITCH, self.pitch + TURN_DEGREES * action[0]))
            controls["camera"] = np.array([pitch - self.pitch, TURN_DEGREES * action[1]])
            self.pitch = pitch
        return controls
