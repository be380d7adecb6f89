"""Decisions that take several of their options, or none."""

import os
from functools import cache

import jax.numpy as jnp
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import penchant
from penchant import InputError, scoring
from penchant.formats import tables
from penchant.learning.belief import Belief
from penchant.methods.catalogue import METHODS
from tests.logs import KEYS, baskets, first_people, keyboard

EVERY_METHOD = [name for name in METHODS if name != "memory"] + ["embedding:pairwise", "pooled:standard"]
CASES = (
    [(layout, method) for layout in ("steps", "options") for method in EVERY_METHOD]
    if os.environ.get("PENCHANT_EVERY_CASE")
    else [("steps", "personal"), ("options", "personal"), ("steps", "pooled"), ("steps", "embedding-lstm:pairwise")]
)
LOGS = {"steps": keyboard, "options": baskets}
personal = pytest.mark.xdist_group("several-steps-personal")


@cache
def model_of(layout, method="personal"):
    return penchant.fit(LOGS[layout]().drop("truth"), method, several=layout == "options")


def answers(table):
    """A row for each option on offer, with whether it was taken and its true chance."""
    if "option" in table.columns:
        return table
    each = table.with_columns(option=pl.lit(list(KEYS))).explode("option", "truth")
    each = each.filter(pl.col("available").is_null() | pl.col("option").is_in("available"))
    return each.with_columns(chosen=pl.col("option").is_in("action"))


def loss(table, chance):
    return -table.select(pl.when(pl.col("chosen") > 0).then(chance).otherwise(1 - pl.col(chance)).log().mean()).item()


def scored(model, table):
    return answers(table).join(model.predict(table), on=["person", "episode", "step", "option"], validate="1:1")


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, id="-".join(case), marks=pytest.mark.xdist_group(f"several-{'-'.join(case)}"))
        for case in CASES
    ],
)
def test_each_option_gets_its_own_probability_live_and_in_batch_from_the_past_alone(case, tmp_path):
    model_of(*case).save(tmp_path / "model")
    model, table = penchant.load(tmp_path / "model"), LOGS[case[0]](people=10, seed=1)
    predicted = scored(model, table)
    assert predicted.height == model.predict(table).height == answers(table).height
    assert loss(predicted, "truth") < loss(predicted, "probability") < np.log(2) - (0 if "pooled" in case[1] else 0.03)

    history, person, live = first_people(table, 1), model.meet(), []
    for (_, step), rows in history.group_by("episode", "step", maintain_order=True):
        rows = rows.to_dicts()
        if step == 0:
            person.new_episode()
        situation = rows if case[0] == "options" else rows[0]
        live += [chance for _, chance in sorted(person.predict(situation).items())]
        person.observe(situation, rows[0].get("action", [row.get("option") for row in rows if row.get("chosen")]))
    assert live == pytest.approx(model.predict(history)["probability"].to_list(), abs=1e-4)

    answer, late = "action" if case[0] == "steps" else "chosen", (pl.col("episode") > 0) & (pl.col("step") >= 5)
    asked = model.predict(table.with_columns(pl.when(~late).then(answer).alias(answer)))
    known = ~late | (pl.col("step") == 5)
    assert_frame_equal(asked.filter(known), model.predict(table).filter(known), rel_tol=0, abs_tol=1e-6)


@personal
def test_knowing_the_person_closes_most_of_the_gap_to_the_truth_and_lasts_from_game_to_game():
    table = keyboard(people=40, seed=1).filter(pl.col("episode") == 1)
    whole = scored(model_of("steps"), keyboard(people=40, seed=1)).filter(episode=1)
    ours, truth, pooled = (
        loss(whole, "probability"),
        loss(whole, "truth"),
        loss(scored(model_of("steps", "pooled"), table), "probability"),
    )
    assert ours - truth < 0.35 * (pooled - truth)
    afresh = scored(model_of("steps"), table).filter(pl.col("step") < 5)
    assert loss(whole.filter(pl.col("step") < 5), "probability") < loss(afresh, "probability") - 0.03


def test_the_update_on_several_observations_is_the_laplace_step():
    rng = np.random.default_rng(0)
    root, loadings, pulls, curvatures = (
        rng.normal(size=(4, 4)),
        rng.normal(size=(4, 6)),
        rng.normal(size=6),
        rng.random(6),
    )
    covariance = np.linalg.inv(np.eye(4) + root @ root.T)
    belief = Belief(jnp.zeros((1, 1)), jnp.zeros((1, 4, 1)), jnp.array(np.eye(4) - covariance)[None, ..., None])
    after = belief.absorbed(
        0, *(jnp.array(each)[None, ..., None] for each in (covariance @ loadings, pulls, curvatures))
    )
    expected = np.linalg.inv(np.linalg.inv(covariance) + loadings * curvatures @ loadings.T)
    assert np.eye(4) - after.shrinkage[0, ..., 0] == pytest.approx(expected, abs=1e-5)
    assert after.shift[0, :, 0] == pytest.approx(expected @ loadings @ pulls, abs=1e-5)


@personal
def test_lists_survive_a_text_file_and_a_later_log_may_name_fewer_or_other_actions(tmp_path):
    model, table = model_of("steps"), keyboard(people=2, seed=1).drop("truth")
    tables.write(table, tmp_path / "log.csv")
    assert_frame_equal(model.predict(tmp_path / "log.csv"), model.predict(table))
    rows = {
        "step": [0, 1, 2],
        "light": 0.5,
        "action": [["jump", "sing"], [], None],
        "available": [None, ["jump"], None],
    }
    with pytest.warns(UserWarning, match="never seen the action 'sing'"):
        predicted = model.predict(pl.DataFrame(rows))
    assert predicted["option"].to_list() == [*KEYS, "jump", *KEYS]


@pytest.mark.parametrize(
    ("cells", "labels", "taken"),
    [
        (['"[1, 10]"', "[]", "[2]"], [1, 2, 10], [[1, 0, 1], [0, 0, 0], [0, 1, 0]]),
        (["[1 10]", "[]", "2"], [1, 2, 10], [[1, 0, 1], [0, 0, 0], [0, 1, 0]]),
        (["\"['a', 'b c']\"", '"[""x,y""]"', "[a]"], ["a", "b c", "x,y"], [[1, 1, 0], [0, 0, 1], [1, 0, 0]]),
    ],
)
def test_lists_as_people_type_them(cells, labels, taken, tmp_path):
    (tmp_path / "log.csv").write_text("step,action\n" + "".join(f"{step},{cell}\n" for step, cell in enumerate(cells)))
    log = penchant.read(tmp_path / "log.csv")
    assert (log.labels.to_list(), log.answers.reshape(3, -1).tolist()) == (labels, taken)


def test_several_chosen_options_must_be_declared():
    with pytest.raises(InputError, match="--several"):
        penchant.read(baskets())
    with pytest.raises(InputError, match="'memory' cannot learn"):
        penchant.fit(keyboard().drop("truth"), "memory")


def test_scores_are_per_action():
    scores = scoring.score_each(
        np.array([0.9, 0.2, 0.5, 0.6, 0.1]), np.array([0, 3, 5]), np.array([0, 1, np.nan, 0, 0])
    )
    assert scores.log_loss == pytest.approx([-np.log(0.1 * 0.2) / 2, -np.log(0.4 * 0.9) / 2])
    assert (scores.top1.tolist(), scores.top3.tolist(), scores.confidence.tolist()) == ([0, 0], [1, 0], [0.9, 0.6])
