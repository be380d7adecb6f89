"""The shared network that scores each option in its situation.

A linear path runs beside the hidden layers. Its prior is wide and theirs is narrow, so a small log
gets something near a logit model, and a large one gets whatever it supports.
"""

from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np

from penchant.learning.chunks import Chunk, Shape
from penchant.learning.inputs import Inputs
from penchant.learning.layers import dense, embed, hot, leading, squash, stacked
from penchant.learning.weights import Prior, Weights

OPTION_WIDTH = 32
HIDDEN = Prior(0.3, start=0.12)
INNER = Prior(0.2, start=0.1)
LABELS = Prior(0.3, start=0.2)
BASE_OUTPUT = Prior(0.3, start=0.03)
BASE_LINEAR = Prior(0.4, pace=8.0, evidence=1.0)
LOADING_OUTPUT = Prior(0.1, start=0.02)
LOADING_LINEAR = Prior(0.3, start=0.2, pace=4.0, evidence=1.0)
KIND_SLOPES = Prior(0.5, start=0.3, pace=12.0, evidence=0.1)
CUES = Prior(0.3, start=0.3, pace=3.0, evidence=2.0)
PICKS = Prior(0.5, start=0.5)
INTERACTION = Prior(0.2)
QUOTES = Prior(0.3, pace=6.0, evidence=5.0)
CURVES = Prior(1.5, mean=-1.5, pace=3.0, noisy=False)
QUOTE_BITS = 11


@dataclass(frozen=True)
class Network:
    shape: Shape
    width: int
    depth: int

    def of_situation(self, weights: Weights, name: str, inputs: Inputs, extra: jax.Array, width: int) -> jax.Array:
        """A linear layer over the situation and `extra`."""
        situation, columns = inputs.situation, self.shape.situation
        ones = jnp.ones((1, *inputs.reward.shape))
        total = dense(weights, name, stacked(ones, situation.levels, situation.bins, extra), width, HIDDEN)
        return (
            total + embed(weights, f"{name}.texts", situation.codes, columns.vocabulary, width, LABELS)
            if columns.texts
            else total
        )

    def of_labels(self, weights: Weights, name: str, codes: jax.Array, width: int, prior: Prior) -> jax.Array:
        """A vector for each option's identity and text. If actions have frozen embeddings, it is a map of those."""
        if (vectors := weights.arrays.get("actions.vectors")) is not None:
            return dense(weights, name, jnp.tensordot(vectors, hot(codes[0], vectors.shape[1]), 1), width, prior)
        return embed(weights, name, codes, self.shape.option.vocabulary, width, prior)

    def of_event(self, weights: Weights, name: str, inputs: Inputs, chunk: Chunk, width: int) -> jax.Array:
        """A linear layer over what happened at each decision: its situation, its pick and its reward."""
        picked = chunk.picked
        pick = jnp.where(picked, stacked(inputs.contrasts, inputs.option.levels), 0).sum(axis=1)
        total = self.of_situation(weights, name, inputs, stacked(pick, inputs.reward[None]), width)
        if self.shape.kind == "amounts":
            return total + dense(weights, f"{name}.pick", squash(jnp.nan_to_num(chunk.answers)), width, PICKS)
        if self.shape.kind == "several":
            return total + _summed(self.of_labels(weights, f"{name}.pick", inputs.option.codes, width, PICKS), picked)
        codes = jnp.where(picked, inputs.option.codes, 0).sum(axis=1)
        return total + self.of_labels(weights, f"{name}.pick", codes, width, PICKS)

    def context(self, weights: Weights, inputs: Inputs, about_person: jax.Array) -> jax.Array:
        context = jax.nn.hard_silu(self.of_situation(weights, "context", inputs, about_person, self.width))
        for layer in range(1, self.depth):
            context += jax.nn.hard_silu(dense(weights, f"context.{layer}", context, self.width, INNER))
        return context

    def option_layer(self, weights: Weights, inputs: Inputs, context: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The two parts of the input to each option's hidden layer: the situation's, and the option's own."""
        option = inputs.option
        own = dense(weights, "option", stacked(inputs.contrasts, option.levels, option.bins), OPTION_WIDTH, HIDDEN)
        own += self.of_labels(weights, "option.texts", option.codes, OPTION_WIDTH, LABELS)
        return dense(weights, "option.context", context, OPTION_WIDTH, INNER)[:, None], own

    def linear_path(self, weights: Weights, name: str, inputs: Inputs, width: int, prior: Prior) -> jax.Array:
        labels = self.of_labels(
            weights, f"{name}.texts", inputs.option.codes, width, replace(prior, scale=prior.scale / 2)
        )
        return dense(weights, f"{name}.linear", inputs.contrasts, width, prior) + labels

    def direct_utility(self, weights: Weights, inputs: Inputs, context: jax.Array) -> jax.Array:
        """The part of the base utility that passes by the options' hidden layer."""
        affinity = self.of_labels(weights, "base.context", inputs.option.codes, self.width, INTERACTION)
        utility = self.linear_path(weights, "base", inputs, 1, BASE_LINEAR)[0]
        utility += (
            _summed(affinity.swapaxes(0, 1), context)
            if self.shape.aligned
            else (affinity * context[:, None]).sum(axis=0)
        )
        return utility + self._quotes(weights, inputs) if self.shape.option.quoted else utility

    def scores(self, weights: Weights, inputs: Inputs, context: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Each option's base utility, less the directed terms, and its hidden layer."""
        shared, own = self.option_layer(weights, inputs, context)
        hidden = jax.nn.hard_silu(shared + own)
        return self.direct_utility(weights, inputs, context) + dense(weights, "base.hidden", hidden, 1, BASE_OUTPUT)[
            0
        ], hidden

    def loadings(
        self, weights: Weights, inputs: Inputs, context: jax.Array, hidden: jax.Array, tastes: int
    ) -> jax.Array:
        """How much each taste adds to each option's utility."""
        loadings = self.linear_path(weights, "loadings", inputs, tastes, LOADING_LINEAR)
        loadings += dense(weights, "loadings.hidden", hidden, tastes, LOADING_OUTPUT)
        return loadings + self.responses(weights, inputs, context, tastes)

    def responses(self, weights: Weights, inputs: Inputs, context: jax.Array, tastes: int) -> jax.Array | int:
        """Loadings that multiply the situation, for people who answer one cue in opposite ways."""
        situation, columns = inputs.situation, self.shape.situation
        if not columns.numbers + columns.texts:
            return 0
        cues = dense(weights, "loadings.cues", situation.levels, tastes, CUES)
        cues += dense(weights, "loadings.context", context, tastes, LOADING_OUTPUT)
        if columns.texts:
            cues += embed(weights, "loadings.cue_texts", situation.codes, columns.vocabulary, tastes, CUES)
        return cues[:, None] * self.of_labels(weights, "loadings.responses", inputs.option.codes, tastes, CUES)

    def by_kind(self, weights: Weights, contrasts: jax.Array, kinds: int) -> jax.Array:
        """Each kind of person's own slopes. Every slope has its own prior, so a kind can follow one feature alone."""
        slopes = weights.learned("kinds.slopes", (1, kinds, len(contrasts)), KIND_SLOPES)
        return jnp.tensordot(slopes[0], contrasts, 1)

    def _quotes(self, weights: Weights, inputs: Inputs) -> jax.Array:
        """A bonus for each exact value of a feature on each option, such as a price point, found by hashing."""
        count = self.shape.option.quoted
        bits = jax.lax.bitcast_convert_type(inputs.option.levels[:count], jnp.uint32)
        key = bits * np.uint32(2654435761) + inputs.option.codes[0].astype(jnp.uint32) * np.uint32(7919)
        row = ((key ^ (key >> 15)) * np.uint32(2246822519)) >> (32 - QUOTE_BITS)
        table = weights.learned("base.quotes", (1 << QUOTE_BITS, count), QUOTES)
        return table.ravel()[row * count + leading(np.arange(count, dtype=np.uint32), 4)].sum(axis=0)


def _summed(vectors: jax.Array, amounts: jax.Array) -> jax.Array:
    """Along the second axis of `vectors` and the first of `amounts`. For fixed vectors it is a matrix product."""
    if vectors.shape[2:] == (1, 1) != amounts.shape[1:]:
        return jnp.tensordot(vectors[:, :, 0, 0], amounts.astype(jnp.float32), 1)
    return (vectors * amounts).sum(axis=1)


def directed_terms(weights: Weights, inputs: Inputs) -> jax.Array:
    """(feature, option, ...): a rising curve of each feature whose direction is fixed."""
    slopes = jnp.exp(weights.learned("directed.curves", inputs.directed.shape[:2], CURVES))
    return (leading(slopes, 5) * inputs.directed).sum(axis=1)
