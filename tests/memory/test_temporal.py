import numpy as np
import polars as pl
import pytest

import penchant
from penchant import InputError, TemporalMemory
from penchant.worlds import corridor

pytestmark = pytest.mark.xdist_group("numba")


@pytest.fixture(scope="module")
def memory():
    memory = TemporalMemory(4, ["place"])
    memory.insert(corridor.walks(100, seed=0))
    return memory


def test_transitions_observations_and_the_policy_are_learned(memory):
    network = memory.models.network(memory.models.root)
    state = {values["place"]: pointer for pointer, values in memory.states.episodes().items()}
    after = network.infer({"S0": state[3], "A0": "right"})["S1"]
    assert after[state[4]] / (1 - after[None]) == pytest.approx(1 - corridor.SLIP, abs=0.05)
    seen = network.infer({"S0": state[0]})["O0"]
    doors = sum(seen[pointer] for pointer, values in memory.observations.episodes().items() if values["door"])
    assert doors == pytest.approx(1 - corridor.MISREAD, abs=0.04)
    assert memory.recall({"door": 1, "lamp": 0}).action["right"] == pytest.approx(corridor.RIGHTWARDS, abs=0.04)


def test_temporal_models_hold_pointers_and_no_content(memory):
    variables = memory.models.network(memory.models.root).variables
    assert set(variables["O0"]) == set(memory.observations.episodes())
    assert set(variables["S0"]) == set(memory.states.episodes())


@pytest.mark.parametrize("shown", [["door", "lamp"], ["door"]])
def test_the_hidden_state_is_estimated_as_the_exact_filter_does(memory, shown):
    gaps = []
    for walk in corridor.walks(15, seed=1).partition_by("episode"):
        steps = walk.select(*shown, "action").to_dicts()[10:14]
        del steps[-1]["action"]
        recalled, exact = memory.recall(steps).state["place"], corridor.filtered(steps)
        gaps.append(sum(abs(recalled.get(place, 0) - chance) for place, chance in enumerate(exact)) / 2)
        assert corridor.filtered(steps[-1:]).max() < 0.6
    assert np.mean(gaps) < 0.08


def test_samples_follow_the_cue_and_the_dynamics(memory):
    runs = memory.sample(300, [{"door": 1, "action": "left"}])
    assert {(run[0]["door"], run[0]["action"]) for run in runs} == {(1, "left")}
    moves = [(run[1]["place"] - run[0]["place"]) % corridor.LENGTH for run in runs if len(run) > 1]
    assert set(moves) == {0, corridor.LENGTH - 1}


def test_without_states_the_next_observation_follows_from_the_last():
    memory = TemporalMemory(2)
    memory.insert(penchant.simulate("CliffWalking-v1"))
    recalled = memory.recall([{"row": 2, "column": 4, "action": 1}, {}])
    assert recalled.state == {}
    assert recalled.observation["column"][5] == pytest.approx(1)


def test_taxi_routes_become_procedures_that_retell_every_episode(tmp_path):
    log, memory = penchant.simulate("Taxi-v4", episodes=100), TemporalMemory()
    memory.insert(log)
    found = memory.find_procedures()
    every, retold = memory.procedures.every, memory.procedures.retold
    assert [action for episode in retold for each in episode for action in every[each].actions] == log[
        "action"
    ].to_list()
    assert sum(map(len, retold)) < len(log) / 3
    assert any(each.parts[0].parts and "destination" not in each.start for each in found)
    start = {"row": 0, "column": 0, "passenger": 4, "destination": 2}
    assert memory.forecast(start) == [0, 0, 0, 0, 5]
    memory.save(tmp_path / "memory")
    assert penchant.load(tmp_path / "memory").forecast(start) == [0, 0, 0, 0, 5]


def test_windows_never_cross_episodes_and_a_blank_step_is_kept():
    memory = TemporalMemory(2)
    memory.insert(pl.DataFrame({"episode": [0, 0, 1, 1], "light": ["a", None, "b", "a"], "action": list("wxyz")}))
    runs = [(values["A0"], values.get("A1")) for values in memory.models.episodes().values()]
    assert sorted(runs, key=str) == [("w", "x"), ("x", None), ("y", "z"), ("z", None)]


def test_a_missing_state_column_is_named():
    with pytest.raises(InputError, match="no state column 'cell'"):
        TemporalMemory(2, ["cell"]).insert(corridor.walks(1, seed=0))
