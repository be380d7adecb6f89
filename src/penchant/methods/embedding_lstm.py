"""The paper's B-LSTM: an LSTM with the person's embedding ω in its input layer."""

from dataclasses import dataclass

import jax

from penchant.learning.chunks import Chunk
from penchant.learning.inputs import Inputs
from penchant.learning.layers import stacked
from penchant.learning.packing import Shapes
from penchant.learning.weights import Arrays, Weights
from penchant.methods import lstm
from penchant.methods.embedding import Embedding


@dataclass(frozen=True)
class EmbeddingLstm(Embedding):
    name = "embedding-lstm"

    def state_shapes(self) -> Shapes:
        return {**super().state_shapes(), **lstm.STATE}

    def describe(
        self, weights: Weights, state: Arrays, chunk: Chunk, inputs: Inputs, omega: jax.Array
    ) -> tuple[Arrays, jax.Array]:
        state, output = lstm.recalled(self.network, weights, state, chunk, inputs, omega)
        return state, stacked(omega, output)
