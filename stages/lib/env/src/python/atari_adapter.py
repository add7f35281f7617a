"""An Atari game under the 100k protocol: its minimal actions, none sticky, and rewards as they are."""

from __future__ import annotations

from collections import deque
from typing import Any

import numpy as np
from ale_py import Action
from gymnasium_adapter import make
from lsi_adapter import Adapter, Message, Outcome

FRAMES_IN_TICK = 4
MOST_NOOPS = 30
MOST_FRAMES = 108_000


class Environment(Adapter):
    limit = MOST_FRAMES // FRAMES_IN_TICK

    def __init__(self, params: Message) -> None:
        protocol = {"frameskip": 1, "repeat_action_probability": 0.0, "full_action_space": False}
        self.env = make(params["id"], {**protocol, **params["options"]})
        self.emulator = self.env.unwrapped.ale
        is_full = params["options"].get("full_action_space")
        self.buttons = self.emulator.getLegalActionSet() if is_full else self.emulator.getMinimalActionSet()
        self.actions = len(self.buttons)
        # Some sprites are drawn only on every other frame.
        self.screens: deque[Any] = deque(maxlen=2)

    def reset(self, seed: int, is_evaluation: bool) -> Message:
        self.env.reset(seed=seed)
        for _ in range(np.random.default_rng(seed).integers(MOST_NOOPS + 1)):
            self.emulator.act(Action.NOOP)
        self.screens.clear()
        self.screens.append(self.emulator.getScreenRGB())
        return {"lives": self.emulator.lives()}

    def step(self, action: list[float]) -> Outcome:
        reward = 0.0
        for frame in range(FRAMES_IN_TICK):
            reward += self.emulator.act(self.buttons[int(action[0])])
            if frame >= FRAMES_IN_TICK - 2:
                self.screens.append(self.emulator.getScreenRGB())
        is_over = self.emulator.game_over(with_truncation=False)
        return Outcome(reward, is_over, self.emulator.game_truncated(), {"lives": self.emulator.lives()})

    def observe(self) -> tuple[Any, list[float]]:
        return np.maximum(self.screens[0], self.screens[-1]), []

    def close(self) -> None:
        self.env.close()
