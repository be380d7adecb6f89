"""Policies with other kinds of action, their export to ONNX, and recording."""

import subprocess
import sys
from functools import cache

import gymnasium
import numpy as np
import onnxruntime
import polars as pl
import pytest
from gymnasium import spaces
from polars.testing import assert_frame_equal

import penchant
from penchant.worlds import experts, tasks

pytestmark = pytest.mark.xdist_group("numba")


class Mirror(gymnasium.Env):
    """The right action repeats the observation, backwards."""

    observation_space = spaces.Tuple([spaces.Discrete(4, start=-1), spaces.Discrete(3)])
    action_space = spaces.MultiDiscrete([3, 4], start=[0, -1])

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = (int(self.np_random.integers(-1, 3)), int(self.np_random.integers(3)))
        return self.seen, {}

    def step(self, action):
        return self.seen, float(tuple(action[::-1]) == self.seen), True, False, {}


@cache
def pendulum():
    return penchant.clone(penchant.simulate("Pendulum-v1", episodes=30), "Pendulum-v1")


@cache
def mirror():
    return penchant.clone(experts.record(Mirror(), lambda seen: seen[::-1], 1, 100, 0), Mirror())


@cache
def swerving():
    """Half of the people go left of the obstacle and half right. Nobody goes straight."""
    rng = np.random.default_rng(0)
    person, light, x = rng.choice(["l", "r"], 600), rng.choice(["on", "off", None], 600), rng.normal(size=600)
    action = np.column_stack([np.where(person == "l", -1, 1) + 0.05 * rng.normal(size=600), x + 1e3])
    return penchant.clone(pl.DataFrame({"person": person, "light": light.tolist(), "x": 1e9 + x, "action": action}))


def test_a_pendulum_is_swung_up_within_its_bounds():
    assert penchant.play(pendulum(), "Pendulum-v1", episodes=10).mean_return.value > -300
    actions, _ = pendulum().predict(np.random.default_rng(0).normal(size=(50, 3)) * 9)
    assert all(map(tasks.make("Pendulum-v1").action_space.contains, actions))


def test_compound_actions():
    assert penchant.play(mirror(), Mirror(), episodes=50).mean_return.value == 1
    assert mirror().predict((2, 1), deterministic=True, action_masks=[1, 0, 0, 1, 1, 1, 1])[0].tolist() == [0, 2]


def test_a_policy_takes_one_of_two_ways_and_not_their_mean():
    seen = {"light": "on", "x": 1e9 + 0.5}
    assert abs(swerving().predict(seen, deterministic=True)[0][0]) == pytest.approx(1, abs=0.1)
    assert swerving().as_person("l").predict(seen, deterministic=True)[0] == pytest.approx([-1, 1000.5], abs=0.1)


def lights():
    return penchant.clone(
        pl.DataFrame({"light": ["red", "green"] * 9, "x": np.arange(18) / 7, "action": ["stop", "go"] * 9})
    )


COLUMNS = {
    "light": np.array(["on", "off", "", "red", "green"] * 8),
    "x": np.append(1e9 + np.linspace(-2, 2, 39), np.nan),
}


@pytest.mark.parametrize(
    ("make", "observations"),
    [
        (lambda: penchant.clone(penchant.simulate("Taxi-v4", episodes=5), "Taxi-v4"), np.arange(500)),
        (pendulum, np.random.default_rng(0).normal(size=(200, 3)).astype(np.float32)),
        (mirror, (np.arange(12) % 4 - 1, np.arange(12) // 4)),
        (lambda: swerving().as_person("r"), COLUMNS),
        (lights, COLUMNS | {"x": np.linspace(0, 3, 40)}),
    ],
)
def test_onnxruntime_answers_as_predict_does(make, observations, tmp_path):
    policy = make()
    policy.export(tmp_path / "policy.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    given = (
        observations.values()
        if isinstance(observations, dict)
        else observations
        if isinstance(observations, tuple)
        else [observations]
    )
    action, *chances = session.run(
        None, {each.name: own for each, own in zip(session.get_inputs(), given, strict=True)}
    )
    expected = policy.predict(observations, deterministic=True)[0]
    assert action.shape == expected.shape
    assert (
        np.allclose(action, expected, atol=1e-3) if action.dtype.kind == "f" else action.tolist() == expected.tolist()
    )
    assert all(np.allclose(own, policy.probabilities(observations), atol=1e-4) for own in chances)


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl", "log.parquet"])
@pytest.mark.parametrize("task", ["Taxi-v4", "Pendulum-v1"])
def test_a_recording_is_the_log_that_simulate_writes_and_a_later_one_adds_to_it(name, task, tmp_path):
    actor = experts.expert_for(tasks.make(task))
    for seed in experts.episode_seeds(0, 2):
        list(experts.episode(penchant.Recorder(tasks.make(task), tmp_path / name), actor, seed))
    assert_frame_equal(
        penchant.convert(tmp_path / name), penchant.convert(penchant.simulate(task, episodes=2)), check_dtypes=False
    )


def test_finished_episodes_outlive_the_process(tmp_path):
    script = """
import gymnasium, os, sys, penchant
env = penchant.Recorder(gymnasium.make("CliffWalking-v1", max_episode_steps=3), sys.argv[1], person="ana")
for steps in (3, 3, 2):
    env.reset()
    [env.step(0) for _ in range(steps)]
os._exit(1)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "log.csv"], check=False)
    assert penchant.read(tmp_path / "log.csv").keys.rows() == [
        ("ana", episode, step) for episode in (0, 1) for step in range(3)
    ]
