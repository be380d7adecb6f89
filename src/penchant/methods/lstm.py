"""An LSTM that is fed each previous decision, so that it can learn whom it is watching."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp

from penchant.learning.chunks import NEW_EPISODE, NEW_PERSON, Chunk
from penchant.learning.inputs import Inputs
from penchant.learning.layers import along_time, dense, stacked
from penchant.learning.network import HIDDEN, Network
from penchant.learning.packing import Shapes
from penchant.learning.recurrence import lstm
from penchant.learning.weights import Arrays, Weights
from penchant.methods.paper import PaperMethod

UNITS = 24
STATE: Shapes = {"lstm.cell": (2, UNITS), "lstm.last": (4 * UNITS + 1,)}
"""The cell, and what waits to enter it: the previous decision, and whether its episode still goes on."""


def recalled(
    network: Network, weights: Weights, state: Arrays, chunk: Chunk, inputs: Inputs, extra: jax.Array
) -> tuple[Arrays, jax.Array]:
    """The LSTM's output before each decision. `extra` joins its input layer."""

    def hand_on(last: jax.Array, decision: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        event, (new_person, new_episode, answered) = decision
        last = stacked(last[:-1] * (1 - new_person), last[-1:] * (1 - new_episode))
        return jnp.where(answered > 0, jnp.pad(event, ((0, 1), (0, 0)), constant_values=1), last), last

    events = network.of_event(weights, "lstm", inputs, chunk, 4 * UNITS)
    flags = jnp.stack([chunk.heads[NEW_PERSON], chunk.heads[NEW_EPISODE], chunk.answered])
    last, previous = along_time(hand_on, state["lstm.last"], (events, flags))
    drive = previous[:-1] + dense(weights, "lstm.extra", stacked(previous[-1:], extra), 4 * UNITS, HIDDEN)
    cell, output = lstm(weights, state["lstm.cell"], drive, chunk)
    return state | {"lstm.cell": cell, "lstm.last": last}, output


@dataclass(frozen=True)
class Lstm(PaperMethod):
    name = "lstm"

    def state_shapes(self) -> Shapes:
        return STATE

    def about(self, weights: Weights, state: Arrays, chunk: Chunk, inputs: Inputs) -> tuple[Arrays, jax.Array]:
        return recalled(self.network, weights, state, chunk, inputs, chunk.heads[:0])
