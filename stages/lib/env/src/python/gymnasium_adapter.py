"""A Gymnasium environment with pixel observations and discrete actions."""

from __future__ import annotations

import sys
from typing import Any

import gymnasium


class Adapter:
    is_deterministic = True

    def __init__(self, params: dict[str, Any]) -> None:
        self.env = gymnasium.make(params["id"], **params["options"])
        space = self.env.action_space
        if not isinstance(space, gymnasium.spaces.Discrete):
            sys.exit(f"the actions must be Discrete, not {space}")
        self.actions, self.first_action = int(space.n), int(space.start)
        self.limit = self.env.spec.max_episode_steps if self.env.spec else None

    def reset(self, seed: int, is_evaluation: bool) -> Any:
        return self.env.reset(seed=seed)[0]

    def step(self, action: int) -> tuple[Any, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(self.first_action + action)
        success = info.get("success", info.get("is_success", terminated and float(reward) > 0))
        events = {"success": bool(success), "terminated": bool(terminated), "truncated": bool(truncated)}
        return observation, {"reward": float(reward), **events}

    def close(self) -> None:
        self.env.close()
