from functools import cache

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax

import penchant
from benchmarks.mixed_logit_people import World
from penchant.analysis import kinds
from penchant.analysis.profiles import _ratios
from tests.logs import follows_rule, model_of, shopping, steering

pytestmark = pytest.mark.xdist_group("profiles")
WORLD = World(means=(-1.0, 1.0, 0.5), spreads=(0.6, 1.0, 0.0))


@cache
def fitted():
    rng = np.random.default_rng(0)
    log = WORLD.log(true := WORLD.people(200, rng), 20, rng)
    return penchant.fit(log), log, true


def figures(table, people):
    return (table[name].to_numpy().reshape(people, -1) for name in ("effect", "low", "high"))


def test_effects_are_near_the_exact_posterior_and_their_intervals_hold():
    model, log, true = fitted()
    profile = penchant.profile(model, log)
    effect, low, high = figures(profile.effects, 200)
    assert profile.effects.columns == ["person", "feature", "effect", "low", "high"]
    assert np.sqrt(np.mean((effect - WORLD.posterior_means(log, 1024)) ** 2)) < 0.15
    assert 0.85 < np.mean(((low < true) & (true < high))[:, :2]) < 0.95
    population = profile.population.head(3)
    assert population["effect"].to_list() == pytest.approx(true.mean(axis=0), abs=0.12)
    assert population["spread"].to_list() == pytest.approx(WORLD.spreads, abs=0.2)
    assert population["reliability"][1] > 0.65 > 0.3 > population["reliability"][2]
    assert len(profile.kinds) == 1


def test_a_person_alone_is_seen_against_the_models_population():
    model, log, _ = fitted()
    alone, among = (penchant.profile(model, each).effects.filter(person=7) for each in (log.filter(person=7), log))
    for name in ("effect", "low", "high"):
        assert alone[name].to_list() == pytest.approx(among[name].to_list(), abs=0.35)


def test_effects_are_in_the_users_units():
    model, log, _ = fitted()
    cents = log.with_columns(x0=100 * pl.col("x0") + 5000)
    plain, scaled = penchant.profile(model, log, price="x0"), penchant.profile(penchant.fit(cents), cents, price="X0")
    assert (scaled.population["effect"][:3] * pl.Series([100, 1, 1])).to_list() == pytest.approx(
        plain.population["effect"][:3].to_list(), rel=1e-3
    )
    assert scaled.population["wtp"][1] == pytest.approx(100 * plain.population["wtp"][1], rel=1e-3)
    assert plain.population["wtp"][1] == pytest.approx(1, abs=0.2)


def test_willingness_to_pay_is_blank_just_where_the_price_might_not_matter():
    model, log, _ = fitted()
    effects = penchant.profile(model, log, price="x1").effects
    price = effects.filter(feature="x1")
    unsure = ((price["low"] < 0) & (price["high"] > 0)).to_list()
    assert 10 < sum(unsure) < 190
    assert effects.filter(feature="x0")["wtp"].is_null().to_list() == unsure
    with pytest.raises(penchant.InputError, match="Did you mean 'x0'"):
        penchant.profile(model, log, price="x00")


def test_the_interval_of_a_ratio_holds_nine_times_in_ten():
    top, bottom = np.random.default_rng(0).multivariate_normal([2, 4], [[1, 0.3], [0.3, 0.5]], 20_000).T
    _, low, high = _ratios(top, 1.0, bottom, 0.5, 0.3)
    assert np.mean((low < 0.5) & (high > 0.5)) == pytest.approx(0.9, abs=0.01)


def test_a_feature_that_the_others_fix_is_named_and_left_out():
    model, log, _ = fitted()
    profile = penchant.profile(model, log.with_columns(x2=pl.col("x0") - pl.col("x1")))
    assert profile.unidentified == ("x2",)
    assert set(profile.effects["feature"]) == {"x0", "x1"}


def test_each_persons_log_likelihood_is_that_of_their_predictions():
    model, log, _ = fitted()
    people = penchant.profile(model, log).people
    picks = model.predict(log).filter(log["chosen"] == 1).group_by("person").agg(pl.col("probability").log().sum())
    assert people["log_likelihood"].to_list() == pytest.approx(picks.sort("person")["probability"].to_list(), abs=1e-3)
    assert people.select(pl.sum_horizontal("^component_.*$")).to_series().to_list() == pytest.approx(
        [1] * 200, abs=1e-4
    )


def test_what_if_gives_the_true_shares_and_their_change():
    model, log, true = fitted()
    x = np.array([[0.0, 1, 0], [0.5, 0, 1], [-1, -1, 0]])
    line_up = pl.DataFrame(x, WORLD.features, orient="row")
    table = penchant.what_if(model, log, line_up=line_up.to_dicts(), change="1:x0+100%")
    before, after = (softmax(true @ own.T, axis=1).mean(axis=0) for own in (x, x + np.outer([0, 0.5, 0], [1, 0, 0])))
    assert table["before"].to_list() == pytest.approx(before, abs=0.06)
    assert table["change"].to_list() == pytest.approx(after - before, abs=0.04)
    assert (table["low"] < table["share"]).all()
    assert table["change_high"][1] < 0
    doubled = pl.when(option=1).then(2 * pl.col("x0")).otherwise("x0").alias("x0")
    assert penchant.what_if(model, log, line_up=line_up, change=doubled).equals(table)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"change": "x9*2"}, "must look like"),
        ({"change": "bus:x0*2"}, "names no option"),
        ({"change": "x0*lots"}, "must be a number"),
        ({"change": "x0/0"}, "infinities"),
        ({"change": pl.col("chosen") * 2}, "Alias it"),
        ({"line_up": [{"x0": 1}]}, "no column 'x1'"),
    ],
)
def test_a_bad_what_if_is_refused(given, message):
    with pytest.raises(penchant.InputError, match=message):
        penchant.what_if(*fitted()[:2], **given)


def test_sampled_people_differ_as_the_real_ones_do():
    model, log, _ = fitted()
    made_up = penchant.sample(model, log, people=300, seed=1)
    assert made_up.equals(penchant.sample(model, log, people=300, seed=1))
    population = penchant.profile(model, made_up).population.head(3)
    assert population["effect"].to_list() == pytest.approx(WORLD.means, abs=0.25)
    assert population["spread"].to_list() == pytest.approx(WORLD.spreads, abs=0.3)


def test_the_question_asked_is_about_what_is_not_known():
    person = fitted()[0].meet()
    candidates = [[{"x0": 0, "x1": 0, "x2": 0} | {name: value} for value in (-1.5, 0, 1.5)] for name in WORLD.features]
    candidates[0] = [{"x0": value, "x1": 0, "x2": 0} for value in (2, 2, 2)]
    assert penchant.ask(person, candidates) is candidates[1]
    assert not person.state.any()
    with pytest.raises(penchant.InputError, match="0 candidates"):
        penchant.ask(person, [])


@pytest.mark.xdist_group("scheduling")
def test_three_kinds_of_scheduler_are_found_and_described():
    log = penchant.simulate(people=90, seed=1)
    profile = penchant.profile(penchant.fit(penchant.simulate(people=60)), log)
    pairs = (
        profile.people.with_columns(rule=follows_rule(log).mean(axis=1).argmax(axis=1)).group_by("kind", "rule").len()
    )
    assert len(profile.kinds) == 3
    assert pairs["len"].top_k(3).sum() >= 88
    starts = sorted(" ".join(words.replace(";", "").split()[:3]) for words in profile.kinds["description"])
    assert starts == ["Prefers high crowd", "Prefers low distance", "Prefers low time_left"]


@pytest.mark.parametrize("count", [1, 2, 5])
@pytest.mark.parametrize("people", [60, 1000])
def test_as_many_kinds_are_found_as_there_are(count, people):
    rng = np.random.default_rng(count)
    means = 7 * np.eye(6)[np.arange(people) % count] + rng.normal(size=(people, 6))
    assert kinds.memberships(means, np.full_like(means, 0.1)).shape == (people, count)
    assert kinds.memberships(means, np.full_like(means, 0.1), 3).shape == (people, 3)


@pytest.mark.xdist_group("steps-personal")
def test_a_steps_log_has_effects_for_each_action():
    profile = penchant.profile(model_of("steps"), steering())
    right = profile.effects.filter(action="right", feature="offset")
    assert ((right["effect"] > 0) == (right["person"] % 2 == 1)).all()
    assert len(profile.kinds) == 2
    assert "when offset is" in profile.kinds["description"][0]


@pytest.mark.xdist_group("options-pooled")
def test_a_pooled_model_gives_everyone_the_same_effects():
    effects = penchant.profile(model_of("options", "pooled"), shopping()).effects.filter(feature="price")
    assert effects["effect"].std() < 1e-4
    assert effects["high"].max() < 0
