"""Finds the picture and the vectors in any Gymnasium observation.

It goes by the first observation, since declared spaces are often loose.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from lsi_adapter import Message, Refusal
from lsi_pictures import Picture, may_be_picture

MOST_NUMBERS = 4096


class Leaf(NamedTuple):
    """A part of an observation that holds no others."""

    keys: tuple[Any, ...]
    # None unless it is an array of numbers.
    example: Any
    space: Any

    @property
    def path(self) -> str:
        return ".".join(map(str, self.keys)) or "observation"

    def of(self, observation: Any) -> Any:
        try:
            for key in self.keys:
                observation = observation[key]
        except (LookupError, TypeError):
            raise Refusal(f"an observation lacks {self.path}, which the first one had") from None
        return observation

    def numbers(self, observation: Any) -> Any:
        """Flat. The values of a Discrete space have no order, so they are one-hot."""
        value = np.asarray(self.of(observation), np.float32)
        if value.shape != self.example.shape:
            raise Refusal(
                f"{self.path} changed its shape from {self.example.shape} to {value.shape}\n"
                "hint: leave it out of `env.vectors`"
            )
        if isinstance(self.space, spaces.Discrete):
            return (np.arange(self.space.n) + self.space.start == value).astype(np.float32)
        return value.ravel()


class Observations:
    def __init__(self, first: Any, space: Any, params: Message) -> None:
        found = list(leaves(first, space, ()))
        # None if the environment has to be rendered.
        self.source = None if params["picture"] == "render" else choose_picture(found, params["key"])
        if self.source:
            self.picture = Picture(
                self.source.path, self.source.example, self.source.space, params["picture"]
            )
        others = [leaf for leaf in found if leaf is not self.source]
        self.vectors = choose_vectors(others, params["vectors"], takes_grids=self.source is None)
        self.left_out = [leaf for leaf in others if not any(leaf is taken for taken in self.vectors)]
        self.width = sum(leaf.numbers(first).size for leaf in self.vectors)
        if self.width > MOST_NUMBERS:
            raise Refusal(
                f"the vectors hold {self.width} numbers, and the limit is {MOST_NUMBERS}\n"
                f"hint: set `env.vectors` to some of {[leaf.path for leaf in self.vectors]}, or to []"
            )

    def vector(self, observation: Any) -> list[float]:
        return [number for leaf in self.vectors for number in leaf.numbers(observation).tolist()]

    def describe(self) -> dict[str, list[str]]:
        def shown(leaf: Leaf) -> str:
            kind = "not an array of numbers" if leaf.example is None else leaf.example.shape
            return f"{leaf.path}: {kind}"

        return {
            "picture": [self.picture.describe() if self.source else "rendered"],
            "vector": [shown(leaf) for leaf in self.vectors],
            "left_out": [shown(leaf) for leaf in self.left_out],
        }


def leaves(value: Any, space: Any, keys: tuple[Any, ...]) -> Iterator[Leaf]:
    is_tuple = isinstance(value, tuple) or isinstance(value, list) and isinstance(space, spaces.Tuple)
    if isinstance(value, Mapping):
        declared = space.spaces if isinstance(space, spaces.Dict) else {}
        for key in sorted(value, key=str):
            yield from leaves(value[key], declared.get(key), (*keys, key))
    elif is_tuple:
        by_index = dict(enumerate(space)) if isinstance(space, spaces.Tuple) else {}
        for index, part in enumerate(value):
            yield from leaves(part, by_index.get(index), (*keys, index))
    else:
        yield Leaf(keys, None if isinstance(space, spaces.Sequence) else numeric(value), space)


def numeric(value: Any) -> Any:
    try:
        array = np.asarray(value)
    except ValueError:
        # Its rows differ in length.
        return None
    return array if array.dtype.kind in "biuf" and array.size > 0 else None


def choose_picture(found: list[Leaf], key: str | None) -> Leaf | None:
    pictures = [leaf for leaf in found if leaf.example is not None and may_be_picture(leaf.example)]
    # An observation that is one array has no keys to choose among.
    is_bare = [leaf.keys for leaf in found] == [()]
    chosen = [leaf for leaf in pictures if key in (None, leaf.path) or is_bare]
    if len(chosen) > 1 or key is not None and not chosen and not is_bare:
        raise Refusal(f"set `env.key` to the observation's frame, one of {[leaf.path for leaf in pictures]}")
    return chosen[0] if chosen else None


def choose_vectors(others: list[Leaf], wanted: list[str] | None, takes_grids: bool) -> list[Leaf]:
    usable = [leaf for leaf in others if leaf.example is not None]
    if wanted is None:
        largest_grid = MOST_NUMBERS if takes_grids else 0
        return [
            leaf for leaf in usable if not may_be_picture(leaf.example) or leaf.example.size <= largest_grid
        ]
    for name in wanted:
        if not any(is_under(name, leaf) for leaf in usable):
            raise Refusal(f"`env.vectors` has {name!r}, which is none of {[leaf.path for leaf in usable]}")
    return [leaf for leaf in usable if any(is_under(name, leaf) for name in wanted)]


def is_under(name: str, leaf: Leaf) -> bool:
    return f"{leaf.path}.".startswith(f"{name}.")
