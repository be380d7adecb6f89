from functools import cache

import numpy as np
import polars as pl
import pytest

import penchant
from benchmarks.mixed_logit_people import World
from tests.logs import model_of, shopping

pytestmark = pytest.mark.xdist_group("recognition")
WORLD = World(means=(0.0,) * 3, spreads=(3.0,) * 3)
TASTES = 4.0 * np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])


@cache
def model():
    rng = np.random.default_rng(0)
    return penchant.fit(WORLD.log(WORLD.people(200, rng), 30, rng))


def log(tastes, decisions, seed):
    return WORLD.log(np.array(tastes), decisions, np.random.default_rng(seed))


def test_people_are_recognised_and_a_newcomer_is_called_new():
    table = penchant.recognise(model(), log(TASTES, 15, 1), log([*TASTES[::-1], [0, 0, 5]], 15, 2), top=4)
    assert table.filter(rank=1)["candidate"].to_list() == [3, 2, 1, 0, None]
    assert table.group_by("person").agg(pl.col("probability").sum())["probability"].to_list() == pytest.approx([1] * 5)


def test_the_odds_are_those_of_carrying_each_candidate_on():
    known, anonymous = log(TASTES[:2] / 4, 5, 1), log([[0, 1, 1]], 140, 2)
    table = penchant.recognise(model(), known, anonymous.drop("person"), new=0.5).sort("candidate")
    scores = []
    for person, prior in ((model().meet(), 0.5), *((model().meet(known.filter(person=each)), 0.25) for each in (0, 1))):
        person.new_episode()
        scores.append(np.log(prior))
        for rows in anonymous.partition_by("step"):
            scores[-1] += np.log(person.predict(rows.to_dicts())[pick := rows["chosen"].arg_max()])
            person.observe(rows.to_dicts(), pick)
    assert np.log(table["probability"].to_numpy()) == pytest.approx(scores - np.logaddexp.reduce(scores), abs=0.02)


def test_a_change_of_taste_is_flagged_where_it_happens():
    later = log([TASTES[1], *TASTES[1:]], 15, 2).with_columns(pl.col("step") + 15)
    flags = penchant.changes(model(), pl.concat([log(TASTES, 15, 1), later]))
    assert flags["person"].to_list() == [0]
    assert abs(flags["step"][0] - 15) <= 2
    assert penchant.changes(model(), log(TASTES, 1, 1)).is_empty()


def test_a_logs_questions_are_ranked_as_ask_ranks_them():
    table = log(TASTES[:2], 12, 1).with_columns(pl.when(pl.col("step") < 3).then("chosen"))
    best = penchant.rank_questions(model(), table).filter(rank=1)
    for person, step in best.select("person", "step").rows():
        own = table.filter(person=person)
        candidates = [rows.to_dicts() for rows in own.filter(pl.col("step") >= 3).partition_by("step")]
        assert penchant.ask(model().meet(own), candidates)[0]["step"] == step
    assert len(best) == 2


@pytest.mark.xdist_group("options-pooled")
def test_a_model_that_knows_nobody_says_so():
    pooled = model_of("options", "pooled")
    for question in (
        lambda: penchant.recognise(pooled, shopping(), shopping()),
        lambda: penchant.changes(pooled, shopping()),
    ):
        with pytest.raises(penchant.InputError, match="treats everyone alike"):
            question()
