"""A small gated memory of the episode so far."""

import jax
import jax.numpy as jnp

from penchant.learning.chunks import NEW_EPISODE, NEW_PERSON, Chunk
from penchant.learning.layers import along_time, dense
from penchant.learning.weights import Prior, Weights

RECURRENT = Prior(0.2, start=0.1)


def remembered(weights: Weights, memory: jax.Array, events: jax.Array, chunk: Chunk) -> tuple[jax.Array, jax.Array]:
    """The memory before each decision. `events` has, for each unit, a push on its gate and on its content."""
    units = len(memory)
    # Units start with a range of time scales.
    slowness = jnp.linspace(-2.0, 2.5, units)[:, None]

    def step(memory: jax.Array, decision: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
        event, keep, answered = decision
        memory = memory * keep
        gate, content = jnp.split(event + dense(weights, "memory.recurrent", memory, 2 * units, RECURRENT), 2)
        return memory + answered * jax.nn.sigmoid(gate - slowness) * (jnp.tanh(content) - memory), memory

    keep = 1 - jnp.maximum(chunk.heads[NEW_PERSON], chunk.heads[NEW_EPISODE])
    return along_time(step, memory, (events, keep, chunk.answered))
