import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from ls_imagine import Dataset, Error


@pytest.mark.filterwarnings("error")
def test_the_world_passes_gymnasiums_check():
    env = gymnasium.make("ls_imagine:Voxel-v0", task="harvest_sand", render_mode="rgb_array")
    check_env(env.unwrapped)
    assert env.action_space.n == 12


def test_the_world_repeats_a_collected_episode(smoke):
    collected = Dataset(smoke.stages["collect"])
    steps = collected.table("steps").to_pylist()
    seed = steps[0]["episode"]
    steps = [step for step in steps if step["episode"] == seed]
    env = gymnasium.make("ls_imagine:Voxel-v0", settings=["smoke"])
    frames = [env.reset(seed=seed)[0]]
    for step in steps[1:]:
        frame, reward, terminated, truncated, info = env.step(step["action"])
        assert (reward, terminated, info["tick"]) == (step["reward"], step["is_terminal"], step["tick"])
        assert (terminated or truncated) == step["is_last"]
        frames.append(frame)
    assert np.array_equal(frames, collected.frames(episode=seed))
    with pytest.raises(Error, match="the episode is over"):
        env.step(0)


def test_the_world_runs_in_forked_processes():
    def frames(mode):
        envs = gymnasium.make_vec("ls_imagine:Voxel-v0", 2, vectorization_mode=mode)
        envs.reset(seed=3)
        observations = envs.step(np.array([1, 2]))[0]
        envs.close()
        return observations

    assert np.array_equal(frames("sync"), frames("async"))


def test_the_world_names_bad_input():
    with pytest.raises(Error, match="harvest_sand"):
        gymnasium.make("ls_imagine:Voxel-v0", task="harvest_snad")
    env = gymnasium.make("ls_imagine:Voxel-v0").unwrapped
    env.reset()
    with pytest.raises(Error, match="an action must be 0 to 11, not 12"):
        env.step(12)


def test_rows_count_over_all_of_an_agents_rounds(smoke):
    dataset = Dataset(smoke.agent)
    steps, pairs = dataset.table("steps"), dataset.table("jump_pairs")
    first_round = Dataset(smoke.stages["relabel"]).frames()
    assert pairs["row"].to_numpy().max() > len(first_round)
    assert steps.take(pairs["row"]).select(["episode", "step"]) == pairs.select(["episode", "step"])

    frames = dataset.frames()
    assert len(frames) == len(steps) and np.array_equal(frames[: len(first_round)], first_round)
    across = slice(len(first_round) - 3, len(first_round) + 3)
    for rows in [0, -1, across, slice(None, None, -7), [9, 2, 2, 3], [], steps["is_first"].to_numpy()]:
        assert np.array_equal(dataset.frames(rows), frames[rows])
    last = pairs["episode"][-1].as_py()
    assert np.array_equal(dataset.frames(episode=last), frames[steps["episode"].to_numpy() == last])
    assert len(dataset.array("zoomed_maps", episode=last)) == (pairs["episode"].to_numpy() == last).sum()


def test_labels_come_with_their_frames(smoke):
    labelled, collected = Dataset(smoke.stages["fuse"]), Dataset(smoke.stages["collect"])
    sample = labelled.table("samples").to_pylist()[7]
    assert np.array_equal(labelled.frames(7), collected.frames(sample["step"], episode=sample["episode"]))
    labels = labelled.labels()
    assert labels.shape == (60, 64, 64) and 0 <= labels.min() < labels.max() <= 1


def test_a_dataset_names_what_it_lacks(smoke):
    dataset = Dataset(smoke.agent)
    with pytest.raises(Error, match="has no table `pairs`.*jump_pairs"):
        dataset.table("pairs")
    with pytest.raises(Error, match="fuse"):
        dataset.labels()
    with pytest.raises(Error, match="has no episode 1"):
        dataset.frames(episode=1)
    with pytest.raises(IndexError):
        dataset.frames(10**6)
