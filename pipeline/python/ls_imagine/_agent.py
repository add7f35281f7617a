"""Trained agents."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import Place, reference_of
from ._native import Error
from ._spaces import Translator, refusals_as_errors


@dataclass(frozen=True)
class Imagined:
    """What the world model expects if the actor goes on. Each array has a row for each imagined step."""

    frames: NDArray[np.uint8]
    """[step, side, side, RGB]"""
    maps: NDArray[np.float32]
    """[step, side, side], from 0 to 1."""
    is_jump: NDArray[np.bool_]
    """Whether a jump led to the frame."""
    intervals: NDArray[np.float32]
    """How many real steps it would take to get there from the frame before."""


class Agent:
    """A trained agent. It remembers one episode for each place in a batch."""

    def __init__(self, player: _native.Player, env: Any) -> None:
        """Use `Agent.load`."""
        self._player = player
        self._config = json.loads(player.config)
        self.id = player.id
        self.settings: dict[str, Any] = json.loads(player.settings)
        """The manifest that it was trained with, by keys such as `env.repeat`."""
        with refusals_as_errors():
            self._translator = Translator(env, self._config["actions"], self.settings)

    @classmethod
    def load(
        cls,
        agent: Place,
        *,
        env: Any = None,
        greedy: bool = False,
        seed: int = 0,
        store: Place | None = None,
        device: str = "auto",
        precision: str = "auto",
    ) -> Agent:
        """Loads an agent by its id or name, its folder, or a file from `lsi export`.

        With `env`, a Gymnasium environment or a vector of them, actions are elements of its space. Without
        it, they are integers, or rows as in `actions.zarr`. A `greedy` agent takes the most likely action,
        and any other samples, from `seed`. The rest are `lsi`'s options.
        """
        return cls(_native.Player(reference_of(agent), store, device, precision, greedy, seed), env)

    def act(self, observation: Any, is_first: ArrayLike = False, reward: ArrayLike | None = None) -> Any:
        """The action for an observation. `is_first` says that it follows a reset.

        If `is_first` has an entry for each of several environments, `observation` and the result have too.
        Only an agent with `train-agent.model.reward_layers` needs the last `reward`.
        """
        flags = np.asarray(is_first, bool)
        is_batch = flags.ndim > 0 or self._translator.is_vector
        if not is_batch and getattr(observation, "ndim", 0) == 4 and self.settings["env.picture"] != "stack":
            raise Error(
                "the observation looks like a batch\nhint: give an entry of `is_first` for each frame"
            )
        observations = self._translator.split(observation) if is_batch else [observation]
        count = len(observations)
        firsts = one_for_each("is_first", flags, count)
        rewards = [None] * count if reward is None else one_for_each("reward", np.asarray(reward), count)
        inputs = [
            (as_picture(frame), vector, paid, first)
            for (frame, vector), paid, first in zip(self._read(observations), rewards, firsts)
        ]
        actions = [self._translator.build(action) for action in self._player.act(inputs)]
        return self._translator.join(actions) if is_batch else actions[0]

    def affordance(self, observation: Any) -> NDArray[np.float32]:
        """The U-Net's map of one observation: [height, width], from 0 to 1."""
        [(frame, _)] = self._read([observation])
        values = bytearray(self._player.map(as_picture(frame)))
        return np.frombuffer(values, np.float32).reshape(frame.shape[:2])

    def imagine(self, steps: int = 15, index: int = 0) -> Imagined:
        """Imagines on from the last observation, of the environment at `index` if that was a batch.

        It changes nothing that `act` remembers. It samples by libtorch's generator: see `torch.manual_seed`.
        """
        frames, maps, intervals = zip(*self._player.imagine(index, steps))
        shape = (steps, self._config["side"], self._config["side"])
        return Imagined(
            frames=np.frombuffer(bytearray().join(frames), np.uint8).reshape(*shape, 3),
            maps=np.asarray(maps, np.float32).reshape(shape),
            is_jump=np.asarray([interval is not None for interval in intervals]),
            intervals=np.asarray([interval or 1 for interval in intervals], np.float32),
        )

    def __repr__(self) -> str:
        return f"<ls_imagine.Agent {self.id[:12]} for {self.settings['task']}>"

    def _read(self, observations: list[Any]) -> list[tuple[Any, list[float]]]:
        with refusals_as_errors():
            return self._translator.read(observations)


def one_for_each(name: str, values: NDArray[Any], count: int) -> list[Any]:
    if values.shape not in [(), (count,)]:
        raise Error(f"`{name}` has the shape {values.shape}, and there are {count} observations")
    return [values.item()] * count if values.ndim == 0 else list(values.tolist())


def as_picture(frame: NDArray[np.uint8]) -> tuple[int, int, bytes]:
    return frame.shape[0], frame.shape[1], frame.tobytes()
