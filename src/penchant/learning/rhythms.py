"""For long runs of small steps: what has just changed in the situation, and when each action is due again."""

import jax
import jax.numpy as jnp
import numpy as np

from penchant.learning.chunks import Chunk, Shape
from penchant.learning.inputs import Inputs
from penchant.learning.layers import along_time, leading, stacked
from penchant.learning.packing import Shapes
from penchant.learning.weights import Arrays, Prior, Weights

MOST_WATCHED, RATE = 128, 0.2
WAITS = np.array([1, 2, 3, 4, 6, 8, 10, 12, 14, 17, 20, 24, 28, 33, 40, 50, 80], np.float32)


def state_shapes(shape: Shape) -> Shapes:
    return {"changes": (3, min(shape.situation.numbers, MOST_WATCHED))}


def changes(state: Arrays, chunk: Chunk, inputs: Inputs) -> tuple[Arrays, jax.Array]:
    """Which way each number moved since the last answered step, and on average lately."""

    def step(state: jax.Array, decision: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
        now, fresh, answered = decision
        last, known, trend = state = state * (1 - fresh)
        change = known * jnp.tanh(8 * (now - last))
        trend += RATE * (change - trend)
        return jnp.where(answered, jnp.stack([now, jnp.ones_like(now), trend]), state), stacked(change, 2 * trend)

    watched = inputs.situation.levels[: state["changes"].shape[1]]
    after, moved = along_time(step, state["changes"], (watched, chunk.fresh, chunk.answered))
    return {"changes": after}, moved


def dues(weights: Weights, recency: jax.Array) -> jax.Array:
    """A log-odds for each action and each length of wait. `recency` is 1 over the wait."""
    steps = weights.learned("dues", (len(WAITS), len(recency), 1, 1), Prior(0.3, pace=3.0))
    return (steps * (recency * leading(WAITS + 0.5, 4) > 1)).sum(axis=0)
