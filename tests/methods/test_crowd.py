import jax
import numpy as np
import polars as pl
import pytest

import penchant
from tests.logs import BRANDS, KEYS, MOVES, driving, keyboard, model_of, shopping

COUNT = 70


def shelves(rng):
    shape = (COUNT, len(BRANDS))
    return {
        "option": BRANDS,
        "available": (rng.random(shape) < 0.6) | (np.arange(4) == rng.integers(4, size=(COUNT, 1))),
        "price": rng.uniform(1, 9, shape),
        "quality": np.where(rng.random(shape) < 0.1, np.nan, rng.normal(size=shape)),
        "organic": rng.random(shape) < 0.5,
        "colour": rng.choice(np.array(["red", "green", None]), shape),
        "age": rng.integers(20, 70, COUNT),
    }


def as_dicts(situations, row):
    grids = {
        name: np.broadcast_to(np.reshape(own, (-1, 1)) if name == "age" else own, (COUNT, 4))
        for name, own in situations.items()
    }
    return [{name: own[row].tolist()[place] for name, own in grids.items()} for place in range(4)]


@pytest.mark.parametrize(
    "method",
    [
        pytest.param("personal", marks=pytest.mark.xdist_group("options-personal")),
        pytest.param("memory", marks=pytest.mark.xdist_group("numba")),
    ],
)
def test_a_crowd_is_its_people_one_by_one(method):
    model, rng = model_of("options", method), np.random.default_rng(0)
    people = [model.meet(shopping(1)), *(model.meet() for _ in range(COUNT - 1))]
    crowd = penchant.Crowd(people)
    for turn in range(3):
        situations, rewards = shelves(rng), rng.normal(size=COUNT)
        chances, picks = (
            crowd.predict(situations),
            np.array(BRANDS)[(rng.random((COUNT, 4)) * situations["available"]).argmax(axis=1)],
        )
        for row, person in enumerate(people):
            alone = person.predict(options := as_dicts(situations, row))
            assert chances[row] == pytest.approx([alone.get(brand, 0) for brand in BRANDS], abs=1e-4)
            person.observe(options, picks[row], rewards[row])
        crowd.observe(situations, picks, rewards)
        crowd.new_episode(who=[turn])
        people[turn].new_episode()
    assert crowd[2].state == pytest.approx(people[2].state, abs=1e-4)


@pytest.mark.xdist_group("steps-personal")
def test_some_of_a_crowd_can_be_served_alone():
    model = model_of("steps")
    crowd, person, seen = penchant.Crowd([model.meet()] * 5), model.meet(), {"offset": 1.0, "light": "red"}
    crowd.observe(pl.DataFrame([seen, seen]), ["left", "right"], who=[3, 1])
    person.observe(seen, "left")
    chances = crowd.predict(seen | {"available": [True, True, False]})
    assert chances[3] == pytest.approx([*person.predict(seen | {"available": MOVES[:2]}).values(), 0], abs=1e-5)
    assert chances[3, 0] > chances[0, 0] == chances[4, 0] > chances[1, 0]
    for given, message in (
        ((seen, ["left", "up"], None, [0, 1]), "row 1 is not one of"),
        ((seen, ["left", "left"], None, [0, 0]), "twice"),
        ((seen, ["left"], None, [9]), "places below 5"),
        ((seen | {"offset": [1, 2]}, "left"), r"shape \(2,\)"),
        (({"offset": 1}, "left"), "no column 'light'"),
    ):
        with pytest.raises(penchant.InputError, match=message):
            crowd.observe(*given)
    assert not crowd[0].state.any()


@pytest.mark.xdist_group("several")
def test_a_crowd_may_take_several_actions():
    model = penchant.fit(keyboard().drop("truth"))
    crowd, person = penchant.Crowd([model.meet()] * 2), model.meet()
    crowd.observe({"light": [0.5, 1]}, [[1, 0, 0, 1], [0, 0, 0, 0]])
    person.observe({"light": 0.5}, [KEYS[0], KEYS[3]])
    assert crowd.predict({"light": 0})[0] == pytest.approx([*person.predict({"light": 0}).values()], abs=1e-5)


@pytest.mark.xdist_group("amounts")
def test_a_crowd_may_give_amounts():
    model = penchant.fit(driving().drop("truth"))
    crowd, person = penchant.Crowd([model.meet()] * 2), model.meet()
    crowd.observe({"gap": [0.5, 1]}, [[2, 400], [0, 600]])
    person.observe({"gap": 0.5}, [2, 400])
    assert crowd.predict({"gap": 1}).mean[0] == pytest.approx(person.predict({"gap": 1}).mean, rel=1e-3)


@pytest.mark.xdist_group("options-personal")
def test_nothing_is_compiled_again_for_new_lengths_counts_or_crowds(caplog):
    model, rng = model_of("options"), np.random.default_rng(0)

    def use(people, options):
        model.predict(shopping(people, seed=options))
        model.meet().predict([{"price": place, "quality": 0, "organic": 1, "age": 30} for place in range(options)])
        penchant.Crowd([model.meet()] * people).predict({name: own[:people] for name, own in shelves(rng).items()})

    with jax.log_compiles():
        for sizes in ((5, 2), (COUNT, 9)):
            use(*sizes)
        caplog.clear()
        for sizes in ((7, 3), (16, 4), (37, 11), (66, 16)):
            use(*sizes)
        assert "Compiling" not in caplog.text
        jax.jit(lambda x: x + 1)(1.0)
        assert "Compiling" in caplog.text
