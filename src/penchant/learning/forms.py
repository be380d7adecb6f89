"""Three ways from a decision's inputs to its logits: scored, standard and pairwise."""

from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp

from penchant.learning.chunks import Chunk
from penchant.learning.inputs import Inputs
from penchant.learning.layers import dense, hot, merged, stacked
from penchant.learning.losses import divergence, predicted, two_sided
from penchant.learning.network import BASE_OUTPUT, HIDDEN, INNER, Network, directed_terms
from penchant.learning.weights import Prior, Weights

SLOPES = Prior(0.1)


@dataclass(frozen=True)
class Scored:
    """Shared weights rate each option. `about` is whatever the method knows of the person."""

    name: ClassVar[str] = "scored"
    network: Network
    alpha: float
    smoothing: float

    def logits(self, weights: Weights, inputs: Inputs, about: jax.Array, chunk: Chunk) -> jax.Array:
        context = self.network.context(weights, inputs, about)
        return self.network.scores(weights, inputs, context)[0] + self._linear_terms(weights, inputs, context, about)

    def prediction(self, weights: Weights, inputs: Inputs, about: jax.Array, chunk: Chunk) -> jax.Array:
        logits = self.logits(weights, inputs, about, chunk) + weights.arrays.get("answers.usual", 0)
        return predicted(weights.fixed("sharpness") * logits, chunk)

    def losses(self, weights: Weights, inputs: Inputs, about: jax.Array, chunk: Chunk) -> jax.Array:
        logits = self.logits(weights, inputs, about, chunk) + weights.arrays.get("answers.usual", 0)
        return divergence(predicted(logits, chunk), chunk, self.alpha, self.smoothing)

    def _linear_terms(self, weights: Weights, inputs: Inputs, context: jax.Array, about: jax.Array) -> jax.Array:
        """The directed features, and a short path by which the person sets each feature's slope."""
        directed = directed_terms(weights, inputs).sum(axis=0)
        if not len(about):
            return directed
        slopes = self.network.linear_path(weights, "slopes", inputs, len(about), SLOPES)
        slopes += self.network.responses(weights, inputs, context, len(about))
        return directed + (slopes * about[:, None]).sum(axis=0)


@dataclass(frozen=True)
class Standard(Scored):
    """Every option's features side by side, and one class for each option. An unseen option gets a logit of 0."""

    name = "standard"

    def logits(self, weights: Weights, inputs: Inputs, about: jax.Array, chunk: Chunk) -> jax.Array:
        network, named = self.network, self.network.shape.named
        places = hot(inputs.option.codes[0], named)
        features = stacked(chunk.offered[None], inputs.contrasts, inputs.option.levels)
        if network.shape.option.texts:
            features = stacked(
                features, network.of_labels(weights, "standard.texts", inputs.option.codes[1:], 4, HIDDEN)
            )
        side_by_side = merged((features[:, None] * places).sum(axis=2))
        context = network.context(weights, inputs, stacked(side_by_side, about))
        hidden = jax.nn.hard_silu(dense(weights, "standard.hidden", context, network.width, INNER))
        classes = dense(
            weights, "standard.classes", stacked(context, hidden, jnp.ones_like(context[:1])), named, BASE_OUTPUT
        )
        return (classes[:, None] * places).sum(axis=0) + directed_terms(weights, inputs).sum(axis=0)


@dataclass(frozen=True)
class Pairwise(Scored):
    """A classifier of whether one option beats another, from their difference. An option's logit is its summed wins."""

    name = "pairwise"

    def logits(self, weights: Weights, inputs: Inputs, about: jax.Array, chunk: Chunk) -> jax.Array:
        shared, own, direct = self._layers(weights, inputs, about)
        if chunk.answers is not None:
            return self._leads(weights, shared, own, direct).mean(axis=0)

        # One rival at a time, so that memory grows with the options and not with the pairs.
        def add_wins(wins: jax.Array, rival: tuple[jax.Array, ...]) -> tuple[jax.Array, None]:
            their_own, their_direct, offered = rival
            margin = self._margin(weights, shared + own - their_own[:, None]) + direct - their_direct
            return wins + offered * jax.nn.sigmoid(margin), None

        return jax.lax.scan(add_wins, jnp.zeros_like(direct), (own.swapaxes(0, 1), direct, chunk.offered))[0]

    def losses(self, weights: Weights, inputs: Inputs, about: jax.Array, chunk: Chunk) -> jax.Array:
        """The pick against each other option is a win, and each other against the pick a loss.

        If several may be taken, one of them stands for the pick. Each option also meets one that is all zeros, which
        those taken beat and the rest lose to. Its lead over that one is its log-odds.
        """
        shared, own, direct = self._layers(weights, inputs, about)
        picked, alone = chunk.picked, jnp.zeros(())
        if chunk.answers is not None:
            own, direct = jnp.broadcast_to(own, (len(own), *picked.shape)), direct + weights.fixed("answers.usual")
            leads = jnp.where(picked, 1, -1) * self._leads(weights, shared, own, direct)
            alone = jnp.where(chunk.offered & chunk.answered, two_sided(leads, self.alpha, self.smoothing), 0)
            alone, turn = alone.mean(axis=0).sum(axis=0), jnp.arange(picked[0].size).reshape(picked[0].shape)
            picked &= jnp.cumsum(picked, axis=0) == 1 + turn % jnp.maximum(picked.sum(axis=0), 1)
        lead, direct = (jnp.where(picked, each, 0).sum(axis=-3, keepdims=True) - each for each in (own, direct))
        pairs = two_sided(self._leads(weights, shared, lead, direct), self.alpha, self.smoothing).mean(axis=0)
        return alone + jnp.where(chunk.offered & ~chunk.picked & picked.any(axis=0), pairs, 0).sum(axis=0)

    def _leads(self, weights: Weights, shared: jax.Array, lead: jax.Array, direct: jax.Array) -> jax.Array:
        """The margin of one option over another, judged from each side."""
        return direct + jnp.stack([self._margin(weights, shared + lead), -self._margin(weights, shared - lead)])

    def _layers(self, weights: Weights, inputs: Inputs, about: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        """The first layer and the direct path are linear, so a pair's is the difference of its options'."""
        context = self.network.context(weights, inputs, about)
        direct = self.network.direct_utility(weights, inputs, context) + self._linear_terms(
            weights, inputs, context, about
        )
        return *self.network.option_layer(weights, inputs, context), direct

    def _margin(self, weights: Weights, first_layer: jax.Array) -> jax.Array:
        return dense(weights, "pair", jax.nn.hard_silu(first_layer), 1, BASE_OUTPUT)[0]


FORMS = {form.name: form for form in (Scored, Standard, Pairwise)}
