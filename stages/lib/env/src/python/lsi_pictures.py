"""A picture in any ordinary form as RGB bytes."""

from __future__ import annotations

from typing import Any

import numpy as np
from lsi_adapter import Refusal

SMALLEST_SIDE = 5
# A grid whose codes all lie below this would be black as a picture.
DARKEST_PICTURE = 16
MOST_CHANNELS = 4


def may_be_picture(array: Any) -> bool:
    long_sides = sum(side >= SMALLEST_SIDE for side in array.shape)
    return bool(2 <= array.ndim <= 4 and long_sides >= 2)


class Picture:
    """How to read one place in the observations. The first of them, and `env.picture`, settle that."""

    def __init__(self, path: str, example: Any, space: Any, form: str | None) -> None:
        self.name = f"{path}: {example.dtype} {example.shape}"
        self.shape = example.shape
        self.form = form or self.guess_form(example)
        self.low, self.high = value_range(example, space)
        self.read(example)

    def guess_form(self, example: Any) -> str:
        """Refuses what could be read in two ways."""
        is_rgba = example.shape[2:] == (4,) and (example[..., 3] == example.max()).all()
        if example.ndim == 4 or example.shape[2:] in [(2,), (4,)] and not is_rgba:
            self.refuse("looks like a stack of frames", '"stack" takes the newest, and "pixels" reads RGBA')
        if example.ndim == 3 and example.shape[2] > MOST_CHANNELS:
            if example.shape[0] == 1:
                return "channels_first"
            self.refuse(
                "may be colour channels or a stack of frames",
                '"channels_first" reads colours, "stack" takes the newest frame, and "render" draws one',
            )
        is_whole = np.issubdtype(example.dtype, np.integer)
        if is_whole and 0 < example.max() < DARKEST_PICTURE:
            self.refuse(
                f"has no value above {example.max()}, so it looks like a grid of symbols",
                '"render" draws a picture and takes the grid as a vector, and "pixels" reads it as it is',
            )
        return "pixels"

    def refuse(self, cause: str, ways: str) -> None:
        raise Refusal(f"{self.name} {cause}\nhint: set `env.picture`: {ways}")

    def read(self, value: Any) -> Any:
        """[height, width, RGB]"""
        frame = np.asarray(value)
        if frame.ndim != len(self.shape):
            raise Refusal(f"{self.name} has become {frame.dtype} {frame.shape}")
        if self.form == "stack":
            is_last_axis = frame.ndim == 3 and frame.shape[2] < frame.shape[0]
            frame = frame[..., -1] if is_last_axis else frame[-1]
        if frame.ndim == 2:
            frame = frame[..., None]
        elif self.form == "channels_first" or self.form == "stack" and frame.shape[2] > MOST_CHANNELS:
            frame = np.moveaxis(frame, 0, -1)
        if frame.ndim != 3 or frame.shape[2] not in (1, 3, 4):
            self.refuse(f'is no picture of the form "{self.form}"', "`lsi config` lists the forms")
        frame = self.as_bytes(frame[..., :3])
        return frame if frame.shape[2] == 3 else frame.repeat(3, axis=2)

    def as_bytes(self, frame: Any) -> Any:
        if frame.dtype == np.uint8:
            return frame
        levels = np.rint((frame.astype(np.float32) - self.low) * (255 / (self.high - self.low)))
        if not (levels.min() >= 0 and levels.max() <= 255):
            raise Refusal(
                f"{self.name} was read as running from {self.low} to {self.high}, and now has values from "
                f"{frame.min()} to {frame.max()}\nhint: give its Box the true bounds"
            )
        return levels.astype(np.uint8)

    def describe(self) -> str:
        return f"{self.name}, as {self.form} from {self.low:g} to {self.high:g}"


def value_range(example: Any, space: Any) -> tuple[float, float]:
    """The declared bounds of floats, or else the narrowest usual range that holds the example."""
    if np.issubdtype(example.dtype, np.integer):
        return 0, 255
    is_declared = getattr(space, "dtype", None) == example.dtype and hasattr(space, "is_bounded")
    if is_declared and space.is_bounded() and space.low.min() < space.high.max():
        return float(space.low.min()), float(space.high.max())
    usual = [(0, 1), (-1, 1), (0, 255)]
    return next(
        ((low, high) for low, high in usual if low <= example.min() and example.max() <= high), (0, 255)
    )
