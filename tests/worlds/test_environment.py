import gymnasium
import polars as pl
import pytest
from gymnasium.utils.env_checker import check_env

from penchant.worlds.environment import REFUSAL_REWARD
from penchant.worlds.scheduling import TASKS, VARIANTS


def make(variant="masked"):
    return gymnasium.make("penchant.worlds.environment:Scheduling-v0", variant=variant)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("variant", VARIANTS)
def test_it_passes_gymnasiums_checker(variant):
    check_env(make(variant).unwrapped)


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_expert_finishes_in_twenty_allowed_steps(variant):
    env, done = make(variant), []
    observation, info = env.reset(seed=0)
    for _ in range(TASKS):
        assert info["action_mask"][info["expert_action"]] == 1
        assert info["action_mask"].tolist() == env.unwrapped.action_masks().tolist()
        options = pl.DataFrame(info["options"])
        assert observation[options["option"], 0] == pytest.approx(options["time_left"].to_numpy(), abs=1e-4)
        observation, reward, terminated, _, info = env.step(info["expert_action"])
        assert observation in env.observation_space
        assert reward <= 0
        done.append(terminated)
    assert done == [False] * (TASKS - 1) + [True]


def test_an_infeasible_action_changes_nothing_and_the_episode_is_capped():
    env = make()
    task = env.reset(seed=0)[1]["expert_action"]
    before, *_ = env.step(task)
    steps = [env.step(task) for _ in range(env.spec.max_episode_steps - 1)]
    assert all((observation == before).all() and reward == REFUSAL_REWARD for observation, reward, *_ in steps)
    assert steps[-1][3]
