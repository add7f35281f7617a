"""Between an environment's spaces and the agent's, by the very code that did it in training."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from ._native import Error, bridge_modules

# In the order in which they import each other.
for name in ["lsi_adapter", "lsi_pictures", "lsi_observations", "lsi_actions"]:
    sys.modules[name] = ModuleType(name)
    exec(compile(bridge_modules()[name], f"{name}.py", "exec"), vars(sys.modules[name]))

from lsi_actions import Actions  # noqa: E402
from lsi_adapter import Refusal  # noqa: E402
from lsi_observations import Observations  # noqa: E402
from lsi_pictures import Picture  # noqa: E402


@contextmanager
def refusals_as_errors() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise Error(str(refusal)) from None


class Translator:
    """`env` is a Gymnasium environment, a vector of them, or None."""

    def __init__(self, env: Any, agent_actions: Any, settings: dict[str, Any]) -> None:
        self.env = env
        self.is_vector = isinstance(env, gymnasium.vector.VectorEnv)
        prefix = "single_" if self.is_vector else ""
        self.observation_space = getattr(env, f"{prefix}observation_space", None)
        self.params = {key: settings.get(f"env.{key}") for key in ["key", "picture", "vectors"]}
        self.observations: Observations | None = None
        self.is_discrete = isinstance(agent_actions, int)
        self.actions = None if env is None else Actions(getattr(env, f"{prefix}action_space"))
        if self.actions and self.actions.flattened() != agent_actions:
            raise Error(f"the agent has the actions {agent_actions}, and `env` has {self.actions.space}")

    def split(self, batch: Any) -> list[Any]:
        return list(iterate(self.env.observation_space, batch) if self.is_vector else batch)

    def read(self, observations: list[Any]) -> list[tuple[Any, list[float]]]:
        """The frame and the vector of each."""
        if not observations:
            raise Error("the batch has no observations")
        reader = self.observations or Observations(observations[0], self.observation_space, self.params)
        if reader.source:
            frames = [reader.picture.read(reader.source.of(observation)) for observation in observations]
        else:
            frames = self.render(len(observations))
        self.observations = reader
        return list(zip(frames, map(reader.vector, observations)))

    def render(self, count: int) -> list[Any]:
        if self.env is None or self.env.render_mode != "rgb_array":
            raise Error(
                "the observation holds no picture\n"
                'hint: if the agent saw renderings, load it with `env=`, made with `render_mode="rgb_array"`'
            )
        drawn = self.env.render() if self.is_vector else [self.env.render()]
        if len(drawn) != count:
            raise Error(f"`env` renders {len(drawn)} frames, and the batch has {count} observations")
        return [Picture("render()", np.asarray(frame), None, "pixels").read(frame) for frame in drawn]

    def build(self, action: list[float]) -> Any:
        if self.actions:
            return self.actions.build(action)
        return int(action[0]) if self.is_discrete else np.asarray(action, np.float32)

    def join(self, actions: list[Any]) -> Any:
        if not self.actions:
            return np.asarray(actions)
        if not self.is_vector:
            return actions
        batch: Any = create_empty_array(self.actions.space, len(actions))
        return concatenate(self.actions.space, actions, batch)
