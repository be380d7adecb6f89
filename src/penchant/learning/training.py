"""The one training loop.

It learns a Gaussian posterior over the weights: each step takes the gradient at a draw from it, and
each weight's spread follows from its curvature. Weights that the data do not pin down stay noisy and
cannot be used to memorise, so no people need be held out to decide when to stop.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
import optax

from penchant.learning.chunks import WEIGHT, Chunk, Decisions, Rows, lanes_for
from penchant.learning.compiling import compiled, in_float32
from penchant.learning.packing import Packing, Shapes
from penchant.learning.threads import Advance
from penchant.learning.weights import Arrays, Census, Prior, Weights

CHUNK_LENGTH = 16
STEPS_BETWEEN_REVIEWS = 10
REVIEWS_FROM, AVERAGING_FROM = 0.3, 0.6
"""Shares of the run: when priors start to adapt, and from when the weights are averaged."""
STARTING_CURVATURE, CURVATURE_RATE = 0.1, 0.1
NOISE = 0.5
"""Draws use this share of the posterior's spread. A diagonal Gaussian at full spread underfits."""


class Objective(Protocol):
    """What is trained. It must be hashable, and equal objectives share compiled code."""

    def __hash__(self) -> int: ...

    @property
    def in_bulk(self) -> bool:
        """See `compiled`."""

    def state_shapes(self) -> Shapes:
        """What is carried from chunk to chunk for each lane. A stranger's is all zeros."""

    def losses(self, weights: Weights, state: Arrays, chunk: Chunk) -> tuple[Arrays, jax.Array]:
        """The state after the chunk, and each decision's loss."""


@dataclass(frozen=True)
class Budget:
    steps: int
    lanes: int
    rate: float
    stride: int = 1
    """How many steps run in one call. A chunk then holds that many, one after another in time."""
    plain: bool = False
    """Textbook Adam: a constant rate, with no clipping and no averaging."""

    @classmethod
    def for_data(cls, decisions: Decisions) -> "Budget":
        """Small logs are passed over many times, and huge ones about once."""
        count = int(decisions.lengths.sum())
        lanes = 4 if count < 500 else 1 << round(math.log2(np.clip(math.sqrt(count) / 6, 32, 512)))
        lanes = lanes_for(lanes, int(np.quantile(decisions.size, 0.99, method="higher")))
        visits = max(1400 * count**0.6 / max(lanes, 32), count / lanes)
        return cls(
            max(600 if count < 500 else 320, round(visits / CHUNK_LENGTH)),
            lanes,
            0.02 * np.clip((8000 / count) ** 0.35, 0.25, 1),
        )


def fit(
    objective: Objective, fixed: Arrays, decisions: Decisions, rng: np.random.Generator, advance: Advance
) -> Arrays:
    budget = Budget.for_data(decisions)
    return train(
        objective, fixed, decisions.stream(CHUNK_LENGTH, budget.lanes, rng), decisions.count, budget, rng, advance
    )


def train(
    objective: Objective,
    fixed: Arrays,
    chunks: Iterator[Rows],
    count: float,
    budget: Budget,
    rng: np.random.Generator,
    advance: Advance,
) -> Arrays:
    """Learn whichever weights `fixed` lacks, from a log whose decisions weigh `count` in all. Return both."""
    first, steps = next(chunks), budget.steps // budget.stride
    state = np.zeros((Packing.of(objective.state_shapes()).size, first[0].shape[1]), np.float32)
    census = take_census(
        partial(_mean_loss, objective), fixed, state, tuple(part[: len(part) // budget.stride] for part in first)
    )
    packing = Packing.of(census.shapes)
    priors = _Priors(packing, census.priors)
    mean = (priors.means + priors.of("start") * rng.standard_normal(packing.size)).astype(np.float32)
    moments = optax.ScaleByAdamState(np.int32(0), np.zeros_like(mean), np.zeros_like(mean))
    progress = _Progress(mean, mean, np.full_like(mean, STARTING_CURVATURE), moments, state)
    step, terms = _steps_of(objective, packing, budget.plain), jax.device_put(priors.terms(0))
    fixed_here, schedules = jax.device_put(fixed), _schedule(budget, count).reshape(steps, budget.stride, -1)
    noisy = priors.noisy.any()
    for done, rows in zip(range(steps), chain([first], chunks), strict=False):
        noise = rng.standard_normal((budget.stride, packing.size if noisy else 1), dtype=np.float32)
        progress = step(progress, terms, fixed_here, rows, noise, schedules[done])
        if (done + 1) % STEPS_BETWEEN_REVIEWS == 0:
            if done > REVIEWS_FROM * steps:
                priors.review(np.asarray(progress.mean), count * np.asarray(progress.curvature))
            progress.mean.block_until_ready()
            terms = jax.device_put(priors.terms((done + 1) // STEPS_BETWEEN_REVIEWS))
            advance(STEPS_BETWEEN_REVIEWS / steps)
    advance(steps % STEPS_BETWEEN_REVIEWS / steps)
    learned = np.asarray(progress.average)
    if not np.isfinite(learned).all():
        raise FloatingPointError("Training diverged. This is a fault in penchant: please report it.")
    return fixed | packing.unpack(learned)


def _schedule(budget: Budget, count: float) -> np.ndarray:
    """For each step: its rate, its share of the average, and the weight of the log."""
    done = np.arange(budget.steps)
    pace = np.minimum(np.minimum((done + 1) / 10, 2 * (1 - done / budget.steps) + 0.02), 1)
    averaging = 1 / np.maximum(1, done - AVERAGING_FROM * budget.steps)
    columns = (budget.rate, 1) if budget.plain else (budget.rate * pace, averaging)
    return np.column_stack(np.broadcast_arrays(*columns, np.full(budget.steps, max(count, 1)))).astype(np.float32)


def take_census(function: Callable[..., Any], arrays: Arrays, *arguments: Any) -> Census:
    """The weights that `function(weights, *arguments)` needs, beyond `arrays`."""
    census = Census(arrays)
    jax.eval_shape(in_float32(partial(function, census)), *arguments)
    return census


class _Progress(NamedTuple):
    mean: Any
    average: Any
    curvature: Any
    moments: Any
    state: Any


class _Priors:
    """Every weight's prior, as flat arrays."""

    def __init__(self, packing: Packing, priors: dict[str, Prior]) -> None:
        self.packing, self.priors = packing, priors
        self.means, self.variances = self.of("mean"), self.of("scale") ** 2
        self.paces, self.turns, self.noisy = self.of("pace"), self.of("takes_turns"), self.of("noisy") * NOISE

    def of(self, field: str) -> np.ndarray:
        filled = {name: np.full(shape, getattr(self.priors[name], field), float) for name, shape in self.packing.shapes}
        return self.packing.pack(filled, np.empty(0))

    def terms(self, turn: int) -> np.ndarray:
        paces = self.paces * (self.turns == turn % 2) if self.turns.any() else self.paces
        return np.stack([self.means, 1 / self.variances, paces, self.noisy]).astype(np.float32)

    def review(self, mean: np.ndarray, curvature: np.ndarray) -> None:
        """MacKay's evidence update: inputs that earn large weights get wide priors, and idle ones narrow."""
        squares = self.packing.unpack((mean - self.means) ** 2)
        determined = self.packing.unpack(curvature / (curvature + 1 / self.variances))
        for name, variances in self.packing.unpack(self.variances).items():
            prior = self.priors[name]
            if prior.evidence is not None:
                variances[:] = (squares[name].sum(axis=0) + prior.evidence * prior.scale**2) / (
                    determined[name].sum(axis=0) + prior.evidence
                )


def _mean_loss(objective: Objective, weights: Weights, state: jax.Array, rows: Rows) -> tuple[jax.Array, Any]:
    chunk, packing = Chunk.of_rows(*rows), Packing.of(objective.state_shapes())
    after, losses = objective.losses(weights, packing.unpack(state), chunk)
    weight = chunk.heads[WEIGHT]
    total = jnp.maximum(weight.sum(), 1)
    return (weight * losses).sum() / total, (packing.pack(after, state[:0]), total)


@lru_cache(maxsize=64)
def _steps_of(objective: Objective, packing: Packing, plain: bool) -> Callable[..., _Progress]:
    def step(
        progress: _Progress, terms: jax.Array, fixed: Arrays, rows: Rows, noise: jax.Array, schedule: jax.Array
    ) -> _Progress:
        prior_mean, precision, pace, noisy = terms
        rate, averaging, count = schedule

        def loss(flat: jax.Array) -> tuple[jax.Array, Any]:
            return _mean_loss(objective, Weights(fixed | packing.unpack(flat)), progress.state, rows)

        draw = progress.mean + noisy * noise * jax.lax.rsqrt(count * progress.curvature + precision)
        gradient, (state, batch) = jax.grad(loss, has_aux=True)(draw)
        if not plain:
            gradient, _ = optax.clip_by_global_norm(2.0).update(gradient, optax.EmptyState())
        curvature = optax.incremental_update(
            jnp.minimum(batch, count) * gradient**2, progress.curvature, CURVATURE_RATE
        )
        gradient += precision * (progress.mean - prior_mean) / count
        update, moments = optax.scale_by_adam(b2=0.999 if plain else 0.99).update(gradient, progress.moments)
        mean = progress.mean - rate * pace * update
        return _Progress(mean, optax.incremental_update(mean, progress.average, averaging), curvature, moments, state)

    def steps(
        progress: _Progress, terms: jax.Array, fixed: Arrays, rows: Rows, noise: jax.Array, schedule: jax.Array
    ) -> _Progress:
        if len(noise) == 1:
            return step(progress, terms, fixed, rows, noise[0], schedule[0])
        each: Any = tuple(part.reshape(len(noise), len(part) // len(noise), *part.shape[1:]) for part in rows)
        return jax.lax.scan(lambda now, own: (step(now, terms, fixed, *own), None), progress, (each, noise, schedule))[
            0
        ]

    return compiled(steps, objective.in_bulk)
