"""Forecasts of an episode's result."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import penchant
from penchant import InputError
from penchant.worlds.environment import Scheduling
from penchant.worlds.scheduling import with_lateness
from tests.logs import decisions, first_people, model_of, steering

pytestmark = pytest.mark.xdist_group("steps-personal")


def with_results(table):
    """Those who steer towards the offset mostly win, which only their decisions give away."""
    lucky = pl.struct("person", "episode").hash(0) % 10 > 0
    return table.with_columns(won=(pl.col("person") % 2 == 1) == lucky)


@cache
def model():
    return penchant.fit(with_results(steering()), outcome="won")


def test_the_action_model_is_untouched_and_the_outcome_is_never_an_input():
    table = with_results(steering(people=12, seed=1))
    predicted = model().predict(table)
    assert_frame_equal(predicted.drop("forecast"), model_of("steps").predict(table), rel_tol=0, abs_tol=1e-5)
    for other in (table.drop("won"), table.with_columns(won=~pl.col("won")), table.with_columns(won=pl.lit("soon"))):
        assert_frame_equal(model().predict(other), predicted)


def test_the_forecast_follows_the_belief_and_knows_nothing_at_first():
    predicted = model().predict(steering(people=60, seed=1)).with_columns(winner=pl.col("person") % 2 == 1)
    first, later = predicted.filter(episode="game8", step=0), predicted.filter(episode="game9")
    assert abs(np.corrcoef(first["forecast"], first["winner"])[0, 1]) < 0.3
    assert ((later["forecast"] > 0.5) == later["winner"]).mean() > 0.9


def test_live_forecasts_equal_those_of_a_saved_model(tmp_path):
    model().save(tmp_path / "model")
    history, person, live = first_people(steering(people=12, seed=1), 1), model().meet(), []
    for starts, situation, choice, reward in decisions(history):
        if starts:
            person.new_episode()
        live.append(person.forecast(situation))
        person.observe(situation, choice, reward)
    batch = penchant.load(tmp_path / "model").predict(history).unique(["episode", "step"], maintain_order=True)
    assert live == pytest.approx(batch["forecast"].to_list(), abs=1e-4)


def test_an_outcome_may_be_written_in_one_row_but_must_not_change():
    table = pl.DataFrame({"episode": [1, 1, 2, 2, 3], "action": list("ababa"), "score": [None, 7, 2, 2, None]})
    assert np.array_equal(penchant.read(table, outcome="score").outcome, [7, 7, 2, 2, np.nan], equal_nan=True)
    with pytest.raises(InputError, match="changes within an episode"):
        penchant.read(table.with_columns(score=pl.int_range(5)), outcome="score")
    with pytest.raises(InputError, match="forecasts no outcome"):
        model_of("steps").meet().forecast({})


def test_lateness_is_what_the_environment_charges():
    env, rows, total = Scheduling(), [], 0
    _, info = env.reset(seed=3)
    for _ in range(20):
        rows += [row | {"person": 0, "chosen": row["option"] == info["expert_action"]} for row in info["options"]]
        _, reward, _, _, info = env.step(info["expert_action"])
        total -= reward
    assert with_lateness(pl.DataFrame(rows))["outcome"][0] == pytest.approx(total)
    assert total > 0
