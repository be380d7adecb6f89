"""Amounts carry on from one step to the next. An autoregression says where each is heading, and how surely.

It is fitted by least squares before training, so a network learns only what is left, in units of what is left.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from penchant.learning.chunks import NEW_EPISODE, SITUATION, Chunk, Decisions, Shape
from penchant.learning.layers import along_time, hot, merged, squash, stacked
from penchant.learning.packing import Shapes
from penchant.learning.weights import Arrays, Prior, Weights

LAGS, SITUATION_LAGS, MOST_WATCHED, MOST_STEPS = 6, 3, 32, 200_000
RATES = np.array([0.3, 0.03], np.float32)[:, None, None]
RIDGE, LEAST_UNIT, REACH, FAMILIAR = 1e-6, 1e-3, 5.0, 0.1


class Momentum(NamedTuple):
    heading: jax.Array
    unit: jax.Array
    trust: jax.Array
    """How far a network may move the heading. An episode's first steps can be too rare for it to have learned them."""
    inputs: jax.Array


def state_shapes(shape: Shape) -> Shapes:
    recent, watched = (LAGS, shape.widest), min(shape.situation.numbers, MOST_WATCHED)
    shapes = {"lags": recent, "surprises": recent, "sizes": (len(RATES), shape.widest), "depth": ()}
    return {f"momentum.{name}": own for name, own in (shapes | {"situations": (SITUATION_LAGS, watched)}).items()}


def statistics(decisions: Decisions) -> Arrays:
    """For each number of steps known so far: each dimension's coefficients and usual error. And how situations move."""
    assert decisions.answers is not None
    shape, index = decisions.shape, decisions.index()[:MOST_STEPS]
    answers = np.nan_to_num(decisions.answers[:-1].reshape(-1, shape.widest)[index]).astype(float)
    place, starts = np.arange(len(index)), decisions.heads[index, NEW_EPISODE] > 0
    depth = place - np.maximum.accumulate(place * starts)
    watched = np.nan_to_num(decisions.heads[index, SITUATION : SITUATION + min(shape.situation.numbers, MOST_WATCHED)])
    moves = np.diff(watched, axis=0, prepend=watched[:1]) * ~starts[:, None]
    paces = np.maximum(1.25 * np.abs(moves).sum(axis=0) / max((~starts).sum(), 1), 1e-4)
    plain = np.column_stack([watched, np.ones(len(index))]).clip(-REACH, REACH)
    slopes, units = np.zeros((LAGS + 1, LAGS + plain.shape[1], shape.widest)), np.ones((LAGS + 1, shape.widest))
    for lags in range(LAGS + 1):
        slopes[lags], units[lags], rows = slopes[lags - 1], units[lags - 1], place[depth >= lags]
        terms = np.r_[:lags, LAGS : slopes.shape[1]]
        # Episodes often begin unlike they go on, so each first step has its own fit if there are enough of them.
        rows = place[depth == lags] if lags < LAGS and (depth == lags).sum() > 10 * len(terms) else rows
        for dimension, own in enumerate(answers.T if len(rows) > 10 * len(terms) else ()):
            causes = np.hstack([own[rows[:, None] - 1 - np.arange(lags)], plain[rows]])
            fitted = np.linalg.solve(causes.T @ causes + RIDGE * len(rows) * np.eye(len(terms)), causes.T @ own[rows])
            slopes[lags, terms, dimension] = fitted
            units[lags, dimension] = max(np.sqrt(np.mean((own[rows] - causes @ fitted) ** 2)), LEAST_UNIT)
    shares = np.bincount(np.minimum(depth, LAGS), minlength=LAGS + 1) / len(depth)
    found = {"slopes": slopes, "units": units, "paces": paces}
    found["trust"] = np.minimum(shares / FAMILIAR, 1)
    return {f"momentum.{name}": own.astype(np.float32) for name, own in found.items()}


def momentum(weights: Weights, state: Arrays, chunk: Chunk) -> tuple[Arrays, Momentum]:
    slopes, units, paces = (weights.fixed(f"momentum.{name}") for name in ("slopes", "units", "paces"))

    trust = weights.fixed("momentum.trust") + weights.learned("momentum.boldness", (LAGS + 1,), Prior(0.1))

    def pushed(newest: jax.Array, older: jax.Array) -> jax.Array:
        return jnp.concatenate([newest[None], older[:-1]])

    def step(state: Arrays, decision: tuple[jax.Array, ...]) -> tuple[Arrays, Momentum]:
        answers, situation, fresh, answered = decision
        old = {name.removeprefix("momentum."): own * (1 - fresh) for name, own in state.items()}
        depth = hot(old["depth"] + 1, LAGS + 1)
        situations = jnp.concatenate([situation[None], old["situations"]])
        moves = (
            -jnp.diff(situations, axis=0) / paces[:, None] * (np.arange(SITUATION_LAGS)[:, None, None] < old["depth"])
        )
        plain = stacked(situation, jnp.ones((1, len(fresh)))).clip(-REACH, REACH)
        own_slopes, plain_slopes = jnp.split(jnp.tensordot(slopes, depth, (0, 0)), [LAGS])
        heading = (own_slopes * old["lags"]).sum(axis=0) + (plain_slopes * plain[:, None]).sum(axis=0)
        unit = units.T @ depth
        inputs = stacked(merged(stacked(old["lags"][:2], old["surprises"], old["sizes"])), merged(moves), depth[:-1])
        answers = jnp.where(jnp.isnan(answers), heading, answers)
        surprise = squash((answers - heading) / unit)
        new = {
            "lags": pushed(answers, old["lags"]),
            "surprises": pushed(surprise, old["surprises"]),
            "sizes": old["sizes"] + RATES * (jnp.log(jnp.abs(surprise) + 0.03) + 0.6 - old["sizes"]),
            "depth": jnp.minimum(old["depth"] + 1, LAGS),
            "situations": situations[:-1],
        }
        after = {f"momentum.{name}": jnp.where(answered, own, old[name]) for name, own in new.items()}
        return after, Momentum(heading, unit, trust @ depth, squash(inputs))

    watched = jnp.nan_to_num(chunk.heads[SITUATION : SITUATION + len(paces)])
    own = {name: array for name, array in state.items() if name.startswith("momentum.")}
    return along_time(step, own, (chunk.answers, watched, chunk.fresh, chunk.answered))
