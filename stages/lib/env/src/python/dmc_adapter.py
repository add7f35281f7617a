"""A task of the DeepMind Control suite, seen through its camera alone."""

from __future__ import annotations

from typing import Any

import numpy as np
from dm_control import suite
from lsi_adapter import Adapter, Message, Outcome, Refusal

TASKS = {f"{domain}_{task}": (domain, task) for domain, task in suite.ALL_TASKS}
# The published scores use the suite's first camera, but for these.
CAMERAS = {"quadruped": 2}


class Environment(Adapter):
    limit = 1000

    def __init__(self, params: Message) -> None:
        name = params["id"]
        if name not in TASKS:
            raise Refusal(f"`env.id` must be one of {', '.join(TASKS)}, not {name!r}")
        domain, task = TASKS[name]
        self.env = suite.load(domain, task, task_kwargs=params["options"])
        self.camera = CAMERAS.get(domain, 0)
        self.size = params["size"]
        self.bounds = self.env.action_spec()
        self.actions = {"choices": [], "reals": int(self.bounds.shape[0])}
        # Drawn on a CPU, these take nine tenths of a step's time.
        model = self.env.physics.model
        model.vis.quality.shadowsize = 0
        model.vis.quality.offsamples = 0
        model.mat_reflectance[:] = 0

    def reset(self, seed: int, is_evaluation: bool) -> Message:
        self.env.task.random.seed(seed)
        self.env.reset()
        return {}

    def step(self, action: list[float]) -> Outcome:
        shares = (np.asarray(action) + 1) / 2
        step = self.env.step(self.bounds.minimum + shares * (self.bounds.maximum - self.bounds.minimum))
        is_terminal = step.discount == 0
        return Outcome(float(step.reward), bool(is_terminal), bool(step.last() and not is_terminal), {})

    def observe(self) -> tuple[Any, list[float]]:
        return self.env.physics.render(*self.size, camera_id=self.camera), []

    def close(self) -> None:
        self.env.close()
