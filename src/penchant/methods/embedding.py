"""The paper's Bayesian neural network: a vector ω for each person, trained with the weights at its own rate.

A newcomer's ω starts at the training people's mean, and alone takes a gradient step after each decision.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np

from penchant.learning.chunks import NEW_PERSON, PERSON, Chunk, Decisions
from penchant.learning.inputs import Inputs, inputs_of
from penchant.learning.layers import along_time, embed
from penchant.learning.packing import Shapes
from penchant.learning.running import Ran
from penchant.learning.threads import Advance
from penchant.learning.weights import Arrays, Prior, Weights
from penchant.methods.paper import Dials, PaperMethod
from penchant.methods.recipe import Recipe

LARGEST_EMBEDDING = 100.0
"""A bound on each coordinate, far beyond any that helps, so that too large a step size cannot overflow."""
STEEPEST = 2.0


@dataclass(frozen=True)
class Embedding(PaperMethod):
    name = "embedding"
    dials: ClassVar[Dials] = {"step_size": (0.1, 0.003, 0.01, 0.03, 0.06, 0.2, 0.4, 1.0, 3.0)}
    dimensions: int = 8
    alternate: bool = False
    seats: int = 0
    """The room in the table of embeddings, which exists only in training."""

    @classmethod
    def for_data(cls, decisions: Decisions, recipe: Recipe) -> Self:
        seats = max(16, 1 << (len(decisions.starts) - 1).bit_length())
        return replace(super().for_data(decisions, recipe), alternate=recipe.alternate, seats=seats)

    @classmethod
    def settings(cls) -> set[str]:
        return super().settings() | {"alternate"}

    def state_shapes(self) -> Shapes:
        """ω less its starting value, and the length of its last step that an unforced decision caused."""
        return {"omega": (self.dimensions,), "moved": ()}

    def describe(
        self, weights: Weights, state: Arrays, chunk: Chunk, inputs: Inputs, omega: jax.Array
    ) -> tuple[Arrays, jax.Array]:
        """What the network is told of a person whose embedding is `omega`."""
        return state, omega

    def about(self, weights: Weights, state: Arrays, chunk: Chunk, inputs: Inputs) -> tuple[Arrays, jax.Array]:
        prior = Prior(1.0, start=0.3, pace=4.0, takes_turns=self.alternate)
        omega = embed(weights, "embeddings", chunk.heads[PERSON][None] + 1, self.seats, self.dimensions, prior)
        return self.describe(weights, state, chunk, inputs, omega)

    def learn(self, fixed: Arrays, decisions: Decisions, rng: np.random.Generator, advance: Advance) -> Arrays:
        learned = super().learn(fixed, decisions, rng, advance)
        people = decisions.heads[decisions.starts, PERSON].astype(int)
        mean = learned.pop("embeddings")[:, people].mean(axis=1)
        return learned | {"mean_embedding": mean}

    def run(self, weights: Weights, state: Arrays, chunk: Chunk) -> Ran:
        def step(state: Arrays, now: Chunk) -> tuple[Arrays, tuple[jax.Array, jax.Array]]:
            now = jax.tree.map(lambda array: array[..., None, :], now)
            state = jax.tree.map(lambda array: array * (1 - now.heads[NEW_PERSON, 0]), state)
            after, prediction = self.step(weights, state, now, inputs_of(weights, self.shape, now))
            return after, (prediction[:, 0], state["omega"])

        state, results = along_time(step, state, chunk)
        return Ran(state, *results)

    def step(self, weights: Weights, state: Arrays, chunk: Chunk, inputs: Inputs) -> tuple[Arrays, jax.Array]:
        """Predict a chunk of one decision, then descend its loss."""

        def loss(offset: jax.Array) -> tuple[jax.Array, tuple[Arrays, jax.Array]]:
            omega = weights.fixed("mean_embedding")[:, None] + offset
            after, about = self.describe(weights, state, chunk, inputs, omega[:, None])
            return self.head.losses(weights, inputs, about, chunk).sum(), (after, about)

        gradient, (after, about) = jax.grad(loss, has_aux=True)(state["omega"])
        if self.shape.kind == "amounts":
            # A density's gradient has no bound, so one outlier could throw ω anywhere.
            gradient /= jnp.maximum(jnp.linalg.norm(gradient, axis=0) / STEEPEST, 1)
        unforced = chunk.unforced[0]
        move = jnp.where(unforced, -weights.fixed("step_size") * gradient, 0)
        omega = jnp.clip(state["omega"] + move, -LARGEST_EMBEDDING, LARGEST_EMBEDDING)
        moved = jnp.where(unforced, jnp.linalg.norm(move, axis=0) + 1e-20, state["moved"])
        return after | {"omega": omega, "moved": moved}, self.head.prediction(weights, inputs, about, chunk)
