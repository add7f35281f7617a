"""Tiny Gymnasium environments, each odd in one way. Their ids are `odd_envs:NAME-v0`."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Walk(gymnasium.Env):
    """Action 1 goes right and 0 left. The fourth cell pays 1 and ends the episode."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Box(0, 255, (16, 16, 3), np.uint8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.given_seed, self.cell, self.steps, self.action = seed, 0, 0, None
        self.shade = self.np_random.integers(200)
        return self.observe(), {}

    def step(self, action):
        self.steps, self.action = self.steps + 1, action
        self.cell = max(0, self.cell + (1 if action == 1 else -1))
        return self.observe(), *self.outcome()

    def outcome(self):
        return float(self.cell == 3), self.cell == 3, False, {}

    def frame(self):
        frame = np.full((16, 16, 3), self.shade, np.uint8)
        frame[:, 4 * self.cell : 4 * self.cell + 4, 0] = 255
        return frame

    def observe(self):
        return self.frame()


class Stack3(Walk):
    def observe(self):
        return np.stack([np.full((84, 84), 80 * age, np.uint8) for age in range(3)])


class Stack4(Walk):
    def observe(self):
        return np.zeros((4, 84, 84), np.uint8)


class ChannelsFirst(Walk):
    def observe(self):
        return self.frame().transpose(2, 0, 1)


class ColourStack(Walk):
    def observe(self):
        return np.stack([np.zeros((16, 16, 3), np.uint8), self.frame()])


class SignedFloats(Walk):
    observation_space = spaces.Box(-1, 1, (16, 16, 3), np.float32)

    def observe(self):
        return self.frame().astype(np.float32) / 127.5 - 1


class Renders(Walk):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 1}

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def observe(self):
        return np.array([self.cell], np.float32)

    def render(self):
        assert self.render_mode == "rgb_array"
        return self.frame()


class Blind(Walk):
    def observe(self):
        return np.zeros(3)


class Nested(Walk):
    observation_space = spaces.Dict({"state": spaces.Dict({"cell": spaces.Discrete(4)})})

    def observe(self):
        cameras = {"front": self.frame(), "rear": 255 - self.frame()}
        return {"cameras": cameras, "state": {"cell": self.cell, "clock": [self.steps, 0.5]}}

    def outcome(self):
        info = {"at": {"cell": self.cell, "goal": self.cell == 3}, "name": "walk"}
        return float(self.cell == 3), self.cell == 3, False, info


class Symbolic(Walk):
    def observe(self):
        return self.np_random.integers(9, size=(7, 7, 3), dtype=np.uint8)


class Rgba(Walk):
    def observe(self):
        return np.dstack([self.frame(), np.full((16, 16), 255, np.uint8)])


class Floats(Walk):
    def observe(self):
        return self.frame().astype(np.float32) / 255


class InTuple(Walk):
    def observe(self):
        return self.frame(), np.zeros(2)


class WithRagged(Walk):
    def observe(self):
        return {"image": self.frame(), "mission": "go right", "seen": [[1], [2, 3]]}


class GreyInDict(Walk):
    def observe(self):
        return {"image": self.frame()[..., 0], "health": np.zeros(1)}


class Costs(Walk):  # -1 a step until the goal, as in MountainCar
    def outcome(self):
        return -1.0, self.cell == 3, False, {}


class DiesPaid(Walk):  # +1 a step, even the fatal one, as in CartPole
    def outcome(self):
        return 1.0, self.cell == 3, False, {}


class Million(Walk):
    def outcome(self):
        return 1e6 * (self.cell == 3), self.cell == 3, False, {}


class SometimesNan(Walk):
    def outcome(self):
        return (float("nan"), False, False, {}) if self.shade < 30 else super().outcome()


class OneBuffer(Walk):  # must give the bytes that Walk gives
    buffer = np.zeros((16, 16, 3), np.uint8)

    def observe(self):
        self.buffer[:] = self.frame()
        return self.buffer


class Int32Seed(Walk):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=int(np.int32(seed)))


class Echo(Walk):  # red is 1 + the last action, or 0 after a reset, and green is the step
    action_space = spaces.Discrete(5)

    def observe(self):
        return np.full((16, 16, 3), (0 if self.action is None else 1 + self.action, self.steps, 0), np.uint8)

    def outcome(self):
        return float(self.action), self.steps == 6, False, {}


class CrashesWhenLost(Walk):  # crashes only in some evaluation episodes that would have failed
    def outcome(self):
        is_hard = self.given_seed & 3 == 3 and self.given_seed >> 2 & 1
        if is_hard and self.steps == 4:
            raise RuntimeError("fell out of the world")
        return (0.0, False, False, {}) if is_hard else (1.0, True, False, {})


class Lost(Walk):  # the same worlds without the crash: half of them are won
    def outcome(self):
        is_hard = self.given_seed & 3 == 3 and self.given_seed >> 2 & 1
        return (0.0, False, False, {}) if is_hard else (1.0, True, False, {})


class SaysOnlySuccess(Walk):
    def outcome(self):
        return 0.0, False, False, {"success": True} if self.cell == 3 else {}


class TimesOut(Walk):  # sets both flags at its own limit, as ViZDoom does
    def outcome(self):
        return 1.0, self.steps == 5, self.steps == 5, {}


class Long(Walk):  # has no registered limit
    def outcome(self):
        return 0.0, self.steps == 1500, False, {}


class LaterMillion(Walk):  # pays it only in the worlds of training
    def outcome(self):
        return 1e6 * (self.given_seed & 3 == 2), self.steps == 3, False, {}


class Achieves(Walk):  # always one achievement, and never the other
    def outcome(self):
        return 0.0, self.steps == 3, False, {"achievements": {"always": 2, "never": 0}}


class EverySpace(Walk):
    action_space = spaces.Dict(
        {
            "gear": spaces.Discrete(3, start=-1),
            "keys": spaces.MultiBinary([2, 2]),
            "menu": spaces.MultiDiscrete([2, 5], start=[1, 10]),
            "notch": spaces.Box(-1, 1, (1,), np.int8),
            "stick": spaces.Tuple(
                (spaces.Box(np.float32([0, -4]), np.float32([10, 4])), spaces.Box(0, np.inf, ()))
            ),
        }
    )

    def step(self, action):
        assert self.action_space.contains(action), action
        self.steps += 1
        info = {"gear": action["gear"], "menu": action["menu"][1], "stick": action["stick"][0][0]}
        return self.observe(), 0.0, False, False, info


class TextActions(Walk):
    action_space = spaces.Text(5)


class Dials(gymnasium.Env):
    """Three tries at copying a side to a stick and a key. Only the vector shows the side."""

    action_space = spaces.Dict({"key": spaces.MultiBinary(2), "stick": spaces.Box(-2, 2, (1,))})
    observation_space = spaces.Dict({"image": Walk.observation_space, "side": spaces.Discrete(2)})

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.observe(), {}

    def step(self, action):
        self.steps += 1
        reward = float(action["key"][0] == self.side) + float((action["stick"][0] > 0) == self.side)
        return self.observe(), reward, self.steps == 3, False, {}

    def observe(self):
        self.side = int(self.np_random.integers(2))
        return {"image": np.full((16, 16, 3), 128, np.uint8), "side": self.side}


for name, env in list(globals().items()):
    if isinstance(env, type) and issubclass(env, gymnasium.Env):
        limit = None if env is Long else 20
        gymnasium.register(f"{name}-v0", env, max_episode_steps=limit, disable_env_checker=True)
