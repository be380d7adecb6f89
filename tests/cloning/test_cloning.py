import json
from functools import cache

import gymnasium
import numpy as np
import polars as pl
import pytest
from gymnasium import spaces

import penchant
from penchant import InputError
from penchant.cli import main
from penchant.cloning.demonstrations import Demonstrations
from penchant.cloning.recipes import paper_examples
from penchant.worlds import experts, tasks

pytestmark = pytest.mark.xdist_group("numba")


@cache
def cloned(env, episodes, recipe="default", seed=0):
    return penchant.clone(penchant.simulate(env, episodes=episodes, seed=seed), env, recipe=recipe)


def exact(policy, env):
    return penchant.play(policy, env, episodes=1).exact_return


@pytest.mark.parametrize("recipe", ["default", "resampled", "paper", "paper-observations", "baseline"])
def test_one_demonstration_is_enough_for_the_cliff(recipe):
    assert exact(cloned("CliffWalking-v1", 1, recipe), "CliffWalking-v1") == -13


def test_planning_delivers_from_starts_that_were_never_shown():
    assert exact(cloned("Taxi-v4", 20), "Taxi-v4") > -20 > exact(cloned("Taxi-v4", 20, "balanced"), "Taxi-v4")


def test_planning_steers_back_on_a_slippery_lake():
    env = "FrozenLake8x8-v1"
    gains = [exact(cloned(env, 1, seed=seed), env) - exact(cloned(env, 1, "balanced", seed), env) for seed in range(5)]
    assert np.mean(gains) > 0.03


def test_a_pole_is_balanced_after_one_demonstration():
    assert penchant.play(cloned("CartPole-v1", 1), "CartPole-v1", episodes=5).mean_return.value > 475


class Rooms(gymnasium.Env):
    """Fetch the key, then go through the gap in the wall to the door. Actions count from 1."""

    observation_space = spaces.Dict({"at": spaces.MultiDiscrete([5, 7], start=[10, -3]), "key": spaces.Discrete(2)})
    action_space = spaces.Discrete(4, start=1)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.at, self.key = np.array([self.np_random.integers(5), self.np_random.integers(3)]), 0
        return self.seen(), {}

    def step(self, action):
        to = np.clip(self.at + [(-1, 0), (1, 0), (0, -1), (0, 1)][action - 1], 0, (4, 6))
        self.at = self.at if to[1] == 3 and to[0] != 2 else to
        self.key |= int(tuple(self.at) == (0, 0))
        return self.seen(), -1.0, bool(self.key and tuple(self.at) == (4, 6)), False, {}

    def seen(self):
        return {"at": self.at + np.array([10, -3]), "key": self.key}

    @staticmethod
    def expert(seen):
        row, column = seen["at"] - (10, -3)
        if not seen["key"]:
            return 1 if row else 3
        return 2 if row < 2 or column == 6 else 4


def test_a_task_with_dict_observations_and_spaces_that_do_not_start_at_zero():
    policy = penchant.clone(experts.record(Rooms(), Rooms.expert, 1, 3, seed=0), Rooms())
    assert penchant.play(policy, Rooms(), episodes=50).mean_length < 15
    batch = {"at": np.array([[10, -3], [12, 0], [13, 3]]), "key": np.ones(3, int)}
    assert policy.predict(batch, deterministic=True)[0].tolist() == [2, 4, 2]
    assert policy.predict({"at_0": 12, "at_1": 0, "key": 1}, deterministic=True)[0] == 4
    assert policy.predict(batch, action_masks=[1, 0, 0, 0])[0].tolist() == [1, 1, 1]


def test_tuple_observations_one_at_a_time_and_in_a_batch():
    policy = cloned("Blackjack-v1", 300)
    assert [policy.predict(hand, deterministic=True)[0] for hand in ((20, 5, 0), (8, 10, 0))] == [0, 1]
    assert policy.predict((np.array([20, 8]), np.array([5, 10]), np.zeros(2)), deterministic=True)[0].tolist() == [0, 1]


def test_the_stable_baselines_convention(tmp_path):
    policy = cloned("Taxi-v4", 20)
    action, state = policy.predict(328, deterministic=True)
    assert (action.shape, action.dtype.kind, state) == ((), "i", None)
    actions, _ = policy.predict(np.arange(500), state=None, episode_start=np.ones(500, bool), deterministic=True)
    assert actions.tolist() == [policy.predict(each, deterministic=True)[0] for each in range(500)]
    assert policy.predict(np.array([328]))[0].shape == (1,)
    assert policy.predict({"row": 3, "column": 1, "passenger": 2, "destination": 0}, deterministic=True)[0] == action
    masks = np.arange(6) != actions[:, None]
    assert (policy.predict(np.arange(500), action_masks=masks)[0] != actions).all()
    policy.save(tmp_path / "policy")
    assert (
        penchant.load(tmp_path / "policy").probabilities(np.arange(500)) == policy.probabilities(np.arange(500))
    ).all()


@cache
def drivers():
    """Both stop at red. On amber ana stops and ben goes. On green each goes three times in four."""
    rng = np.random.default_rng(0)
    person, light = rng.choice(["ana", "ben"], 2000), rng.choice(["red", "amber", "green"], 2000)
    goes = np.where(light == "green", rng.random(2000) < 0.75, (light == "amber") & (person == "ben"))
    columns = {"person": person, "light": light, "speed": rng.normal(size=2000)}
    return penchant.clone(pl.DataFrame(columns | {"action": np.where(goes, "go", "stop")}))


def test_a_policy_from_a_table_takes_its_columns_and_acts_as_one_of_its_people():
    amber = {"light": "amber", "Speed ": None, "other": 1}
    assert [drivers().as_person(name).predict(amber, deterministic=True)[0] for name in ("ana", "ben")] == [
        "stop",
        "go",
    ]
    assert drivers().probabilities({"light": "amber", "speed": 0.0}) == pytest.approx([0.5, 0.5], abs=0.12)
    drawn, _ = drivers().predict({"light": ["green"] * 2000, "speed": np.linspace(-1, 1, 2000)})
    assert (drawn == "go").mean() == pytest.approx(0.75, abs=0.06)
    assert drivers().predict(("red", 0.2), deterministic=True)[0] == "stop"


def test_an_action_that_is_seldom_allowed_is_still_preferred():
    rng = np.random.default_rng(0)
    special = rng.random(400) < 0.1
    log = pl.DataFrame(
        {"x": rng.normal(size=400), "action": special * 2, "available": np.where(special, "0,1,2", "0,1")}
    )
    policy = penchant.clone(log)
    assert [policy.predict([0.0], deterministic=True, action_masks=mask)[0] for mask in (None, [1, 1, 0])] == [2, 0]


def test_a_log_of_undecoded_observations_and_a_policy_cloned_with_no_environment_both_play():
    log = penchant.simulate("CliffWalking-v1")
    numbered = log.select("action", "reward", cell=pl.col("row") * 12 + pl.col("column"))
    assert penchant.clone(numbered, "CliffWalking-v1").columns == ["row", "column"]
    for table in (numbered, log.select("column", "action", "row")):
        assert exact(penchant.clone(table), "CliffWalking-v1") == -13


def test_the_papers_samples_are_balanced():
    shown = Demonstrations.of(penchant.read(penchant.simulate("FrozenLake-v1", episodes=5)), None)
    demonstrated = set(zip(map(tuple, shown.inputs.encoded(shown.rows)[1]), shown.action, strict=True))
    by_action, by_observation = (
        paper_examples(shown, np.random.default_rng(0), by) for by in ("actions", "observations")
    )
    assert len(set(np.unique(by_action.action, return_counts=True)[1])) == 1
    counts = np.unique(by_observation.codes, axis=0, return_counts=True)[1]
    assert counts.min() > 0.75 * counts.max()
    for examples in (by_action, by_observation):
        assert set(zip(map(tuple, examples.codes), examples.action, strict=True)) == demonstrated


@pytest.mark.parametrize(("env", "best"), [("FrozenLake-v1", 0.740), ("FrozenLake8x8-v1", 0.863), ("Taxi-v4", 7.93)])
def test_experts_earn_their_exact_returns_with_failures_included(env, best):
    tabular = tasks.Tabular.of(tasks.make(env))
    assert tabular.expected_return(tabular.best_actions()) == pytest.approx(best, abs=1e-3)
    returns = penchant.simulate(env, episodes=200).group_by("episode").agg(pl.sum("reward"))["reward"]
    assert returns.mean() == pytest.approx(best, abs=3 * returns.std() / 200**0.5)


def test_taxi_is_decoded_as_gymnasium_decodes_it():
    env = tasks.make("Taxi-v4")
    assert cloned("Taxi-v4", 20).binding.rows(np.arange(500))[0].tolist() == [
        [*env.unwrapped.decode(s)] for s in range(500)
    ]


def test_an_episode_is_capped_even_if_its_environment_is_not():
    policy = penchant.clone(pl.DataFrame({"row": [3], "column": [0], "action": [3]}))
    assert penchant.play(policy, "CliffWalking-v1", episodes=2).mean_return.value == -200


def test_the_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    task = ["FrozenLake-v1", "--env-kwargs", '{"is_slippery": false, "desc": ["SFF", "HHF", "GFF"]}']
    for command in (
        ["simulate", *task, "-o", "log.csv"],
        ["clone", "log.csv", "-o", "policy"],
        ["play", "policy", "--env", *task, "--json"],
    ):
        capsys.readouterr()
        with pytest.raises(SystemExit, match="0"):
            main(command)
    played = json.loads(capsys.readouterr().out)
    assert [played[key] for key in ("mean_return", "low", "high", "mean_length")] == [1, 1, 1, 6]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: penchant.clone(penchant.simulate(people=1)), "a row for each step"),
        (lambda: penchant.clone(penchant.simulate("Taxi-v4"), "Blackjack-v1"), "do not match"),
        (lambda: penchant.clone(penchant.simulate("FrozenLake8x8-v1"), "FrozenLake-v1"), "cannot take"),
        (lambda: penchant.simulate("MountainCar-v0"), "no expert"),
        (lambda: penchant.simulate("Taxi-v3"), "Taxi-v4"),
        (lambda: penchant.play(cloned("Taxi-v4", 20), "CartPole-v1"), "no action"),
        (lambda: cloned("Taxi-v4", 20).predict(500), "from 0 to 499"),
        (lambda: cloned("Taxi-v4", 20).predict(5, action_masks=[0] * 6), "allows no action"),
        (lambda: cloned("CartPole-v1", 1).predict(np.zeros(3)), "shape"),
        (lambda: drivers().predict({"light": "red"}), "'speed' is missing"),
        (lambda: drivers().predict({"light": "red", "speed": "fast"}), "must be a number"),
        (lambda: drivers().as_person("cat"), "knows no person"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
