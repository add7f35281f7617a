"""A stand-in for the parts of MineDojo 0.1 that the bridge uses. It logs every call to `calls.jsonl`.

Like the real one, it prints, starts a detached process, gives channels-first frames that are not
contiguous, names items with spaces, and answers a failed step with the observation before it.
"""

import json
import os
import subprocess
import sys
import time
from collections import namedtuple
from pathlib import Path
from types import SimpleNamespace

import numpy as np

KEYS = ["forward", "back", "left", "right", "jump", "sneak", "sprint", "use", "attack"]
USES_TO_SUCCEED = 5


def log(**call):
    with open("calls.jsonl", "a") as calls:
        print(json.dumps(call), file=calls)


class Simulator:
    def __init__(self, size, trouble):
        self.size, self.trouble, self.java, self.steps = size, trouble, None, 0

    def reset(self):
        if self.java is None:
            print("[INFO] building Minecraft")
            self.java = subprocess.Popen(["sleep", "600"], start_new_session=True)
            with open("processes", "a") as noted:
                noted.write(f"{os.getpid()} {self.java.pid}\n")
            if self.trouble == "failed build":
                raise EOFError("Minecraft process finished unexpectedly.")
            if self.trouble == "hanging launch":
                time.sleep(600)
        log(reset="full")
        return self.observe()

    def observe(self):
        self.frame = np.random.default_rng().integers(256, size=(*self.size, 3), dtype=np.uint8)
        return self.frame.transpose(2, 0, 1)

    def step(self, action):
        assert set(action) == {"camera", *KEYS}
        self.steps += 1
        if self.trouble == "failed step" and self.steps == 7 and not Path("troubled").exists():
            Path("troubled").touch()
            return self.frame.transpose(2, 0, 1), True
        log(camera=list(map(float, action["camera"])), keys=[key for key in KEYS if action[key]])
        return self.observe(), False


class FastResetWrapper:
    def __init__(self, env, random_teleport_range):
        self.env, self.range, self.has_started = env, random_teleport_range, False
        self.step = env.step

    def reset(self):
        if not self.has_started:
            self.has_started = True
            return self.env.reset()
        log(reset=f"teleport {self.range}")
        return self.env.observe()


class Harvest:
    action_space = SimpleNamespace(no_op=lambda: {"camera": np.zeros(2), **dict.fromkeys(KEYS, 0)})

    def __init__(self, meta_task, *, trouble=None, **settings):
        log(make=meta_task, **settings)
        self.env = Simulator(settings["image_size"], trouble)
        self.trouble = trouble
        self.item = settings["target_names"].replace("_", " ")

    def reset(self):
        self.uses = 0
        return self.observation(self.env.reset())

    def step(self, action):
        rgb, failed = self.env.step(action)
        self.uses += int(action["use"])
        success = self.uses >= USES_TO_SUCCEED
        return self.observation(rgb), float(success), failed or success, {}

    def observation(self, rgb):
        name = self.item if self.uses >= USES_TO_SUCCEED else "air"
        inventory = {"name": np.array([name, "dirt"]), "quantity": np.array([1.0, 3.0])}
        life = 0.0 if self.trouble == "death" and self.uses > 0 else 20.0
        return {"rgb": rgb, "inventory": inventory, "life_stats": {"life": np.array([life])}}

    def close(self):
        if self.trouble == "slow close":
            time.sleep(3.5)
            log(closed=True)


InventoryItem = namedtuple("InventoryItem", "slot name variant quantity")
_meta_task_make = Harvest
for submodule in ["tasks", "sim", "sim.inventory", "sim.wrappers", "sim.wrappers.fast_reset"]:
    sys.modules[f"minedojo.{submodule}"] = sys.modules[__name__]
