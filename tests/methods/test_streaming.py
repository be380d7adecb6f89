import signal
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pytest

import penchant
from penchant.formats import shards
from penchant.methods import checkpoints, streaming
from tests.logs import log_loss, model_of, scattered, shopping, steering

pytestmark = pytest.mark.xdist_group("options-personal")
KEYS = ["person", "episode", "step", "option"]


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 30_000)
    monkeypatch.setattr(streaming, "SAMPLE_SHARDS", 2)


@pytest.mark.parametrize("most_files", [200, 3])
def test_streamed_predictions_and_people_equal_those_in_memory(tmp_path, monkeypatch, most_files):
    monkeypatch.setattr(shards, "MOST_FILES", most_files)
    model, table = model_of("options"), shopping(80, seed=1)
    folder, expected = scattered(table, tmp_path / "log"), model.predict(table, save_people=tmp_path / "whole")
    streamed = model.predict(folder, save_people=tmp_path / "parts", scratch=tmp_path)
    assert streamed.select(KEYS).equals(expected.select(KEYS))
    assert streamed["probability"].to_numpy() == pytest.approx(expected["probability"].to_numpy(), abs=1e-5)
    for name in ("out.csv.gz", "out.parquet"):
        assert model.write_predictions(folder, tmp_path / name, scratch=tmp_path) == table.height
    written = pl.read_csv(tmp_path / "out.csv.gz")
    assert not written["person"].is_sorted()
    assert written.sort(KEYS)["probability"].to_numpy() == pytest.approx(streamed["probability"].to_numpy())
    one, other = (model.resume(tmp_path / name, "p042").state for name in ("whole", "parts"))
    assert one == pytest.approx(other, abs=1e-4)
    assert not list(tmp_path.glob(".*"))


def test_a_streamed_fit_is_as_good_as_one_in_memory_and_knows_its_people(tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "FEWEST_STEPS", 150)
    table, strangers = shopping(200), shopping(200, seed=1)
    model = penchant.fit(scattered(table, tmp_path / "log"))
    assert log_loss(model, strangers) < 1.04 * log_loss(penchant.fit(table), strangers)
    assert (model.roster.people, model.roster.decisions) == (200, len(penchant.read(table)))


@pytest.mark.xdist_group("steps-pooled")
def test_what_only_one_row_shows_is_not_missed(tmp_path):
    odd = (pl.col("person") == 77) & (pl.col("episode") == "game9") & (pl.col("step") == 3)
    table = steering(150).with_columns(
        action=pl.when(odd).then(pl.lit("honk")).otherwise("action"),
        available=pl.when(~odd).then("available"),
        offset=pl.when(~odd).then("offset"),
        alarm=odd.cast(float),
    )
    model = penchant.fit(scattered(table, tmp_path / "log"), "pooled")
    assert model.actions == ("honk", "left", "right", "wait")
    assert model.features == ["alarm", "light", "offset"]
    assert model.method.shape.situation.gaps


@pytest.mark.xdist_group("options-pooled")
@pytest.mark.parametrize("held", [{"folds": 2}, {"later": 0.3}])
def test_a_streamed_evaluation_scores_the_same_decisions(tmp_path, held):
    table = shopping(120)
    streamed, whole = (
        penchant.evaluate(log, ["pooled"], **held) for log in (scattered(table, tmp_path / "log"), table)
    )
    assert np.bincount(streamed.seen).tolist() == np.bincount(whole.seen).tolist()
    assert streamed.to_dict()["people"] == 120
    assert streamed.summary["pooled"]["log_loss"].value == pytest.approx(
        whole.summary["pooled"]["log_loss"].value, rel=0.04
    )


def test_a_fault_in_a_shard_is_named_by_its_row_and_leaves_nothing(tmp_path):
    table = shopping(80).with_row_index().with_columns(price=pl.when(index=1234).then(np.inf).otherwise("price"))
    table.drop("index").write_parquet(tmp_path / "log.parquet")
    with pytest.raises(penchant.InputError, match="row 1235: column 'price'"):
        penchant.fit(tmp_path / "log.parquet", scratch=tmp_path)
    assert [each.name for each in tmp_path.iterdir()] == ["log.parquet"]


def test_folders_named_for_a_column_give_that_column(tmp_path):
    for (person,), rows in shopping(3).partition_by("person", as_dict=True, include_key=False).items():
        (tmp_path / f"person={person}").mkdir()
        rows.write_parquet(tmp_path / f"person={person}" / "0.parquet")
    assert penchant.read(tmp_path).keys.equals(penchant.read(shopping(3)).keys)


@pytest.mark.parametrize(
    ("method", "stop", "stream"), [("personal", 17, False), ("clusters", 90, False), ("personal", 5, True)]
)
def test_a_stopped_fit_resumes_and_reaches_the_same_model(tmp_path, monkeypatch, method, stop, stream):
    log = scattered(shopping(200), tmp_path / "log") if stream else shopping()
    expected, keep, calls = penchant.fit(log, method), checkpoints._Keeper.keep, []

    def counted(keeper, progress, generator):
        calls.append(progress.done)
        if len(calls) == stop:
            raise KeyboardInterrupt
        keep(keeper, progress, generator)

    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN", 0)
    monkeypatch.setattr(checkpoints._Keeper, "keep", counted)
    with pytest.raises(KeyboardInterrupt):
        penchant.fit(log, method, checkpoint=tmp_path / "kept")
    resumed = penchant.fit(log, method, checkpoint=tmp_path / "kept")
    assert calls[0] < calls[stop - 1] == min(calls[stop : stop + 2])
    assert resumed._content == expected._content


def test_a_checkpoint_of_another_log_is_not_used_and_another_file_is_not_overwritten(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN", 0)
    penchant.fit(shopping().with_columns(-pl.col("price")), checkpoint=tmp_path / "kept")
    assert penchant.fit(shopping(), checkpoint=tmp_path / "kept")._content == model_of("options")._content
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(penchant.InputError, match="not a penchant checkpoint"):
        penchant.fit(shopping(), checkpoint=tmp_path / "notes")


def test_the_command_survives_being_killed(tmp_path):
    shopping().write_parquet(tmp_path / "log.parquet")
    program = "from penchant.methods import checkpoints; checkpoints.SECONDS_BETWEEN = 0; import penchant.__main__"
    command = [sys.executable, "-c", program, "fit", "log.parquet", "-o", "model"]
    with subprocess.Popen(command, cwd=tmp_path) as first:
        while not (tmp_path / "model.checkpoint").exists() and first.poll() is None:
            time.sleep(0.005)
        first.kill()
    assert first.returncode == -signal.SIGKILL
    subprocess.run(command, cwd=tmp_path, check=True)
    assert (tmp_path / "model").read_bytes() == model_of("options")._content
    assert not (tmp_path / "model.checkpoint").exists()
