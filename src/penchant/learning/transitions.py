"""Action embeddings: a vector for each action, learned by predicting what the action leads to."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from penchant.learning import training
from penchant.learning.chunks import NEW_EPISODE, Chunk, Decisions
from penchant.learning.inputs import inputs_of
from penchant.learning.layers import SMALL_VOCABULARY, along_time, dense, embed, hot, stacked
from penchant.learning.network import BASE_OUTPUT, HIDDEN, Network
from penchant.learning.packing import Shapes
from penchant.learning.threads import Advance
from penchant.learning.weights import Arrays, Prior, Weights

DIMENSIONS = 8
VECTORS = Prior(1.0, start=0.1, pace=2.0, noisy=False)


@dataclass(frozen=True)
class Transitions:
    """Between Gaussians of equal variance the Rényi divergence is a multiple of squared error."""

    network: Network
    in_bulk = False

    @property
    def _labels(self) -> int:
        situation = self.network.shape.situation
        return min(situation.vocabulary, SMALL_VOCABULARY) if situation.texts else 0

    def state_shapes(self) -> Shapes:
        """The forecast of the next observation, and whether there is one."""
        return {"forecast": (self.network.shape.situation.numbers + self._labels,), "made": ()}

    def losses(self, weights: Weights, state: Arrays, chunk: Chunk) -> tuple[Arrays, jax.Array]:
        shape = self.network.shape
        inputs = inputs_of(weights, shape, chunk)
        seen = stacked(
            inputs.situation.levels[: shape.situation.numbers], hot(inputs.situation.codes, self._labels).sum(axis=1)
        )
        # The vectors of all the actions picked in a step are summed.
        action = embed(
            weights, "actions.vectors", jnp.where(chunk.picked, chunk.identity, 0), shape.named, DIMENSIONS, VECTORS
        )
        features = stacked(self.network.context(weights, inputs, action), action)
        forecast = (
            seen
            + dense(weights, "change", features, len(seen), BASE_OUTPUT)
            + dense(weights, "decay", seen, len(seen), HIDDEN)
        )
        reward = dense(weights, "reward", features, 1, BASE_OUTPUT)[0]
        state, before = along_time(
            lambda last, now: (now, last), state, {"forecast": forecast, "made": 1.0 * chunk.answered}
        )
        error = before["made"] * (1 - chunk.heads[NEW_EPISODE]) * ((before["forecast"] - seen) ** 2).sum(axis=0)
        return state, (error + shape.rewarded * inputs.rewarded * (reward - inputs.reward) ** 2) / 2


def action_vectors(
    network: Network, fixed: Arrays, decisions: Decisions, rng: np.random.Generator, advance: Advance
) -> np.ndarray:
    """(dimension, action), centred, with the typical size of a standardised feature."""
    vectors = training.fit(Transitions(network), fixed, decisions, rng, advance)["actions.vectors"]
    vectors = vectors - vectors.mean(axis=1, keepdims=True)
    return vectors / max(np.sqrt((vectors**2).mean()), np.float32(1e-20))
