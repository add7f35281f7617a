import gymnasium
import numpy as np
import pytest
from ls_imagine import Agent, Dataset, Error


def voxel():
    return gymnasium.make("ls_imagine:Voxel-v0", settings="smoke")


def play(agent, env, seed):
    """The observations, and the sum of the rewards."""
    observations, paid, is_over = [env.reset(seed=seed)[0]], 0.0, False
    while not is_over:
        action = agent.act(observations[-1], is_first=len(observations) == 1)
        assert env.action_space.contains(action)
        observation, reward, terminated, truncated, _ = env.step(action)
        observations.append(observation)
        paid, is_over = paid + reward, terminated or truncated
    return observations, paid


def episodes_of(run):
    return [row for row in Dataset(run.evaluation).table("episodes").to_pylist() if row["policy"] == "agent"]


def test_a_greedy_agent_sees_the_very_frames_of_its_evaluation(smoke, command):
    stages = command("lsi", "show", smoke.evaluation)
    played = next(id for name, id in stages["provenance"]["recipe"]["inputs"] if name == "evaluate.play")
    recorded = Dataset(played).frames()
    agent = Agent.load(smoke.agent, greedy=True)
    seen = set()
    for episode in episodes_of(smoke):
        frames, paid = play(agent, voxel(), episode["episode"])
        assert (len(frames) - 1, paid) == (episode["steps"], episode["reward"])
        seen.update(frame.tobytes() for frame in frames)
    shown = {frame.tobytes() for frame in recorded}
    assert len(shown) > smoke.summary["episodes"] and shown <= seen


def test_a_batch_acts_as_its_episodes_do_alone(smoke):
    agent = Agent.load(smoke.agent, greedy=True)
    alone = [play(agent, voxel(), seed)[0] for seed in [1, 2, 3]]
    envs = gymnasium.make_vec("ls_imagine:Voxel-v0", 3, settings="smoke")
    agent = Agent.load(smoke.agent, greedy=True, env=envs)
    observations, _ = envs.reset(seed=[1, 2, 3])
    for step in range(min(map(len, alone))):
        assert np.array_equal(observations, [frames[step] for frames in alone])
        observations, *_ = envs.step(agent.act(observations, is_first=[step == 0] * 3))


def test_sampling_follows_the_seed(smoke):
    frame, _ = voxel().reset(seed=0)

    def actions(seed):
        return Agent.load(smoke.agent, seed=seed).act([frame] * 32, is_first=[True] * 32).tolist()

    assert actions(1) == actions(1) != actions(2)


@pytest.mark.parametrize("name", ["Nested", "Renders", "EverySpace", "Dials"])
def test_an_outside_environment_is_read_and_driven_as_in_its_evaluation(run_odd, name):
    run = run_odd(name)
    env = gymnasium.make(f"odd_envs:{name}-v0", **({"render_mode": "rgb_array"} if name == "Renders" else {}))
    agent = Agent.load(run.agent, env=env, greedy=True)
    for episode in episodes_of(run):
        observations, paid = play(agent, env, episode["episode"])
        assert (len(observations) - 1, paid) == (episode["steps"], pytest.approx(episode["reward"], abs=1e-4))


def test_a_name_a_folder_and_a_file_give_the_same_agent(smoke, command, tmp_path):
    command("lsi", "name", smoke.agent, "lumberjack")
    command("lsi", "export", smoke.agent, "--out", tmp_path / "agent.tar")
    agents = [
        Agent.load("lumberjack"),
        Agent.load(smoke.evaluation),
        Agent.load(smoke.agent.path, store=tmp_path / "none"),
        Agent.load(tmp_path / "agent.tar", store=tmp_path / "none"),
    ]
    first, *others = [play(agent, voxel(), 7)[0] for agent in agents]
    assert all(np.array_equal(first, other) for other in others)
    assert not (tmp_path / "none").exists()


def test_the_map_is_the_one_that_training_stored(smoke):
    pairs, episodes = Dataset(smoke.stages["relabel"]), Dataset(smoke.stages["collect"])
    found = Agent.load(smoke.agent).affordance(episodes.frames(5))
    assert found.dtype == np.float32 and found.mean() * 255 == pytest.approx(pairs.maps(5).mean(), abs=1.5)


def test_imagining_changes_no_action(smoke):
    frames, _ = play(Agent.load(smoke.agent), voxel(), 0)
    quiet, dreaming = Agent.load(smoke.agent), Agent.load(smoke.agent)
    for frame in frames[:10]:
        assert quiet.act(frame) == dreaming.act(frame)
        imagined = dreaming.imagine(steps=4)
        assert imagined.maps.shape == (4, 16, 16) and (imagined.intervals[~imagined.is_jump] == 1).all()


def test_bad_input_is_named(smoke, run_odd, tmp_path):
    agent = Agent.load(smoke.agent)
    frame, _ = voxel().reset(seed=0)
    nested = run_odd("Nested").agent
    (tmp_path / "junk.tar").write_text("junk")
    for call, cause in [
        (lambda: agent.imagine(), "act on an observation first"),
        (lambda: agent.imagine(steps=0), "`steps` must be 1 to 1000"),
        (lambda: agent.act(np.zeros(4)), "holds no picture"),
        (lambda: agent.act([frame] * 2, is_first=[True] * 3), "there are 2 observations"),
        (lambda: agent.act(np.stack([frame] * 2), is_first=True), "an entry of `is_first` for each"),
        (lambda: Agent.load(smoke.stages["fuse"]), "is an artifact of `fuse`"),
        (lambda: Agent.load("missing.tar"), "there is no file or folder missing.tar"),
        (lambda: Agent.load(tmp_path / "junk.tar"), "not a file that `lsi export` wrote"),
        (lambda: Agent.load(smoke.agent, device="gpu"), "`device`: expected auto"),
        (lambda: Agent.load(smoke.agent, env=gymnasium.make("odd_envs:Walk-v0")), "has the actions 12"),
        (lambda: Agent.load(nested).act(frame), "numbers beside the picture"),
        (lambda: Agent.load(nested).affordance(frame), "has no U-Net"),
    ]:
        with pytest.raises(Error, match=cause):
            call()
    assert agent.act(frame) in range(12)
