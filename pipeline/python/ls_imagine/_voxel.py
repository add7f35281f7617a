"""The built-in world as a Gymnasium environment."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import Place

Frame = NDArray[np.uint8]
SEEDS = 2**32


class VoxelEnv(gymnasium.Env[Frame, Any]):
    """The built-in world, with the steps that our agents take: a move is held for `env.repeat` ticks.

    `settings` are manifests and `KEY=VALUE` overrides. Success pays 1 and ends the episode.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}

    def __init__(
        self, task: str | None = None, settings: Sequence[Place] | str = (), render_mode: str | None = None
    ) -> None:
        words = [settings] if isinstance(settings, str) else [os.fspath(word) for word in settings]
        if task is not None:
            words.append(f"task={json.dumps(task)}")
        self._world = _native.World(words)
        self._shape = (*self._world.size, 3)
        self._frame: Frame | None = None
        self.observation_space = gymnasium.spaces.Box(0, 255, self._shape, np.uint8)
        self.action_space = gymnasium.spaces.Discrete(self._world.actions)
        self.render_mode = render_mode

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Frame, dict[str, Any]]:
        """A `seed` is the `episode` of a table. Without one, the world is none that an evaluation uses."""
        super().reset(seed=seed)
        world = (
            _native.training_world(self.np_random.integers(SEEDS).item()) if seed is None else seed % SEEDS
        )
        return self._see(self._world.reset(world)), {"episode": world}

    def step(self, action: int) -> tuple[Frame, float, bool, bool, dict[str, Any]]:
        pixels, reward, is_terminal, is_last, is_success, tick = self._world.step(action)
        info = {"is_success": is_success, "tick": tick}
        return self._see(pixels), reward, is_terminal, is_last and not is_terminal, info

    def render(self) -> Any:
        return None if self._frame is None or self.render_mode is None else self._frame.copy()

    def _see(self, pixels: bytearray) -> Frame:
        self._frame = np.ndarray(self._shape, np.uint8, pixels)
        return self._frame
