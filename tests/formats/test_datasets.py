"""Other tools' datasets. Minari writes and reads its own here. `written/` has files that imitation and d3rlpy wrote."""

import json
from pathlib import Path

import h5py
import minari
import numpy as np
import polars as pl
import pytest
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer
from polars.testing import assert_frame_equal

import penchant
from penchant import InputError
from tests.logs import driving, steering

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:minari")
WRITTEN = Path(__file__).parent / "written"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))


@pytest.mark.parametrize("name", ["imitation", "d3rlpy.h5"])
def test_files_that_their_owners_wrote(name):
    table = penchant.convert(WRITTEN / name, person="pilot")
    assert table.columns == ["person", "episode", "step", "action", "reward", "observation_0", "observation_1"]
    assert table.rows() == [
        *[("ana", 0, 0, 0, 0, 0, 1), ("ana", 0, 1, 2, 0, 2, 3), ("ana", 0, 2, 1, 1, 4, 5)],
        *[("ben", 1, 0, 1, 0, 8, 9), ("ben", 1, 1, 1, 2, 10, 11)],
    ]
    with pytest.raises(InputError, match="no episode says who"):
        penchant.read(WRITTEN / name, person="driver")


@pytest.mark.parametrize("form", ["hdf5", "arrow", "parquet"])
def test_minari_datasets_with_nested_spaces_and_a_very_long_episode(form, tmp_path):
    inner = spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 1e6, (2,))])
    space, lengths = spaces.Dict({"arm": inner, "speed": spaces.Box(0, 1e6, (1,))}), (40_000, 5, 7)

    def episode(number, length):
        time = np.arange(length + 1)
        seen = {
            "arm": (time % 3, np.stack([time, time + number], 1, dtype=np.float32)),
            "speed": time[:, None].astype(np.float32),
        }
        ends = {"terminations": time[1:] == length, "truncations": time[1:] < 0}
        return EpisodeBuffer(
            observations=seen, actions=np.stack([time[1:] % 2, time[1:] % 4], 1), rewards=1.0 * time[1:], **ends
        )

    dataset = minari.create_dataset_from_buffers(
        "arms-v0",
        [episode(*each) for each in enumerate(lengths)],
        observation_space=space,
        action_space=spaces.MultiDiscrete([2, 4]),
        data_format=form,
    )
    dataset.storage.update_episode_metadata([{"pilot": name} for name in ("ana", "ben", "ana")])
    log = penchant.read(tmp_path / "arms-v0", person="pilot")
    assert log.keys.group_by("person", "episode", maintain_order=True).len().rows() == [
        ("ana", 0, 40_000),
        ("ana", 2, 7),
        ("ben", 1, 5),
    ]
    assert {name: values[-1] for name, values in log.features.items()} == {
        "arm_0": 1,
        "arm_1_0": 4,
        "arm_1_1": 5,
        "speed_0": 4,
    }
    assert ([own[-1] for own in log.parts().values()], log.reward[-1]) == ([1, 1], 5)


@pytest.mark.parametrize(
    "make",
    [
        lambda: steering(3).drop("available"),
        lambda: driving(3).with_columns(reward=0.0),
        lambda: penchant.simulate("CartPole-v1"),
    ],
)
def test_minari_reads_what_we_write_and_so_do_we(make, tmp_path):
    table = penchant.convert(make(), tmp_path / "ours-v0")
    dataset = minari.load_dataset("ours-v0")
    assert (dataset.total_steps, sum(len(episode) for episode in dataset)) == (table.height, table.height)
    first, name = (
        dataset[0],
        table.columns[-1] if "observation_0" in table.columns else min({"gap", "light"} & {*table.columns}),
    )
    assert np.array_equal(first.actions, table["action"].head(len(first)).to_list())
    assert dataset.action_space.contains(first.actions[0])
    assert (
        first.observations[name][0] if isinstance(first.observations, dict) else first.observations[0, -1]
    ) == table[name][0]
    back = penchant.convert(tmp_path / "ours-v0")
    assert_frame_equal(
        back.drop("episode"), table.drop("episode", strict=False), check_column_order=False, check_dtypes=False
    )
    with pytest.raises(InputError, match="exists already"):
        penchant.convert(table, tmp_path / "ours-v0")


def test_robomimic_operators_come_from_their_own_masks_and_images_are_left_out(tmp_path):
    with h5py.File(tmp_path / "lift.hdf5", "w") as file:
        for number in (10, 2):
            demo = file.create_group(f"data/demo_{number}")
            demo["actions"], demo["rewards"], demo["dones"] = np.ones((3, 2)), np.arange(3.0), np.ones(3)
            demo["obs/gripper"], demo["obs/camera"] = np.full((3, 1), number), np.zeros((3, 84, 84, 3), np.uint8)
        masks = {"better": [2, 10], "better_operator_1": [10], "better_operator_1_train": [2], "okay_operator_2": [2]}
        for name, numbers in masks.items():
            file[f"mask/{name}"] = np.array([f"demo_{number}" for number in numbers], "S")
    with pytest.warns(UserWarning, match="'camera' is left out"):
        log = penchant.read(tmp_path / "lift.hdf5")
    assert log.keys.rows()[::3] == [("better_operator_1", 10, 0), ("okay_operator_2", 2, 0)]
    assert (log.amounts.shape, log.features["gripper_0"].to_list()) == ((6, 2), [10] * 3 + [2] * 3)


@pytest.mark.parametrize("files", [{"episode_000000": [0], "episode_000001": [1]}, {"file-000": [0, 1]}])
def test_lerobot_in_both_versions(files, tmp_path):
    table = pl.DataFrame({"episode_index": [0, 0, 1], "frame_index": [0, 1, 0], "operator": [4, 4, 9], "task_index": 0})
    table = table.with_columns(
        pl.Series("observation.state", [[1.0, 2], [3, 4], [5, 6]]), action=pl.Series([[0.5], [1.0], [2.0]])
    )
    features = {name: {"dtype": "float32"} for name in table.columns} | {"observation.images.top": {"dtype": "video"}}
    for folder in ("meta", "data/chunk-000"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "meta/info.json").write_text(json.dumps({"features": features}))
    for name, episodes in files.items():
        table.filter(pl.col("episode_index").is_in(episodes)).write_parquet(tmp_path / f"data/chunk-000/{name}.parquet")
    assert penchant.convert(tmp_path, person="operator").rows() == [
        (4, 0, 0, [0.5], 1, 2),
        (4, 0, 1, [1], 3, 4),
        (9, 1, 0, [2], 5, 6),
    ]


def test_pickles_are_never_opened(tmp_path):
    np.savez(tmp_path / "old.npz", obs=np.array([{}]))
    with pytest.raises(InputError, match="pickles"):
        penchant.read(tmp_path / "old.npz")
