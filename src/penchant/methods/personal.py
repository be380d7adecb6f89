"""The default method: a shared network, traces of habit, and a posterior over each person's tastes."""

from dataclasses import dataclass, replace
from typing import Self

from penchant.learning import offsets, rhythms
from penchant.learning.belief import Belief, Population
from penchant.learning.chunks import CHOSEN, PADDING, Chunk, Decisions
from penchant.learning.habits import RECENCY, Habits
from penchant.learning.inputs import inputs_of
from penchant.learning.layers import stacked
from penchant.learning.likelihoods import Utilities, each_alone, filtered, one_of_many
from penchant.learning.network import directed_terms
from penchant.learning.packing import Shapes
from penchant.learning.recurrence import remembered
from penchant.learning.running import Ran
from penchant.learning.weights import Arrays, Prior, Weights
from penchant.methods.neural import NeuralMethod
from penchant.methods.recipe import Recipe


@dataclass(frozen=True)
class Personal(NeuralMethod):
    name = "personal"
    kinds: int = 3
    tastes: int = 8
    holds_prior: bool = False
    """Whether the belief is kept from learning, to measure what it adds."""

    @classmethod
    def for_data(cls, decisions: Decisions, recipe: Recipe) -> Self:
        """Where each action has offsets of its own, more kinds and tastes cost time and add nothing."""
        method = super().for_data(decisions, recipe)
        return replace(method, kinds=1, tastes=4) if decisions.shape.aligned else method

    @property
    def memory(self) -> int:
        """The units of a recurrent memory of the episode. Only a log that can afford a deep network gets one."""
        return self.width // 3 if self.depth > 1 else 0

    def state_shapes(self) -> Shapes:
        return {
            **Habits(self.shape).state_shapes(),
            **Belief.state_shapes(self.kinds, self.tastes),
            "memory": (self.memory,),
            **(rhythms.state_shapes(self.shape) if self.shape.aligned else {}),
            **(offsets.state_shapes(self.shape.named) if self.shape.aligned else {}),
        }

    def run(self, weights: Weights, state: Arrays, chunk: Chunk) -> Ran:
        inputs = inputs_of(weights, self.shape, chunk)
        habits, about_person, about_options = Habits(self.shape)(state, chunk, inputs)
        memory = state["memory"]
        if self.shape.aligned:
            own, moved = rhythms.changes(state, chunk, inputs)
            habits, about_person = habits | own, stacked(about_person, moved)
        if self.memory:
            events = self.network.of_event(weights, "memory", inputs, chunk.picked, 2 * self.memory)
            memory, recalled = remembered(weights, memory, events, chunk)
            about_person = stacked(about_person, recalled)
        features = inputs.contrasts
        inputs = inputs._replace(contrasts=stacked(inputs.contrasts, about_options))
        context = self.network.context(weights, inputs, about_person)
        base, hidden = self.network.scores(weights, inputs, context)
        loadings = self.network.loadings(weights, inputs, context, hidden, self.tastes)
        if self.shape.aligned:
            base += rhythms.dues(weights, about_options[RECENCY])
        taught = chunk._replace(heads=chunk.heads.at[CHOSEN].set(PADDING)) if self.holds_prior else chunk
        belief, prediction, described = filtered(
            one_of_many if self.shape.kind == "one" else each_alone,
            Population.of(weights, self.kinds, self.tastes),
            Belief.of(state),
            Utilities(
                base + weights.arrays.get("answers.usual", 0),
                self.network.by_kind(weights, features, self.kinds),
                loadings,
                directed_terms(weights, inputs),
            ),
            weights.learned("directed.sensitivity", (self.shape.directed, self.tastes), Prior(0.3, start=0.1)),
            taught,
        )
        after = habits | belief.state() | {"memory": memory}
        if self.shape.aligned:
            lately = about_options[0] - about_options[RECENCY - 2]
            own, prediction = offsets.corrected(weights, state, prediction, taught, context, hidden, lately)
            after |= own
        return Ran(after, prediction, described)
