"""Continuous and compound actions."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import integrate, stats

import penchant
from penchant import Density, InputError
from penchant.analysis.holding_out import scores_of
from penchant.progress import silent
from tests.logs import driving, first_people

amounts = pytest.mark.xdist_group("amounts")


@cache
def model_of(method="personal"):
    return penchant.fit(driving(80).drop("truth"), method)


def scores(method, table):
    return scores_of(model_of(method), penchant.read(table.drop("truth")), silent)


@amounts
def test_personal_nears_the_true_density_and_its_intervals_hold():
    table = driving(60, seed=1)
    personal, pooled, embedding = (scores(method, table) for method in ("personal", "pooled", "embedding"))
    truth = -table["truth"].mean()
    assert truth < personal.log_loss.mean() < truth + 0.25
    assert personal.log_loss.mean() < embedding.log_loss.mean() < pooled.log_loss.mean() - 0.1
    assert personal.coverage.mean() == pytest.approx(0.9, abs=0.025)
    assert pooled.coverage.mean() == pytest.approx(0.9, abs=0.04)


@amounts
@pytest.mark.parametrize("method", ["personal", "embedding"])
def test_live_use_equals_replay_and_neither_peeks(method, tmp_path):
    model_of(method).save(tmp_path / "model")
    model, history = penchant.load(tmp_path / "model"), first_people(driving(seed=1), 1)
    person, live = model.meet(), []
    for row in history.to_dicts():
        density = person.predict(row)
        live += zip(density.mean, density.low, density.high, strict=True)
        person.observe(row, np.array(row["action"]))
    table = model.predict(history)
    assert table.columns == ["person", "step", "option", "mean", "low", "high"]
    assert np.allclose(live, table.select("mean", "low", "high"), rtol=1e-3, atol=1e-3)
    asked = model.predict(history.with_columns(pl.when(pl.col("step") < 20).then("action")))
    assert_frame_equal(asked.filter(pl.col("step") <= 20), table.filter(pl.col("step") <= 20))
    assert model.predict(history.head(1).with_columns(action=None))["mean"].to_list() == table["mean"].head(2).to_list()


def test_a_densitys_figures_agree_with_integration():
    density = Density(np.log([0.3, 0.7]), np.array([[-2.0], [1.0]]), np.array([[0.5], [1.5]]))
    assert np.exp(density.log_density(0.4)) == pytest.approx(stats.norm.pdf(0.4, [-2, 1], [0.5, 1.5]) @ [0.3, 0.7])
    assert integrate.quad(lambda x: np.exp(density.log_density(x)), density.low, density.high)[0] == pytest.approx(0.9)
    assert (density.mean, density.mode) == (pytest.approx(0.1), -2)
    rng = np.random.default_rng(0)
    assert np.mean([density.sample(rng) < density.quantile(0.25) for _ in range(300)]) == pytest.approx(0.25, abs=0.07)


@pytest.mark.parametrize(
    ("cells", "keywords", "kind"),
    [
        (["0", "2", "3.0"], {}, "one"),
        (["0", "2", "3"], {"continuous": True}, "amounts"),
        (["0", "2.5", "NA"], {}, "amounts"),
        (["[0 1]", "[2]", "[]"], {}, "several"),
        (["[0. 1.]", "[1. 1.]", ""], {}, "amounts"),
        (["[0 1]", "[2 1]", ""], {"compound": True}, "several"),
        (["v1.5", "v2.5", "3.5"], {}, "one"),
    ],
)
def test_labels_and_amounts_are_told_apart(cells, keywords, kind, tmp_path):
    (tmp_path / "log.csv").write_text("step,action\n" + "".join(f"{step},{cell}\n" for step, cell in enumerate(cells)))
    assert penchant.read(tmp_path / "log.csv", **keywords).roles.kind == kind


def test_an_action_may_lie_in_several_columns():
    table = pl.DataFrame({"action_0": [0.5, 1], "action_1": [2.0, 3], "x": [1, 2]})
    for log in (penchant.read(table), penchant.read(table.rename({"action_0": "a"}), action="a,action_1")):
        assert (log.amounts.tolist(), list(log.features)) == ([[0.5, 2], [1, 3]], ["x"])


def test_bad_amounts_are_named(tmp_path):
    (tmp_path / "log.csv").write_text("step,action\n0,0.5\n1,fast\n2,1.5\n")
    with pytest.raises(InputError, match=r"line 3.*'fast'"):
        penchant.read(tmp_path / "log.csv")
    with pytest.raises(InputError, match="same number of parts"):
        penchant.read(pl.DataFrame({"action": [[0.5, 1], [0.5], [1.5, 1]]}))
    with pytest.raises(InputError, match="'clusters' cannot learn"):
        penchant.fit(driving(), "clusters")


def test_each_part_of_a_compound_action_gets_a_distribution():
    rng = np.random.default_rng(0)
    x, person = rng.normal(size=1500), np.arange(1500) // 50
    table = pl.DataFrame(
        {"person": person, "x": x, "action": np.column_stack([np.digitize(x, [-0.5, 0.5]), person % 2 * 5])}
    )
    model = penchant.fit(table, compound=True)
    totals = model.predict(table).group_by("person", "step", pl.col("option").str.head(1)).agg(pl.sum("probability"))
    assert np.allclose(totals["probability"], 1)
    stranger = model.meet()
    for _ in range(4):
        stranger.observe({"x": 0.0}, [1, 5])
    chances = stranger.predict({"x": 1.5})
    assert min(chances["0=2"], chances["1=5"]) > 0.9
    assert sum(chances.values()) == pytest.approx(2)
