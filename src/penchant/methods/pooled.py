"""One network for everyone, with no history and no belief."""

from dataclasses import dataclass

import jax

from penchant.learning.chunks import Chunk
from penchant.learning.inputs import inputs_of
from penchant.learning.layers import log_softmax
from penchant.learning.network import directed_terms
from penchant.learning.weights import Arrays, Weights
from penchant.methods.contract import Method


@dataclass(frozen=True)
class Pooled(Method):
    name = "pooled"

    def run(self, weights: Weights, state: Arrays, chunk: Chunk) -> tuple[Arrays, jax.Array]:
        inputs = inputs_of(weights, self.shape, chunk)
        base, _ = self.network.scores(weights, inputs, self.network.context(weights, inputs, chunk.heads[:0]))
        return state, log_softmax(base + directed_terms(weights, inputs).sum(axis=0), chunk.offered)
