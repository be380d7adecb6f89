"""On a real Ray cluster of two nodes, on loopback."""

import os
import signal
from pathlib import Path

import polars as pl
import pytest

import penchant
from penchant.formats import shards
from penchant.methods import predicting, streaming
from penchant.workers import workers
from tests.logs import model_of, scattered, shopping

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    # Even with usage reporting off, Ray asks cloud metadata servers where it is, unless it finds this file.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache"))
        patch.setenv("HOME", str(home))
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        # It would also tell its makers that reporting is off. This is no URL, so nothing is sent.
        patch.setenv("RAY_USAGE_STATS_REPORT_URL", "off")
        # With this off, Ray uses the loopback address and looks for no other.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        import ray
        from ray.cluster_utils import Cluster

        nodes = Cluster()
        try:
            for _ in range(2):
                nodes.add_node(num_cpus=1, num_gpus=0, object_store_memory=100_000_000, include_dashboard=False)
            with workers(nodes.address):
                assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"] * 2
                yield nodes.address
        finally:
            nodes.shutdown()


def dying_once(work, mark):
    """The first worker to finish this work is killed before it can report."""

    def wrapped(*arguments):
        result = work(*arguments)
        try:
            mark.touch(exist_ok=False)
        except FileExistsError:
            return result
        return os.kill(os.getpid(), signal.SIGKILL)

    return wrapped


def test_training_matches_a_local_run_though_a_worker_is_killed(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 60_000)
    monkeypatch.setattr(streaming, "FEWEST_STEPS", 150)
    log = scattered(shopping(200), tmp_path / "log")
    local = penchant.fit(log, "pooled")
    monkeypatch.setattr(streaming, "_leg", dying_once(streaming._leg, tmp_path / "died"))
    assert penchant.fit(log, "pooled", cluster=cluster)._content == local._content
    assert (tmp_path / "died").exists()


def test_no_prediction_is_lost_or_repeated_when_a_worker_is_killed(cluster, tmp_path, monkeypatch):
    model, table = model_of("options", "pooled"), shopping(80, seed=1)
    monkeypatch.setattr(predicting, "PIECE_DECISIONS", 400)
    assert model.predict(table, cluster=cluster).equals(expected := model.predict(table))
    monkeypatch.setattr(shards, "SHARD_BYTES", 30_000)
    dying = type(
        "Dying", (predicting.Prediction,), {"_of_shard": dying_once(predicting.Prediction._of_shard, tmp_path / "died")}
    )
    monkeypatch.setattr("penchant.methods.model.Prediction", dying)
    model.write_predictions(scattered(table, tmp_path / "log"), tmp_path / "out.parquet", cluster=cluster)
    assert pl.read_parquet(tmp_path / "out.parquet").sort("person", maintain_order=True).equals(expected)
    assert (tmp_path / "died").exists()


def test_folds_match_a_local_run(cluster):
    there, here = (penchant.evaluate(shopping(), ["pooled"], folds=2, cluster=where) for where in (cluster, None))
    assert there.to_dict() == here.to_dict()


def test_errors_and_warnings_come_back_as_they_are(cluster, tmp_path):
    with pytest.raises(penchant.InputError, match=r"^the table: there is nothing to learn from"):
        penchant.fit(shopping().filter(chosen=1), cluster=cluster)
    (tmp_path / "torn.SC2Replay").write_bytes(b"not a replay")
    with pytest.warns(UserWarning, match="Skipped"), pytest.raises(penchant.InputError, match="None of the 1 replays"):
        penchant.convert(tmp_path, cluster=cluster)


@pytest.mark.xdist_group("no-cluster")
def test_an_address_that_is_no_address_is_refused(monkeypatch):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setattr("ray.is_initialized", lambda: False)
    with pytest.raises(penchant.InputError, match="not HOST:PORT"):
        penchant.fit(shopping(), cluster="local")
