"""The promises that every method keeps. A method added to the catalogue is checked here by that alone."""

import os

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import penchant
from penchant.learning.forms import FORMS
from penchant.methods.catalogue import METHODS
from tests.logs import LOGS, decisions, first_people, group_of, live_predictions, log_loss, model_of

KEY = ["person", "episode", "step"]
EVERY_CASE = [
    (layout, method if form == "scored" else f"{method}:{form}")
    for method, kind in METHODS.items()
    for form in (FORMS if "form" in kind.settings() else ["scored"])
    for layout in LOGS
]
# Compiling every combination is slow, so that is left to PENCHANT_EVERY_CASE=1.
# The usual run has each method in the options layout, and each form in both.
CASES = (
    EVERY_CASE
    if os.environ.get("PENCHANT_EVERY_CASE")
    else [
        *(("options", method) for method in METHODS),
        *(("steps", method) for method in ("personal", "pooled", "clusters:standard", "embedding:pairwise", "memory")),
        ("options", "pooled:pairwise"),
        ("options", "lstm:standard"),
    ]
)


@pytest.fixture(
    scope="module",
    params=[pytest.param(case, id="-".join(case), marks=pytest.mark.xdist_group(group_of(case))) for case in CASES],
)
def case(request):
    return request.param


@pytest.fixture
def model(case):
    return model_of(*case)


@pytest.fixture
def strangers(case):
    return LOGS[case[0]](people=12, seed=1)


def same(one, other, tolerance=0.0):
    assert_frame_equal(one, other, rel_tol=0, abs_tol=tolerance)


def with_other_answers(table, where):
    """Another answer and another reward, wherever there is another to give."""
    reward = pl.when(where).then(pl.col("reward").fill_null(0) + 5).otherwise("reward").alias("reward")
    if "chosen" in table.columns:
        moved = pl.col("chosen").shift(1, fill_value=pl.col("chosen").last()).over(KEY)
        return table.with_columns(reward, chosen=pl.when(where).then(moved).otherwise("chosen"))
    moved = pl.col("action").replace({"left": "right", "right": "left", "wait": "left"})
    return table.with_columns(reward, action=pl.when(where).then(moved).otherwise("action"))


def test_probabilities_sum_to_one_over_what_is_on_offer(model, strangers):
    predicted = model.predict(strangers)
    if "option" not in strangers.columns:
        strangers = strangers.with_columns(option=pl.col("available").fill_null(list(model.actions))).explode("option")
    assert predicted.columns == [*KEY, "option", "probability"]
    assert sorted(predicted.drop("probability").rows()) == sorted(strangers.select(*KEY, "option").rows())
    assert predicted["probability"].min() > 0
    assert np.allclose(predicted.group_by(KEY).agg(pl.sum("probability"))["probability"], 1, atol=1e-12, rtol=0)


def test_it_predicts_better_than_chance(model, strangers):
    chance = model.predict(strangers).group_by(KEY).len()["len"].log().mean()
    assert log_loss(model, strangers) < chance + 0.03


def test_predicting_changes_nothing(model, strangers):
    before, person = model.predict(strangers), model.meet(first_people(strangers, 1))
    (_, one, *_), (_, another, *_), *_ = decisions(first_people(strangers, 1))
    expected = person.predict(one)
    person.predict(another)
    assert person.predict(one) == expected
    same(model.predict(strangers), before)


@pytest.mark.parametrize("cut", [0, 3, 7])
def test_a_decision_and_what_follows_never_change_its_prediction(model, strangers, cut):
    number = pl.col("person").is_not_null() & pl.struct(KEY).is_first_distinct()
    place = number.cum_sum().over("person") - 1
    feature = "price" if "price" in strangers.columns else "offset"
    changed = with_other_answers(strangers.with_columns(place=place), pl.col("place") >= cut)
    changed = changed.with_columns(
        pl.when(pl.col("place") > cut).then(-pl.col(feature)).otherwise(feature).alias(feature)
    )
    original, altered = model.predict(strangers), model.predict(changed.drop("place"))
    same(altered.filter(place <= cut), original.filter(place <= cut))
    assert not altered.equals(original)


def test_other_people_change_nothing(model, strangers):
    alone = model.predict(first_people(strangers, 1))
    same(alone, model.predict(strangers).head(alone.height), 1e-5)


def test_a_question_is_predicted_and_teaches_nothing(model, strangers):
    asked, answer = pl.col("step") == 2, "chosen" if "chosen" in strangers.columns else "action"
    predicted = model.predict(strangers.with_columns(pl.when(~asked).then(answer).alias(answer)))
    same(predicted.filter(~asked), model.predict(strangers.filter(~asked)), 1e-5)
    assert predicted.filter(asked).height == model.predict(strangers).filter(asked).height


def test_live_use_equals_batch_replay(model, strangers):
    for history in strangers.partition_by("person")[:3]:
        labels, chances = zip(*live_predictions(model.meet(), history), strict=True)
        replayed = model.predict(history)
        assert list(labels) == replayed["option"].to_list()
        assert np.allclose(chances, replayed["probability"], atol=2e-5)


def test_a_model_and_a_person_survive_saving(model, strangers, tmp_path):
    model.save(tmp_path / "model")
    loaded = penchant.load(tmp_path / "model")
    same(loaded.predict(strangers), model.predict(strangers))
    history = first_people(strangers, 1)
    person = model.meet(history)
    person.save(tmp_path / "person")
    assert (tmp_path / "person").stat().st_size < 4000
    assert live_predictions(loaded.resume(tmp_path / "person"), history) == live_predictions(person, history)


def test_people_carried_between_runs_match_one_run(model, strangers, tmp_path):
    early = (pl.col("episode") == pl.col("episode").first().over("person")) & (pl.col("step") < 3)
    model.predict(strangers.filter(early), save_people=tmp_path / "people")
    same(
        model.predict(strangers.filter(~early), people=tmp_path / "people"),
        model.predict(strangers).filter(~early),
        2e-5,
    )


def test_the_seed_alone_decides_a_fit_whatever_the_row_order_and_names(case, model, strangers):
    def disguised(table):
        names = table["person"].unique().sort()
        aliases = [f"x{number}" for number in np.random.default_rng(0).permutation(len(names))]
        shuffled = table.sample(fraction=1.0, shuffle=True, seed=0).select(reversed(table.columns))
        return shuffled.with_columns(pl.col("person").replace_strict(names, aliases)), dict(
            zip(aliases, names, strict=True)
        )

    refitted = penchant.fit(disguised(LOGS[case[0]]())[0], case[1])
    expected = model.predict(strangers)
    same(refitted.predict(strangers), expected)
    table, real_names = disguised(strangers)
    unmasked = model.predict(table).with_columns(pl.col("person").replace_strict(real_names))
    same(unmasked.sort("person", maintain_order=True), expected, 1e-5)
