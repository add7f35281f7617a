"""A tiny Gymnasium environment that misbehaves on request: walk right to the end of a corridor."""

import ctypes
import os
import subprocess
from pathlib import Path

import gymnasium
import numpy as np

LENGTH = 6
TROUBLE_AT_STEP = 70


class Corridor(gymnasium.Env):
    action_space = gymnasium.spaces.Discrete(2, start=1)
    observation_space = gymnasium.spaces.Box(0, 255, (24, 36, 3), np.uint8)

    def __init__(self, trouble=None, noisy=False, own_limit=None):
        self.trouble, self.noisy, self.own_limit, self.steps = trouble, noisy, own_limit, 0
        # Like Minecraft's Java, this one leaves its parent's process group.
        stray = subprocess.Popen(["sleep", "600"], start_new_session=True)
        with open("processes", "a") as noted:
            noted.write(f"{os.getppid()} {os.getpid()} {stray.pid}\n")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.shade, self.first_step = 0, self.np_random.integers(200), self.steps
        return self.observe(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.steps += 1
        if self.trouble == "always":
            raise RuntimeError("the corridor caved in")
        if self.trouble and self.steps == TROUBLE_AT_STEP and not Path("troubled").exists():
            Path("troubled").touch()
            self.misbehave()
        self.position = max(0, self.position + (1 if action == 2 else -1))
        arrived = self.position == LENGTH - 1
        return self.observe(), float(arrived), arrived, self.steps - self.first_step == self.own_limit, {}

    def misbehave(self):
        if self.trouble == "print":
            os.write(1, b'{"size": [1, 1]}\n\xff' * 100_000)
        elif self.trouble == "crash":
            ctypes.string_at(0)
        elif self.trouble == "exception":
            raise RuntimeError("the corridor caved in")
        elif self.trouble == "hang":
            # PyDLL keeps the interpreter's lock, as a stuck extension would.
            ctypes.PyDLL(None).sleep(600)

    def observe(self):
        frame = np.full((24, 36, 3), self.shade, np.uint8)
        frame[:, 6 * self.position : 6 * self.position + 6, 0] = 255
        if self.noisy:
            frame[:4] = np.random.default_rng().integers(256, size=(4, 36, 3))
        if self.trouble == "vast":
            return np.zeros((8, 5000, 3), np.uint8)
        return frame


gymnasium.register("Corridor-v0", Corridor, max_episode_steps=30, disable_env_checker=True)
