"""A running summary of a person's decisions: how their picks differ from what they were offered."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from penchant.learning.chunks import NEW_PERSON, Chunk, Decisions, Shape
from penchant.learning.inputs import Inputs, inputs_of
from penchant.learning.layers import along_time, hot, merged, stacked
from penchant.learning.packing import Packing, Shapes
from penchant.learning.running import Ran, Runner
from penchant.learning.weights import Arrays, Weights

MOST_NAMED, MOST_CUES = 48, 64


@dataclass(frozen=True)
class Summary:
    """Of the options' features or, if they have none, of which was picked in what situations."""

    shape: Shape

    @property
    def _named(self) -> int:
        return min(self.shape.named, MOST_NAMED)

    @property
    def _cues(self) -> int:
        return 0 if self.shape.option.numbers else min(self.shape.situation.numbers, MOST_CUES // max(self._named, 1))

    def state_shapes(self) -> Shapes:
        option = self.shape.option
        size = 1 + option.numbers + 2 * option.measured + self.shape.directed + self._named * (1 + self._cues)
        return {"summary": (size,)}

    def __call__(self, state: Arrays, chunk: Chunk, inputs: Inputs) -> tuple[Arrays, jax.Array, jax.Array]:
        """The state after the chunk and, before each decision, how many were summarised and their mean."""
        named = hot(chunk.identity, self._named)
        cued = merged(inputs.situation.levels[: self._cues, None, None] * named)
        features = stacked(inputs.contrasts, inputs.directed[:, 0], named, cued)
        offered = jnp.maximum(chunk.offered.sum(axis=0), 1)
        surprise = (features * (chunk.picked - chunk.offered * chunk.picked.sum(axis=0) / offered)).sum(axis=1)
        events = stacked(jnp.ones((1, *offered.shape)), surprise) * chunk.unforced

        def step(total: jax.Array, decision: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
            event, new_person = decision
            total *= 1 - new_person
            return total + event, total

        total, before = along_time(step, state["summary"], (events, chunk.heads[NEW_PERSON]))
        return {"summary": total}, before[0], before[1:] / jnp.maximum(before[0], 1)

    def run(self, weights: Weights, state: Arrays, chunk: Chunk) -> Ran:
        """As a predictor that is run only for its state."""
        return Ran(self(state, chunk, inputs_of(weights, self.shape, chunk))[0], 0 * chunk.identity, chunk.heads[:0])

    def of_people(self, fixed: Arrays, decisions: Decisions) -> tuple[np.ndarray, np.ndarray]:
        """For each person at the end of their history: how many decisions were summarised, and their mean."""
        totals = np.zeros((len(decisions.starts), Packing.of(self.state_shapes()).size), np.float32)
        Runner(self, fixed).replay(decisions, totals, lambda share: None)
        return totals[:, 0], totals[:, 1:] / np.maximum(totals[:, :1], 1)
