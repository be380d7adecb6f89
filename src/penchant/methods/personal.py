"""The default method: a shared network, traces of habit, and a posterior over each person's tastes."""

from dataclasses import dataclass

import jax

from penchant.learning.belief import Belief, Population
from penchant.learning.chunks import Chunk
from penchant.learning.habits import Habits
from penchant.learning.inputs import inputs_of
from penchant.learning.layers import stacked
from penchant.learning.likelihoods import Utilities, filtered, one_of_many
from penchant.learning.network import directed_terms
from penchant.learning.packing import Shapes
from penchant.learning.recurrence import remembered
from penchant.learning.weights import Arrays, Prior, Weights
from penchant.methods.neural import NeuralMethod


@dataclass(frozen=True)
class Personal(NeuralMethod):
    name = "personal"
    kinds: int = 3
    tastes: int = 8

    @property
    def memory(self) -> int:
        """The units of a recurrent memory of the episode. Only a log that can afford a deep network gets one."""
        return self.width // 3 if self.depth > 1 else 0

    def state_shapes(self) -> Shapes:
        return {
            **Habits(self.shape).state_shapes(),
            **Belief.state_shapes(self.kinds, self.tastes),
            "memory": (self.memory,),
        }

    def run(self, weights: Weights, state: Arrays, chunk: Chunk) -> tuple[Arrays, jax.Array]:
        inputs = inputs_of(weights, self.shape, chunk)
        habits, about_person, about_options = Habits(self.shape)(state, chunk, inputs)
        memory = state["memory"]
        if self.memory:
            events = self.network.of_event(weights, "memory", inputs, chunk.picked, 2 * self.memory)
            memory, recalled = remembered(weights, memory, events, chunk)
            about_person = stacked(about_person, recalled)
        features = inputs.contrasts
        inputs = inputs._replace(contrasts=stacked(inputs.contrasts, about_options))
        context = self.network.context(weights, inputs, about_person)
        base, hidden = self.network.scores(weights, inputs, context)
        loadings = self.network.loadings(weights, inputs, context, hidden, self.tastes)
        belief, log_chances = filtered(
            one_of_many,
            Population.of(weights, self.kinds, self.tastes),
            Belief.of(state),
            Utilities(
                base, self.network.by_kind(weights, features, self.kinds), loadings, directed_terms(weights, inputs)
            ),
            weights.learned("directed.sensitivity", (self.shape.directed, self.tastes), Prior(0.3, start=0.1)),
            chunk,
        )
        return habits | belief.state() | {"memory": memory}, log_chances
