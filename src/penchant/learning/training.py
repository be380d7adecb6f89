"""The one training loop.

It learns a Gaussian posterior over the weights: each step takes the gradient at a draw from it, and
each weight's spread follows from its curvature. Weights that the data do not pin down stay noisy and
cannot be used to memorise, so no people need be held out to decide when to stop.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np

from penchant.learning.chunks import WEIGHT, Chunk, Decisions, Rows, lanes_for
from penchant.learning.compiling import compiled, in_float32, on_gpu
from penchant.learning.packing import Packing, Shapes
from penchant.learning.threads import Advance
from penchant.learning.weights import Arrays, Census, Prior, Weights

CHUNK_LENGTH = 16
MOST_LANES, MOST_LANES_ON_GPU, FEWEST_STEPS_ON_GPU = 128, 8192, 650
"""More lanes than this outgrow a CPU's cache. On a GPU, a step takes about as long with many as with few."""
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
        return cls.for_count(int(decisions.lengths.sum()), decisions.usual_width)

    @classmethod
    def for_count(cls, count: int, width: int, most_lanes: int = MOST_LANES_ON_GPU) -> "Budget":
        """Small logs are passed over many times, and huge ones about once."""
        lanes = (
            4 if count < 500 else 1 << round(math.log2(np.clip(math.sqrt(count) / 6, 32, min(most_lanes, MOST_LANES))))
        )
        lanes = lanes_for(lanes, width)
        visits = max(1400 * count**0.6 / max(lanes, 32), count / lanes)
        steps = max(600 if count < 500 else 320, round(visits / CHUNK_LENGTH))
        while on_gpu() and steps >= 2 * FEWEST_STEPS_ON_GPU and 2 * lanes <= lanes_for(most_lanes, width):
            steps, lanes = steps // 2, 2 * lanes
        return cls(steps, lanes, float(0.02 * np.clip((8000 / count) ** 0.35, 0.25, 1)))


class Progress(NamedTuple):
    """All that training carries from one step to the next."""

    done: int
    variances: np.ndarray
    """Of each weight's prior."""
    moving: "Moving"

    @classmethod
    def mean_of(cls, several: Sequence["Progress"]) -> "Progress":
        """Of copies that took the same steps on different people."""
        mean = jax.tree.map(lambda *own: np.mean(own, axis=0), *((each.variances, each.moving) for each in several))
        return cls(several[0].done, *mean)


class Moving(NamedTuple):
    mean: Any
    average: Any
    curvature: Any
    momentum: Any
    velocity: Any
    state: Any


class Keeper(Protocol):
    """Keeps the progress of each training run within a fit, in turn."""

    def resumed(self, start: Progress) -> tuple[Progress, Any]:
        """Begin the next run. Give what was kept of it with its generator's state, or else `start` and None."""

    def keep(self, progress: Progress, generator: Any) -> None: ...


KEEPER: ContextVar[Keeper | None] = ContextVar("keeper", default=None)


def fit(
    objective: Objective, fixed: Arrays, decisions: Decisions, rng: np.random.Generator, advance: Advance
) -> Arrays:
    budget = Budget.for_data(decisions)
    chunks = decisions.stream(CHUNK_LENGTH * budget.stride, budget.lanes, rng)
    return train(objective, fixed, chunks, decisions.count, budget, rng, advance)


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
    course = Course.of(objective, fixed, first := next(chunks), count, budget)

    def onwards(start: Progress) -> Iterator[Progress]:
        return course.followed(start, islice(chain([first], chunks), start.done, course.calls), rng)

    return course.completed(onwards, rng, advance)


@dataclass(frozen=True)
class Course:
    """What stays the same throughout one training run."""

    objective: Objective
    fixed: Arrays
    count: float
    budget: Budget
    packing: Packing
    priors: dict[str, Prior]
    state_shape: tuple[int, int]

    @classmethod
    def of(cls, objective: Objective, fixed: Arrays, example: Rows, count: float, budget: Budget) -> "Course":
        state = np.zeros((Packing.of(objective.state_shapes()).size, example[0].shape[1]), np.float32)
        rows = tuple(part[: len(part) // budget.stride] for part in example)
        census = take_census(partial(_mean_loss, objective), fixed, state, rows)
        return cls(objective, fixed, count, budget, Packing.of(census.shapes), census.priors, state.shape)

    @property
    def calls(self) -> int:
        return self.budget.steps // self.budget.stride

    def completed(
        self, onwards: Callable[[Progress], Iterator[Progress]], rng: np.random.Generator, advance: Advance
    ) -> Arrays:
        """`onwards` reports its progress now and then. It starts from whatever a keeper has of this run."""
        mean = (self._of("mean") + self._of("start") * rng.standard_normal(self.packing.size)).astype(np.float32)
        curvature, state = np.full_like(mean, STARTING_CURVATURE), np.zeros(self.state_shape, np.float32)
        progress = Progress(0, self._of("scale") ** 2, Moving(mean, mean, curvature, 0 * mean, 0 * mean, state))
        if keeper := KEEPER.get():
            progress, generator = keeper.resumed(progress)
            rng.bit_generator.state = generator or rng.bit_generator.state
        advance(progress.done / self.calls)
        for further in onwards(progress):
            advance((further.done - progress.done) / self.calls)
            progress = further
            if keeper:
                keeper.keep(progress, rng.bit_generator.state)
        learned = np.asarray(progress.moving.average)
        if not np.isfinite(learned).all():
            raise FloatingPointError("Training diverged. This is a fault in penchant: please report it.")
        return self.fixed | self.packing.unpack(learned)

    def followed(self, start: Progress, chunks: Iterable[Rows], rng: np.random.Generator) -> Iterator[Progress]:
        """One call for each chunk. Progress is given at each review, and at the end."""
        (done, variances, moving), stride = start, self.budget.stride
        means, paces, turns, noisy = map(self._of, ("mean", "pace", "takes_turns", "noisy"))
        step, fixed = _steps_of(self.objective, self.packing, self.budget.plain), jax.device_put(self.fixed)
        schedules = _schedule(self.budget, self.count)[: self.calls * stride].reshape(self.calls, stride, -1)

        def terms() -> jax.Array:
            own = paces * (turns == done // STEPS_BETWEEN_REVIEWS % 2) if turns.any() else paces
            return jax.device_put(np.stack([means, 1 / variances, own, NOISE * noisy]).astype(np.float32))

        current, draws = terms(), (stride, self.packing.size if noisy.any() else 1)
        for rows in chunks:
            moving = step(moving, current, fixed, rows, rng.standard_normal(draws, dtype=np.float32), schedules[done])
            done += 1
            if done % STEPS_BETWEEN_REVIEWS == 0:
                if done - 1 > REVIEWS_FROM * self.calls:
                    variances = self._reviewed(variances, np.asarray(moving.mean) - means, np.asarray(moving.curvature))
                moving.mean.block_until_ready()
                current = terms()
                yield Progress(done, variances, moving)
        yield Progress(done, variances, moving)

    def _of(self, field: str) -> np.ndarray:
        """Of every weight's prior."""
        filled = {name: np.full(shape, getattr(self.priors[name], field), float) for name, shape in self.packing.shapes}
        return self.packing.pack(filled, np.empty(0))

    def _reviewed(self, variances: np.ndarray, distances: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        """MacKay's evidence update: inputs that earn large weights get wide priors, and idle ones narrow."""
        curvature, variances = self.count * curvature, variances.copy()
        squares, determined = map(self.packing.unpack, (distances**2, curvature / (curvature + 1 / variances)))
        for name, own in self.packing.unpack(variances).items():
            if (evidence := self.priors[name].evidence) is not None:
                total = squares[name].sum(axis=0) + evidence * self.priors[name].scale ** 2
                own[:] = total / (determined[name].sum(axis=0) + evidence)
        return variances


def _schedule(budget: Budget, count: float) -> np.ndarray:
    """For each step: its rate, its share of the average, the weight of the log, and its number."""
    done = np.arange(budget.steps)
    pace = np.minimum(np.minimum((done + 1) / 10, 2 * (1 - done / budget.steps) + 0.02), 1)
    averaging = 1 / np.maximum(1, done - AVERAGING_FROM * budget.steps)
    columns = (budget.rate, 1) if budget.plain else (budget.rate * pace, averaging)
    return np.column_stack(np.broadcast_arrays(*columns, max(count, 1), done)).astype(np.float32)


def take_census(function: Callable[..., Any], arrays: Arrays, *arguments: Any) -> Census:
    """The weights that `function(weights, *arguments)` needs, beyond `arrays`."""
    census = Census(arrays)
    jax.eval_shape(in_float32(partial(function, census)), *arguments)
    return census


def _mean_loss(objective: Objective, weights: Weights, state: jax.Array, rows: Rows) -> tuple[jax.Array, Any]:
    chunk, packing = Chunk.of_rows(*rows), Packing.of(objective.state_shapes())
    after, losses = objective.losses(weights, packing.unpack(state), chunk)
    weight = chunk.heads[WEIGHT]
    total = jnp.maximum(weight.sum(), 1)
    return (weight * losses).sum() / total, (packing.pack(after, state[:0]), total)


@lru_cache(maxsize=64)
def _steps_of(objective: Objective, packing: Packing, plain: bool) -> Callable[..., Moving]:
    import optax

    def step(
        progress: Moving, terms: jax.Array, fixed: Arrays, rows: Rows, noise: jax.Array, schedule: jax.Array
    ) -> Moving:
        prior_mean, precision, pace, noisy = terms
        rate, averaging, count, done = schedule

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
        moments = optax.ScaleByAdamState(done.astype(jnp.int32), progress.momentum, progress.velocity)
        update, moments = optax.scale_by_adam(b2=0.999 if plain else 0.99).update(gradient, moments)
        mean = progress.mean - rate * pace * update
        return Moving(
            mean, optax.incremental_update(mean, progress.average, averaging), curvature, moments.mu, moments.nu, state
        )

    def steps(
        progress: Moving, terms: jax.Array, fixed: Arrays, rows: Rows, noise: jax.Array, schedule: jax.Array
    ) -> Moving:
        if len(noise) == 1:
            return step(progress, terms, fixed, rows, noise[0], schedule[0])
        each: Any = tuple(part.reshape(len(noise), len(part) // len(noise), *part.shape[1:]) for part in rows)
        return jax.lax.scan(lambda now, own: (step(now, terms, fixed, *own), None), progress, (each, noise, schedule))[
            0
        ]

    return compiled(steps, objective.in_bulk)
