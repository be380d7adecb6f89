"""Every question can be put to a model of each kind of answer, and to methods with no belief."""

import polars as pl
import pytest

import penchant
from tests.logs import baskets, driving, keyboard, model_of, shopping, steering


def compound():
    return steering().drop("available").with_columns(action=pl.struct(move="action", lamp=pl.col("offset") > 0))


CASES = {
    "several": (lambda: keyboard().drop("truth"), {}, "light+1"),
    "baskets": (lambda: baskets().drop("truth"), {"several": True}, "acme:price*2"),
    "amounts": (lambda: driving().drop("truth"), {}, "gap+1"),
    "compound": (compound, {}, "light=red"),
}


def check(model, log, change):
    profile = penchant.profile(model, log)
    assert (
        (profile.effects["low"] <= profile.effects["effect"]) & (profile.effects["effect"] <= profile.effects["high"])
    ).all()
    assert profile.people["log_likelihood"].is_finite().all()
    shares = penchant.what_if(model, log, change=change)
    assert (shares["low"] < shares["high"]).all()
    assert shares["change"].abs().max() > 0
    made_up = penchant.sample(model, log, people=3)
    assert model.predict(made_up)["person"].n_unique() == 3
    assert penchant.recognise(model, log, made_up, top=2).height == 9
    assert penchant.changes(model, made_up).columns[-1] == "evidence"
    answer = "chosen" if "chosen" in log.columns else "action"
    asked = penchant.rank_questions(model, made_up.with_columns(pl.when(pl.col("step") < 4).then(answer)))
    assert asked["worth"].max() > 0
    return profile


@pytest.mark.parametrize("case", [pytest.param(case, marks=pytest.mark.xdist_group(case)) for case in CASES])
def test_each_kind_of_answer(case):
    make, roles, change = CASES[case]
    model = penchant.fit(make(), **roles)
    population = check(model, make(), change).population.select("^action$", "feature", "effect")
    effects = {row[:-1]: row[-1] for row in population.rows()}
    truths = {
        "several": {("duck", "light"): 1, ("fire", "light"): -1, ("jump", "light"): 0},
        "baskets": {("price",): -0.4},
        "amounts": {("0", "gap"): 1, ("0", "(repeat)"): 0.6},
    }
    for term, truth in truths.get(case, {}).items():
        assert effects[term] == pytest.approx(truth, abs=0.25)


@pytest.mark.parametrize(
    "method",
    [
        pytest.param("memory", marks=pytest.mark.xdist_group("numba")),
        pytest.param("lstm", marks=pytest.mark.xdist_group("options-lstm")),
    ],
)
def test_methods_with_no_belief(method):
    check(model_of("options", method), shopping(), "price*2")


@pytest.mark.xdist_group("options-personal")
def test_a_survey_with_its_own_names_and_weights():
    heavy = pl.col("person").str.slice(1).cast(int) % 2 == 1
    table = (
        shopping()
        .with_columns(offered=1, w=pl.when(heavy).then(9).otherwise(1))
        .rename({"episode": "day", "person": "id"})
    )
    model = penchant.fit(table, person="id", episode="day", available="offered", weight="w")
    line_up = [
        {"option": name, "quality": quality, "price": 5, "organic": True, "colour": "red"}
        for name, quality in (("acme", 2), ("bolt", -2))
    ]
    weighted, plain = (penchant.what_if(model, own, line_up=line_up)["share"][0] for own in (table, table.drop("w")))
    assert (weighted, plain) == pytest.approx((0.9, 0.5), abs=0.1)
    assert model.predict(penchant.sample(model, table, people=2)).height
    assert penchant.profile(model, table).population.filter(feature="quality")["effect"].item() > 1.5
