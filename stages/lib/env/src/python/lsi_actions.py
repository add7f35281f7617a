"""Any Gymnasium action space as a row of choices and reals."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from lsi_adapter import Message, Refusal

MOST_PARTS = 1024
MOST_OPTIONS = 65_536


class Leaf(NamedTuple):
    """A space that holds no others. It has choices or reals."""

    path: str
    space: Any
    # The size and the first value of each choice.
    sizes: list[int]
    starts: Any
    reals: int


class Actions:
    def __init__(self, space: Any) -> None:
        self.space = space
        self.leaves = list(leaves(space, "action"))
        self.choices = [size for leaf in self.leaves for size in leaf.sizes]
        self.reals = sum(leaf.reals for leaf in self.leaves)
        if not 0 < len(self.choices) + self.reals <= MOST_PARTS or sum(self.choices) > MOST_OPTIONS:
            raise Refusal(
                f"an action may have 1 to {MOST_PARTS} parts and {MOST_OPTIONS} options, not {space}"
            )

    def flattened(self) -> int | Message:
        if len(self.choices) == 1 and self.reals == 0:
            return self.choices[0]
        return {"choices": self.choices, "reals": self.reals}

    def build(self, action: list[float]) -> Any:
        """An element of the space."""
        choices = iter(action[: len(self.choices)])
        reals = iter(action[len(self.choices) :])
        return nest(self.space, (value(leaf, choices, reals) for leaf in self.leaves))

    def describe(self) -> list[str]:
        return [f"{leaf.path}: {leaf.space}" for leaf in self.leaves]


def leaves(space: Any, path: str) -> Iterator[Leaf]:
    if isinstance(space, spaces.Dict):
        for name, part in space.items():
            yield from leaves(part, f"{path}.{name}")
    elif isinstance(space, spaces.Tuple):
        for index, part in enumerate(space):
            yield from leaves(part, f"{path}.{index}")
    elif isinstance(space, spaces.Discrete):
        yield Leaf(path, space, [int(space.n)], space.start, 0)
    elif isinstance(space, spaces.MultiDiscrete):
        yield Leaf(path, space, space.nvec.ravel().tolist(), space.start, 0)
    elif isinstance(space, spaces.MultiBinary):
        yield Leaf(path, space, [2] * int(np.prod(space.shape)), 0, 0)
    elif isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating):
        yield Leaf(path, space, [], 0, space.low.size)
    elif isinstance(space, spaces.Box):
        sizes = [int(high) - int(low) + 1 for low, high in zip(space.low.flat, space.high.flat)]
        yield Leaf(path, space, sizes, space.low, 0)
    else:
        raise Refusal(
            f"{path} is {space}. Actions may be Discrete, Box, MultiDiscrete, MultiBinary, "
            "and Dicts and Tuples of them"
        )


def value(leaf: Leaf, choices: Iterator[float], reals: Iterator[float]) -> Any:
    space = leaf.space
    if isinstance(space, spaces.Discrete):
        return int(leaf.starts + next(choices))
    if leaf.sizes:
        indices = np.fromiter(choices, np.int64, len(leaf.sizes)).reshape(space.shape)
        return (leaf.starts + indices).astype(space.dtype)
    shares = (np.fromiter(reals, np.float64, leaf.reals).reshape(space.shape) + 1) / 2
    # A side without a bound lies 2 from the other, or at 1.
    low = np.where(space.bounded_below, space.low, np.where(space.bounded_above, space.high - 2, -1))
    high = np.where(space.bounded_above, space.high, low + 2)
    return np.asarray(np.clip(low * (1 - shares) + high * shares, space.low, space.high), space.dtype)


def nest(space: Any, values: Iterator[Any]) -> Any:
    if isinstance(space, spaces.Dict):
        return {name: nest(part, values) for name, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(nest(part, values) for part in space)
    return next(values)
