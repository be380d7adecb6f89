"""The default method: a shared network, traces of habit, and a posterior over each person's tastes."""

from dataclasses import dataclass, replace
from typing import Self

import jax
import jax.numpy as jnp

from penchant.learning import densities, momentum, offsets, rhythms
from penchant.learning.belief import Belief, Population
from penchant.learning.chunks import CHOSEN, PADDING, Chunk, Decisions
from penchant.learning.habits import RECENCY, Habits
from penchant.learning.inputs import Inputs, inputs_of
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
        """For several actions in a step, or amounts, more kinds and tastes cost time and add little."""
        method = super().for_data(decisions, recipe)
        return replace(method, kinds=1, tastes=4) if decisions.shape.aligned else method

    @property
    def memory(self) -> int:
        """The units of a recurrent memory of the episode. Only a log that can afford a deep network gets one."""
        return self.width // 3 if self.depth > 1 else 0

    @classmethod
    def streams(cls, recipe: Recipe) -> bool:
        return True

    def with_statistics(self, fixed: Arrays, decisions: Decisions) -> Arrays:
        return fixed | momentum.statistics(decisions) if self.shape.kind == "amounts" else fixed

    def names_of_reading(self, count: int) -> list[str]:
        tastes = (f"taste_{place}_{figure}" for figure in ("mean", "sd") for place in range(self.tastes))
        return [*(f"component_{place}" for place in range(self.kinds)), *tastes]

    def state_shapes(self) -> Shapes:
        shared = {**Belief.state_shapes(self.kinds, self.tastes), "memory": (self.memory,)}
        if self.shape.kind == "amounts":
            return {**shared, **momentum.state_shapes(self.shape)}
        return {
            **shared,
            **Habits(self.shape).state_shapes(),
            **(rhythms.state_shapes(self.shape) if self.shape.aligned else {}),
            **(offsets.state_shapes(self.shape.named) if self.shape.aligned else {}),
        }

    def run(self, weights: Weights, state: Arrays, chunk: Chunk) -> Ran:
        inputs = inputs_of(weights, self.shape, chunk)
        taught = chunk._replace(heads=chunk.heads.at[CHOSEN].set(PADDING)) if self.holds_prior else chunk
        if self.shape.kind == "amounts":
            return self._amounts(weights, state, chunk, inputs)
        habits, about_person, about_options = Habits(self.shape)(state, chunk, inputs)
        if self.shape.aligned:
            own, moved = rhythms.changes(state, chunk, inputs)
            habits, about_person = habits | own, stacked(about_person, moved)
        memory, about_person = self._recalled(weights, state, chunk, inputs, about_person)
        features = inputs.contrasts
        inputs = inputs._replace(contrasts=stacked(inputs.contrasts, about_options))
        context = self.network.context(weights, inputs, about_person)
        base, hidden = self.network.scores(weights, inputs, context)
        loadings = self.network.loadings(weights, inputs, context, hidden, self.tastes)
        if self.shape.aligned:
            base += rhythms.dues(weights, about_options[RECENCY])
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

    def _amounts(self, weights: Weights, state: Arrays, chunk: Chunk, inputs: Inputs) -> Ran:
        after, (heading, unit, trust, recent) = momentum.momentum(weights, state, chunk)
        memory, about_person = self._recalled(weights, state, chunk, inputs, recent)
        context, direct = self.network.context(weights, inputs, about_person), stacked(inputs.situation.levels, recent)
        raw = densities.mixture_of(weights, self.shape.widest, context, direct)
        belief, left, described = densities.filtered(
            Population.of(weights, self.kinds, self.tastes),
            Belief.of(state),
            raw._replace(means=trust * raw.means, log_spreads=trust * raw.log_spreads),
            trust * densities.loadings_of(weights, "loadings", (self.tastes, self.shape.widest), context, direct),
            chunk._replace(answers=jnp.where(self.holds_prior, jnp.nan, (chunk.answers - heading) / unit)),
        )
        mixture = left._replace(means=heading + unit * left.means, log_spreads=jnp.log(unit) + left.log_spreads)
        return Ran(after | belief.state() | {"memory": memory}, mixture.figures(), described)

    def _recalled(
        self, weights: Weights, state: Arrays, chunk: Chunk, inputs: Inputs, about_person: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        if not self.memory:
            return state["memory"], about_person
        events = self.network.of_event(weights, "memory", inputs, chunk, 2 * self.memory)
        memory, recalled = remembered(weights, state["memory"], events, chunk)
        return memory, stacked(about_person, recalled)
