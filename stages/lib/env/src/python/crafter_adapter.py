"""Crafter, with its rewards."""

from __future__ import annotations

from typing import Any

import crafter
from lsi_adapter import Adapter, Message, Outcome

LENGTH = 10_000


class Environment(Adapter):
    actions = len(crafter.constants.actions)
    # It goes through its creatures in the order of their addresses.
    is_deterministic = False

    def __init__(self, params: Message) -> None:
        self.options = {"length": LENGTH, **params["options"]}
        self.limit = self.options["length"] or None

    def reset(self, seed: int, is_evaluation: bool) -> Message:
        # Only the constructor takes a seed.
        self.env = crafter.Env(seed=seed, **self.options)
        self.frame = self.env.reset()
        return {}

    def step(self, action: list[float]) -> Outcome:
        self.frame, reward, is_over, info = self.env.step(int(action[0]))
        is_dead = info["discount"] == 0
        return Outcome(float(reward), is_dead, bool(is_over) and not is_dead, info)

    def observe(self) -> tuple[Any, list[float]]:
        return self.frame, []

    def close(self) -> None:
        pass

    def example_info(self) -> Message:
        return {
            "achievements": dict.fromkeys(crafter.constants.achievements, 0),
            "inventory": dict.fromkeys(crafter.constants.items, 0),
        }
