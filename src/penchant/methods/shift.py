"""Hybrid-Bayes Shift: `pooled` until a step moves ω by less than ε, and `embedding` from then on."""

from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from penchant.learning.chunks import Chunk, Decisions
from penchant.learning.inputs import Inputs
from penchant.learning.packing import Shapes
from penchant.learning.threads import Advance
from penchant.learning.weights import Arrays, Weights, under
from penchant.methods.embedding import Embedding
from penchant.methods.paper import Dials
from penchant.methods.pooled import Pooled
from penchant.progress import part_of


@dataclass(frozen=True)
class Shift(Embedding):
    name = "shift"
    dials: ClassVar[Dials] = Embedding.dials | {"epsilon": (1000.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.001)}

    def state_shapes(self) -> Shapes:
        return {**super().state_shapes(), "shifted": ()}

    def learn(self, fixed: Arrays, decisions: Decisions, rng: np.random.Generator, advance: Advance) -> Arrays:
        personal = self.like(Embedding).learn(fixed, decisions, rng, part_of(advance, 0.5))
        return personal | under("pooled", self.like(Pooled).learn(fixed, decisions, rng, part_of(advance, 0.5)), fixed)

    def step(self, weights: Weights, state: Arrays, chunk: Chunk, inputs: Inputs) -> tuple[Arrays, jax.Array]:
        after, personal = super().step(weights, state, chunk, inputs)
        pooled = self.head.prediction(weights.under("pooled"), inputs, chunk.heads[:0], chunk)
        settled = (after["moved"] > 0) & (after["moved"] < weights.fixed("epsilon"))
        return after | {"shifted": jnp.maximum(state["shifted"], settled)}, jnp.where(
            state["shifted"] > 0, personal, pooled
        )
