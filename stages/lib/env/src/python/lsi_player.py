"""Answers the bridge's requests with one copy of an environment."""

from __future__ import annotations

import importlib
import math
import sys

import lsi_info
from lsi_adapter import Adapter, Message, Refusal


class Player:
    def __init__(self, params: Message) -> None:
        try:
            self.env: Adapter = importlib.import_module(params["adapter"]).Environment(params)
        except ModuleNotFoundError as error:
            hint = "hint: install it, or set `env.python` or LSI_PYTHON"
            raise Refusal(f"{sys.executable} lacks a package: {error}\n{hint}") from None
        self.success_rule = params["success"]
        self.info_columns = lsi_info.columns(params["info"] or [], self.env.example_info())
        self.limit = min(params["limit"], self.env.limit or math.inf)

    def greeting(self) -> Message:
        env = self.env
        spaces = {
            "actions": env.actions,
            "limit": self.limit,
            "vector": env.vector,
            "info": self.info_columns,
        }
        return {"spaces": spaces, "is_deterministic": env.is_deterministic, "taken": env.describe()}

    def answer(self, request: Message) -> tuple[Message, bytes]:
        if "reset" in request:
            self.ticks = 0
            events: Message = {}
            info = self.env.reset(request["reset"], request["is_evaluation"])
        else:
            events, info = self.hold(request["action"], request["ticks"])
        frame, vector = self.env.observe()
        if not all(map(math.isfinite, vector)):
            sys.exit("the environment gave a vector with NaN or infinity in it")
        numbers = [lsi_info.number(info, column) for column in self.info_columns]
        return {"size": frame.shape[:2], "events": events, "vector": vector, "info": numbers}, frame.tobytes()

    def hold(self, action: list[float], ticks: int) -> tuple[Message, Message]:
        """Repeats an action for `ticks`, or to the episode's end. Returns the events and the last `info`."""
        reward = 0.0
        first_tick = self.ticks
        while True:
            outcome = self.env.step(action)
            self.ticks += 1
            reward += outcome.reward
            if not math.isfinite(reward):
                sys.exit(f"the environment gave a reward of {reward}".replace("nan", "NaN"))
            outcome = outcome._replace(truncated=outcome.truncated or self.ticks == self.limit)
            success = lsi_info.success(self.success_rule, outcome)
            taken = self.ticks - first_tick
            if taken == ticks or success or outcome.terminated or outcome.truncated:
                ends = {"success": success, "terminated": outcome.terminated, "truncated": outcome.truncated}
                return {"ticks": taken, "reward": reward, **ends}, outcome.info

    def close(self) -> None:
        self.env.close()
