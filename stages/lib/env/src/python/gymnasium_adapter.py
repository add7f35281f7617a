"""Any Gymnasium environment."""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np
from lsi_actions import Actions
from lsi_adapter import Adapter, Message, Outcome, Refusal
from lsi_observations import Observations
from lsi_pictures import Picture

RENDER_MODE = "rgb_array"


def make(env_id: str, options: Message) -> Any:
    try:
        return gymnasium.make(env_id, **options)
    except gymnasium.error.UnregisteredEnv as error:
        raise Refusal(
            f"{error}\nhint: `env.id=MODULE:{env_id}` first imports the module that registers it"
        ) from None


class Environment(Adapter):
    def __init__(self, params: Message) -> None:
        self.env = make(params["id"], params["options"])
        self.action_codec = Actions(self.env.action_space)
        first, self.first_info = self.env.reset(seed=0)
        self.observations = Observations(first, self.env.observation_space, params)
        if self.observations.source is None:
            self.start_rendering(params)

        self.actions = self.action_codec.flattened()
        self.vector = self.observations.width
        self.limit = self.env.spec.max_episode_steps
        self.is_deterministic = not self.env.spec.nondeterministic

    def start_rendering(self, params: Message) -> None:
        if RENDER_MODE not in self.env.metadata.get("render_modes", []):
            raise Refusal(f'its observations give no picture, and it has no render mode "{RENDER_MODE}"')
        if self.env.render_mode != RENDER_MODE:
            self.env.close()
            self.env = make(params["id"], {**params["options"], "render_mode": RENDER_MODE})
            self.env.reset(seed=0)
        self.rendering = Picture("render()", np.asarray(self.env.render()), None, "pixels")

    def reset(self, seed: int, is_evaluation: bool) -> Message:
        self.ticks = 0
        self.observation, info = self.env.reset(seed=seed)
        return dict(info)

    def step(self, action: list[float]) -> Outcome:
        self.observation, reward, terminated, truncated, info = self.env.step(self.action_codec.build(action))
        self.ticks += 1
        # ViZDoom and others set both at a time-out. Gymnasium's own limit sets both only at a true end.
        is_time_out = truncated and self.ticks != self.limit
        return Outcome(float(reward), bool(terminated and not is_time_out), bool(truncated), info)

    def observe(self) -> tuple[Any, list[float]]:
        if source := self.observations.source:
            frame = self.observations.picture.read(source.of(self.observation))
        else:
            frame = self.rendering.read(self.env.render())
        return frame, self.observations.vector(self.observation)

    def close(self) -> None:
        self.env.close()

    def example_info(self) -> Message:
        return dict(self.first_info)

    def describe(self) -> dict[str, list[str]]:
        return {**self.observations.describe(), "action": self.action_codec.describe()}
