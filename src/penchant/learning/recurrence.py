"""Recurrent memories: a small gated one of the episode so far, and an LSTM."""

import jax
import jax.numpy as jnp

from penchant.learning.chunks import NEW_PERSON, Chunk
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

    return along_time(step, memory, (events, 1 - chunk.fresh, chunk.answered))


def lstm(weights: Weights, cell: jax.Array, drive: jax.Array, chunk: Chunk) -> tuple[jax.Array, jax.Array]:
    """An LSTM's output at each decision. `cell` is its memory and its last output. Only answers move it on."""
    units = cell.shape[1]

    def step(cell: jax.Array, decision: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
        pushes, new_person, answered = decision
        memory, output = cell = cell * (1 - new_person)
        keep, write, show, content = jnp.split(
            pushes + dense(weights, "lstm.recurrent", output, 4 * units, RECURRENT), 4
        )
        memory = jax.nn.sigmoid(keep + 2) * memory + jax.nn.sigmoid(write - 1) * jnp.tanh(content)
        output = jax.nn.sigmoid(show + 1) * jnp.tanh(memory)
        return jnp.where(answered, jnp.stack([memory, output]), cell), output

    return along_time(step, cell, (drive, chunk.heads[NEW_PERSON], chunk.answered))
