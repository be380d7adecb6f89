"""What is particular to each of the paper's methods and forms."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import penchant
from penchant import InputError
from tests.logs import LOGS, decisions, first_people, log_loss, model_of, shopping

STRANGERS = shopping(people=12, seed=1)


def grouped(layout, method):
    return pytest.param(layout, method, marks=pytest.mark.xdist_group(f"{layout}-{method}"))


def with_dials(model, **dials):
    return replace(model, weights=model.weights | {name: np.array(value, np.float32) for name, value in dials.items()})


@pytest.mark.parametrize(
    ("layout", "method"),
    [
        *(
            grouped("options", method)
            for method in ("clusters", "mixture", "embedding", "shift", "lstm", "embedding-lstm")
        ),
        grouped("steps", "clusters:standard"),
        grouped("steps", "embedding:pairwise"),
    ],
)
def test_watching_a_person_beats_pooling(layout, method):
    strangers = LOGS[layout](people=12, seed=1)
    assert log_loss(model_of(layout, method), strangers) < 0.8 * log_loss(model_of(layout, "pooled"), strangers)


@pytest.mark.xdist_group("options-embedding")
def test_with_no_step_size_an_embedding_never_adapts():
    model, history = with_dials(model_of("options", "embedding"), step_size=0), first_people(STRANGERS, 1)
    _, situation, *_ = next(decisions(history))
    assert model.meet(history).predict(situation) == model.meet().predict(situation)
    assert "embeddings" not in model.weights


@pytest.mark.xdist_group("options-shift")
def test_shift_is_pooled_until_a_step_is_small_and_then_never_again():
    model = model_of("options", "shift")
    history = first_people(STRANGERS, 1).filter(pl.len().over("episode", "step") > 1)

    def chances(epsilon):
        predicted = with_dials(model, epsilon=epsilon, step_size=0.3).predict(history)
        return predicted.group_by("episode", "step", maintain_order=True).agg("probability")["probability"].to_list()

    pooled, personal, waits = chances(0), chances(1e9), []
    for epsilon in np.geomspace(10, 1e-5, 19):
        shifting = chances(epsilon)
        waits.append(sum(ours == theirs for ours, theirs in zip(shifting, pooled, strict=True)))
        assert shifting == pooled[: waits[-1]] + personal[waits[-1] :]
    assert waits == sorted(waits)
    assert waits[0] == 1
    assert len(set(waits)) > 2


@pytest.mark.xdist_group("options-embedding")
def test_alternating_training_learns_too():
    model = penchant.fit(shopping(), "embedding", alternate=True, validation=shopping(people=12, seed=2))
    assert log_loss(model, STRANGERS) < 0.8 * log_loss(model_of("options", "pooled"), STRANGERS)
    assert not np.array_equal(model.weights["option"], model_of("options", "embedding").weights["option"])


def test_the_standard_form_refuses_anonymous_options_and_names_the_others():
    with pytest.raises(InputError, match=r"anonymous.*--form scored or --form pairwise"):
        penchant.fit(shopping().with_columns(option=pl.int_range(pl.len())), "pooled", form="standard")


@pytest.mark.parametrize(
    ("method", "keywords", "message"),
    [
        ("personal", {"form": "pairwise"}, "--form does not apply to 'personal'"),
        ("personal:standard", {}, "only the scored form"),
        ("lstm", {"alternate": True}, "It is for 'embedding'"),
        ("lstm:pairs", {}, "Did you mean 'pairwise'"),
        ("lstm", {"alpha": 2.0}, "infinite unless"),
        ("lstm", {"smoothing": 1.0}, "below 1"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(method, keywords, message):
    with pytest.raises(InputError, match=message):
        penchant.fit(shopping(), method, **keywords)


def test_actions_with_like_effects_get_like_embeddings():
    rng, moves = (
        np.random.default_rng(0),
        {"east": (1, 0), "right": (1, 0), "west": (-1, 0), "left": (-1, 0), "north": (0, 1)},
    )
    actions = rng.choice(list(moves), (100, 8))
    steps = np.array([[moves[action] for action in episode] for episode in actions])
    x, y = (np.cumsum(steps, axis=1) - steps + rng.normal(size=(100, 1, 2))).reshape(-1, 2).T
    table = penchant.action_embeddings(
        pl.DataFrame({"episode": np.arange(800) // 8, "action": actions.ravel(), "x": x, "y": y})
    )
    vectors = {action: np.array(vector) for action, *vector in table.rows()}
    gaps = {
        (one, other): np.linalg.norm(vectors[one] - vectors[other]) for one in moves for other in moves if one < other
    }
    alike = [gaps.pop(("east", "right")), gaps.pop(("left", "west"))]
    assert max(alike) < 0.3 * min(gaps.values())
