"""The default method against processes whose answer is known."""

import numpy as np
import polars as pl
import pytest

import penchant
from tests.logs import LOGS, decisions, first_people, follows_rule, log_loss, model_of, shopping

pytestmark = pytest.mark.xdist_group("options-personal")


@pytest.mark.parametrize("layout", LOGS)
def test_knowing_the_person_beats_pooling_by_far(layout):
    strangers = LOGS[layout](people=12, seed=1)
    assert log_loss(model_of(layout), strangers) < 0.6 * log_loss(model_of(layout, "pooled"), strangers)


def test_pooled_ignores_history():
    model, history = model_of("options", "pooled"), first_people(shopping(), 1)
    _, situation, *_ = next(decisions(history))
    assert model.meet(history).predict(situation) == model.meet().predict(situation)


def test_another_seed_gives_another_fit():
    strangers = shopping(people=12, seed=1)
    assert not penchant.fit(shopping(), seed=1).predict(strangers).equals(model_of("options").predict(strangers))


def offers(qualities, **changes):
    shared = {"price": 5.0, "organic": True, "colour": "red", "age": 40}
    return [{"option": name, "quality": quality} | shared | changes for name, quality in qualities.items()]


@pytest.mark.parametrize("favourite", ["fine", "poor"])
def test_unseen_options_and_categories_are_scored_by_their_features(favourite):
    person = model_of("options").meet()
    for step in range(6):
        names = {f"fine{step}": 1.0, f"poor{step}": -1.0}
        person.observe(offers(names, colour="mauve"), f"{favourite}{step}")
    assert person.predict(offers({"fine": 1.0, "poor": -1.0}, colour="mauve"))[favourite] > 0.85


def test_a_person_who_changes_is_followed():
    person, situation = model_of("options").meet(), offers({"acme": 1.0, "bolt": -1.0})
    for choice in ["acme"] * 30 + ["bolt"] * 10:
        person.observe(situation, choice)
    assert person.predict(situation)["bolt"] > 0.7


def test_more_options_than_were_ever_offered():
    chances = model_of("options").meet(first_people(shopping(), 1)).predict(offers({n: n / 50 - 1 for n in range(100)}))
    assert sum(chances.values()) == pytest.approx(1)
    assert chances[0] > 5 * chances[99]


@pytest.mark.parametrize("extreme", [1e300, -1e300, 1e-300])
def test_extreme_values_give_probabilities(extreme):
    person = model_of("options").meet()
    situation = offers({"acme": extreme, "bolt": 0.0}, age=extreme)
    person.observe(situation, "bolt", reward=extreme)
    assert sum(person.predict(situation).values()) == pytest.approx(1)


def test_a_history_of_50_000_is_replayed_whole_beside_short_ones():
    one = first_people(shopping(), 1)
    long = pl.concat([one] * (50_000 // one.n_unique(["episode", "step"]) + 1))
    long = long.with_columns(
        person=pl.lit("long"), episode=pl.lit(0, pl.Int64), step=pl.struct("episode", "step").rle_id().cast(pl.Int64)
    )
    predicted = model_of("options").predict(pl.concat([long, shopping(people=12, seed=1)])).filter(person="long")
    assert predicted.height == long.height
    late = long.tail(1000).filter(chosen=1).join(predicted, on=["step", "option"])
    assert late["probability"].mean() > 0.65


def test_a_direction_holds_even_against_the_data():
    model = penchant.fit(shopping(), increasing="price", decreasing=["quality"])
    person = model.meet(shopping().filter(person="p001"))
    for name, sign in (("price", 1), ("quality", -1)):
        rival, own = offers({"bolt": 0.0, "acme": 0.0})
        chances = [person.predict([rival, own | {name: value}])["acme"] for value in np.linspace(-20, 20, 81)]
        assert (sign * np.diff(chances) >= -1e-6).all()
        assert chances[0] != chances[-1]


def test_habit_is_learned_among_more_options_than_there_are_slots():
    def loyal(seed):
        rng, rows = np.random.default_rng(seed), []
        for person in range(60):
            favourite = rng.integers(200)
            for step in range(10):
                others = rng.choice(np.delete(np.arange(200), favourite), 3, replace=False)
                rows += [(person, step, option, int(option == favourite)) for option in (favourite, *others)]
        return pl.DataFrame(rows, ["person", "step", "option", "chosen"], orient="row")

    model = penchant.fit(loyal(0))
    strangers = loyal(1).with_columns(pl.col("option") + 1000)
    predicted = strangers.join(model.predict(strangers), on=["person", "step", "option"]).filter(chosen=1)
    assert predicted.filter(step=0)["probability"].to_list() == pytest.approx([0.25] * 60)
    assert predicted.filter(pl.col("step") > 0)["probability"].min() > 0.85
    person = model.meet()
    person.observe([{"option": 7}, {"option": "new"}], "new")
    assert person.predict([{"option": 150}, {"option": "new"}])["new"] > 0.85


def test_rewards_are_learned_and_a_new_episode_clears_them():
    rng, rows = np.random.default_rng(0), []
    for person in range(20):
        for episode in range(5):
            action = rng.integers(2)
            for step in range(8):
                rows.append((person, episode, step, action, reward := rng.integers(2)))
                action = action if reward else 1 - action
    model = penchant.fit(pl.DataFrame(rows, ["person", "episode", "step", "action", "reward"], orient="row"))
    for reward, expected in ((1, 0), (0, 1)):
        person = model.meet()
        person.observe({}, 0, reward=reward)
        assert person.predict({})[expected] > 0.9
        person.new_episode()
        assert 0.25 < person.predict({})[expected] < 0.75


def test_three_schedules_are_enough_to_learn_three_rules():
    model, strangers = penchant.fit(penchant.simulate(people=3, seed=5)), penchant.simulate(people=12, seed=6)
    predicted = strangers.join(model.predict(strangers), on=["person", "step", "option"])
    unforced = predicted.filter(pl.len().over("person", "step") > 1)
    assert (
        unforced.filter(pl.col("probability") == pl.max("probability").over("person", "step"))["chosen"].mean() > 0.75
    )


def test_a_model_schedules_in_the_style_of_the_person_it_watched():
    model, watched = penchant.fit(penchant.simulate(people=15, seed=5)), penchant.simulate(people=3, seed=6)
    for person in range(3):
        made = penchant.simulate(people=4, planner=model.meet(watched.filter(person=person)), seed=7)
        obeyed = follows_rule(made).mean(axis=(0, 1))
        assert obeyed.argmax() == person
        assert obeyed[person] > 0.9
