"""Forecasting an episode's result, from the situation and from what a frozen action model believed of the person."""

from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np

from penchant.learning import training
from penchant.learning.chunks import NEW_EPISODE, NEW_PERSON, WEIGHT, Chunk, Decisions, Shape
from penchant.learning.inputs import inputs_of
from penchant.learning.layers import along_time, dense, leading, squash, stacked
from penchant.learning.network import BASE_LINEAR, BASE_OUTPUT, HIDDEN, INNER, Network
from penchant.learning.packing import Shapes
from penchant.learning.recurrence import lstm
from penchant.learning.running import Predictor, Ran
from penchant.learning.threads import Advance
from penchant.learning.weights import Arrays, Prior, Weights, under

WIDTH, UNITS, MOST_STEPS = 32, 16, 1000
EVIDENCE = 3.0
"""All the decisions of an episode share one result, so together they count as only this many."""


@dataclass(frozen=True)
class Forecaster:
    """Its output is the log-odds of a result that is 0 or 1, or else the result less `centre`, over `scale`."""

    shape: Shape
    figures: int
    """How many figures of the action model's reading it takes."""
    binary: bool
    centre: float = 0.0
    scale: float = 1.0
    recurrent: bool = False
    in_bulk = False

    @classmethod
    def of(cls, shape: Shape, figures: int, results: np.ndarray, recurrent: bool = False) -> "Forecaster":
        known = results[~np.isnan(results)]
        if np.isin(known, (0, 1)).all():
            return cls(shape, figures, True, recurrent=recurrent)
        return cls(shape, figures, False, float(known.mean()), float(known.std()) or 1.0, recurrent)

    def result(self, output: np.ndarray) -> np.ndarray:
        return (1 + np.tanh(output / 2)) / 2 if self.binary else self.centre + self.scale * output

    def state_shapes(self) -> Shapes:
        return {"outcome.step": (), "outcome.cell": (2, UNITS * self.recurrent)}

    def fit(
        self,
        fixed: Arrays,
        decisions: Decisions,
        readings: np.ndarray,
        results: np.ndarray,
        rng: np.random.Generator,
        advance: Advance,
    ) -> Arrays:
        """`readings` and `results` have a row for each of `decisions.index()`, and ride in its head."""
        index, readings = decisions.index(), readings[:, : self.figures]
        heads = np.pad(decisions.heads, ((0, 0), (0, self.figures + 1)))
        heads[index, self.shape.head :] = np.column_stack(
            [readings, np.nan_to_num((results - self.centre) / self.scale)]
        )
        heads[index, WEIGHT] = ~np.isnan(results) / training.CHUNK_LENGTH
        spread = np.stack([readings.mean(axis=0), np.maximum(readings.std(axis=0), 0.02)]).astype(np.float32)
        budget = training.Budget.for_data(decisions)
        budget = replace(budget, steps=min(budget.steps, MOST_STEPS))
        chunks = replace(decisions, heads=heads).stream(training.CHUNK_LENGTH * budget.stride, budget.lanes, rng)
        episodes = (heads[index, NEW_EPISODE] * ~np.isnan(results)).sum()
        learned = training.train(self, fixed | {"readings": spread}, chunks, EVIDENCE * episodes, budget, rng, advance)
        return under("outcome", learned, fixed)

    def losses(self, weights: Weights, state: Arrays, chunk: Chunk) -> tuple[Arrays, jax.Array]:
        heads, reading, (result,) = jnp.split(chunk.heads, [self.shape.head, self.shape.head + self.figures])
        state, output = self.outputs(weights, state, chunk._replace(heads=heads), reading)
        if self.binary:
            return state, jax.nn.softplus(output) - result * output
        noise = weights.learned("noise", (), Prior(1.0, noisy=False))
        return state, ((output - result) * jnp.exp(-noise)) ** 2 / 2 + noise

    def outputs(self, weights: Weights, state: Arrays, chunk: Chunk, reading: jax.Array) -> tuple[Arrays, jax.Array]:
        inputs, fresh = inputs_of(weights, self.shape, chunk), chunk.fresh
        count, steps = along_time(
            lambda count, now: (count * (1 - now[0]) + now[1], count * (1 - now[0])),
            state["outcome.step"],
            (fresh, chunk.answered),
        )
        centre, scale = (leading(each, 3) for each in weights.fixed("readings"))
        known = stacked(squash((reading[: self.figures] - centre) / scale), jnp.log1p(steps[None]) / 2 - 1)
        context = jax.nn.hard_silu(Network(self.shape, WIDTH, 1).of_situation(weights, "context", inputs, known, WIDTH))
        features, cell = context, state["outcome.cell"]
        if self.shape.option.numbers or self.shape.directed:
            own = stacked(inputs.option.levels, inputs.option.bins, inputs.contrasts, inputs.directed[:, 0])
            hidden = (
                dense(weights, "option", own, WIDTH, HIDDEN) + dense(weights, "shared", context, WIDTH, INNER)[:, None]
            )
            total, offered = (jax.nn.hard_silu(hidden) * chunk.offered).sum(axis=1), chunk.offered.sum(axis=0)
            features = stacked(features, total / jnp.maximum(offered, 1), 2 * total / self.shape.widest)
        if self.recurrent:
            drive = dense(weights, "lstm", features, 4 * UNITS, HIDDEN)
            cell, recalled = lstm(weights, cell, drive, chunk._replace(heads=chunk.heads.at[NEW_PERSON].set(fresh)))
            features = stacked(features, recalled)
        plain = stacked(jnp.ones_like(steps[None]), inputs.situation.levels, known)
        output = dense(weights, "output", features, 1, BASE_OUTPUT) + dense(
            weights, "linear", plain, 1, replace(BASE_LINEAR, pace=1.0)
        )
        return {"outcome.step": count, "outcome.cell": cell}, output[0]


@dataclass(frozen=True)
class Forecasting:
    """An action model, whose reading begins with a forecaster's output."""

    actor: Predictor
    forecaster: Forecaster

    @property
    def shape(self) -> Shape:
        return self.actor.shape

    def state_shapes(self) -> Shapes:
        return {**self.actor.state_shapes(), **self.forecaster.state_shapes()}

    def run(self, weights: Weights, state: Arrays, chunk: Chunk) -> Ran:
        ran = self.actor.run(weights, {name: state[name] for name in self.actor.state_shapes()}, chunk)
        own, output = self.forecaster.outputs(weights.under("outcome"), state, chunk, ran.reading)
        return Ran(ran.state | own, ran.prediction, stacked(output[None], ran.reading))
