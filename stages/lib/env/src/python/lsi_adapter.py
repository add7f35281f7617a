"""What the bridge asks of each kind of environment."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

Message = dict[str, Any]


class Refusal(Exception):
    """The environment and the manifest do not fit each other, so starting again would not help."""


class Outcome(NamedTuple):
    """Of one tick."""

    reward: float
    terminated: bool
    truncated: bool
    info: Message


class Adapter(ABC):
    """Its module has a subclass named `Environment`, which is made from the manifest's `env` table."""

    # A number of actions, or the sizes of several choices with a number of reals.
    actions: int | Message
    # How many numbers `observe` gives beside the picture.
    vector = 0
    # The environment's own limit in ticks, where it tells.
    limit: int | None = None
    # Whether a seed and the actions decide an episode.
    is_deterministic = True

    @abstractmethod
    def reset(self, seed: int, is_evaluation: bool) -> Message:
        """Returns the `info`."""

    @abstractmethod
    def step(self, action: list[float]) -> Outcome:
        """`action` holds the index of each choice, and then each real from -1 to 1."""

    @abstractmethod
    def observe(self) -> tuple[Any, list[float]]:
        """The frame as bytes of [height, width, RGB], and the vector. A held action calls it once."""

    @abstractmethod
    def close(self) -> None: ...

    def example_info(self) -> Message:
        """It tells which entries of `info` hold several numbers."""
        return {}

    def describe(self) -> dict[str, list[str]]:
        """What was taken as `picture`, `vector` and `action`, and what was `left_out`."""
        return {}
