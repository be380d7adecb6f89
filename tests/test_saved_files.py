"""Files saved by earlier releases keep opening, and keep their predictions.

`python -m tests.test_saved_files` adds to `saved/format-N` the kinds of file that it lacks. It never rewrites one.
"""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import penchant
from penchant.methods.catalogue import METHODS
from penchant.storage import FORMAT_VERSION
from tests.logs import LOGS, driving, group_of, keyboard, model_of

SAVED = Path(__file__).parent / "saved"


def case_of(path):
    layout, method = path.stem.replace("+", ":").split("-", 1)
    return layout, method


@pytest.mark.parametrize(
    "path",
    [
        pytest.param(path, id=f"{path.parent.name}-{path.stem}", marks=pytest.mark.xdist_group(group_of(case_of(path))))
        for path in sorted(SAVED.glob("*/*.model"))
    ],
)
def test_a_saved_model_and_its_people_predict_as_they_did(path):
    log = path.with_name(f"{case_of(path)[0]}.parquet")
    predicted = penchant.load(path).predict(log, people=path.with_suffix(".people"))
    assert_frame_equal(predicted, pl.read_parquet(path.with_suffix(".parquet")), rel_tol=0, abs_tol=1e-4)


def small_memory():
    memory = penchant.Memory([("colour", "shape")])
    memory.insert([{"colour": ["red", "blue"][i % 2], "shape": i % 4, "size": i / 7} for i in range(60)])
    return memory


def small_temporal_memory():
    memory = penchant.TemporalMemory(2, ["row"])
    memory.insert(penchant.simulate("CliffWalking-v1", episodes=3))
    memory.find_procedures()
    return memory


OTHERS = {
    "cliff.policy": lambda: penchant.clone(penchant.simulate("CliffWalking-v1"), "CliffWalking-v1", recipe="paper"),
    "shapes.memory": small_memory,
    "cliff.temporal": small_temporal_memory,
}


@pytest.mark.xdist_group("numba")
@pytest.mark.parametrize("folder", sorted(SAVED.iterdir()), ids=lambda folder: folder.name)
def test_a_saved_policy_and_saved_memories_hold_what_they_did(folder):
    policy, memory, temporal = (penchant.load(folder / name) for name in OTHERS)
    assert penchant.play(policy, "CliffWalking-v1", episodes=1).exact_return == -13
    assert len(memory) == 60
    assert memory.network(memory.root).counts("shape") == {
        ("red", 0): 15,
        ("blue", 1): 15,
        ("red", 2): 15,
        ("blue", 3): 15,
    }
    assert temporal.recall({"column": 5}).state == {"row": {2: pytest.approx(1)}}
    assert temporal.forecast({"column": 9}) == [1, 1, 2]


LATER_KINDS = {
    "several": lambda: keyboard().drop("truth").with_columns(won=pl.col("person") % 2),
    "amounts": lambda: driving().drop("truth").with_columns(won=pl.col("person") / 2),
}


@pytest.mark.parametrize(
    "path", sorted(SAVED.glob("*/*.forecaster")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_saved_models_of_other_kinds_of_action_predict_and_forecast_as_they_did(path):
    predicted = penchant.load(path).predict(path.with_suffix(".jsonl"))
    assert_frame_equal(predicted, pl.read_parquet(path.with_suffix(".parquet")), rel_tol=1e-3, abs_tol=1e-3)


def test_the_current_format_has_saved_files():
    assert {case_of(path)[1] for path in SAVED.glob("*/*.model")} >= set(METHODS)
    assert (SAVED / f"format-{FORMAT_VERSION}").is_dir()


if __name__ == "__main__":
    folder = SAVED / f"format-{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    for name, make in OTHERS.items():
        if not (folder / name).exists():
            make().save(folder / name)
    for name, make in LATER_KINDS.items():
        if not (path := folder / f"{name}.forecaster").exists():
            (model := penchant.fit(make(), outcome="won")).save(path)
            make().head(12).write_ndjson(log := path.with_suffix(".jsonl"))
            model.predict(log).write_parquet(path.with_suffix(".parquet"))
    steps = ("personal", "clusters:standard", "embedding:pairwise", "memory")
    for layout, methods in (("options", METHODS), ("steps", steps)):
        log = folder / f"{layout}.parquet"
        if not log.exists():
            LOGS[layout](people=2, seed=1).write_parquet(log)
        for method in methods:
            if (path := folder / f"{layout}-{method.replace(':', '+')}.model").exists():
                continue
            model = model_of(layout, method)
            model.save(path)
            model.predict(log, save_people=path.with_suffix(".people"))
            model.predict(log, people=path.with_suffix(".people")).write_parquet(path.with_suffix(".parquet"))
