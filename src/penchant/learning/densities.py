"""Actions that are amounts: a mixture of Gaussians, whose means a person's tastes shift.

A prediction is a column of figures: each component's log-share, then its mean and its log-spread in each dimension.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp

from penchant.learning.belief import Belief, Population
from penchant.learning.chunks import NEW_PERSON, Chunk
from penchant.learning.inputs import Inputs
from penchant.learning.layers import along_time, dense, leading, merged, stacked
from penchant.learning.network import BASE_LINEAR, BASE_OUTPUT, LOADING_OUTPUT, Network
from penchant.learning.weights import Prior, Weights

COMPONENTS = 4
NARROWEST, WIDEST = -6.0, 4.0
"""Bounds on a log-spread, so that an amount that recurs exactly cannot earn an infinite density."""
CONSTANTS = Prior(1.0, start=0.3, pace=3.0)


class Mixture(NamedTuple):
    """Axes are (component, dimension, ...), less those that do not apply."""

    log_shares: jax.Array
    means: jax.Array
    log_spreads: jax.Array

    @classmethod
    def of(cls, figures: jax.Array, dimensions: int) -> "Mixture":
        count = len(figures) // (1 + 2 * dimensions)
        return cls(figures[:count], *figures[count:].reshape(2, count, dimensions, *figures.shape[1:]))

    def figures(self) -> jax.Array:
        return stacked(self.log_shares, merged(self.means), merged(self.log_spreads))

    def tidied(self) -> "Mixture":
        """From a network's raw outputs."""
        floored = NARROWEST + jax.nn.softplus(self.log_spreads - NARROWEST)
        return Mixture(jax.nn.log_softmax(self.log_shares, axis=0), self.means, jnp.minimum(floored, WIDEST))

    def joint(self, answers: jax.Array) -> jax.Array:
        """Each component's log-share and log-density. A dimension that is NaN is left out."""
        errors = (jnp.nan_to_num(answers) - self.means) * jnp.exp(-self.log_spreads)
        each = errors**2 / 2 + self.log_spreads + math.log(2 * math.pi) / 2
        return self.log_shares - jnp.where(jnp.isnan(answers), 0, each).sum(axis=1)

    def loss(self, answers: jax.Array) -> jax.Array:
        return -jax.nn.logsumexp(self.joint(answers), axis=0)


def mixture_of(weights: Weights, dimensions: int, context: jax.Array, direct: jax.Array) -> Mixture:
    """`direct` shifts every mean by a linear path."""
    size = COMPONENTS * (1 + 2 * dimensions)
    figures = dense(weights, "density", context, size, BASE_OUTPUT)
    mixture = Mixture.of(figures + leading(weights.learned("density.constants", (size,), CONSTANTS), 3), dimensions)
    shift = dense(weights, "density.linear", direct, dimensions, Prior(BASE_LINEAR.scale, evidence=1.0))
    return mixture._replace(means=mixture.means + shift).tidied()


def loadings_of(
    weights: Weights, name: str, shape: tuple[int, int], context: jax.Array, direct: jax.Array
) -> jax.Array:
    """(taste, dimension, ...): how far each taste shifts each mean."""
    plain = stacked(jnp.ones_like(context[:1]), direct)
    total = dense(weights, name, context, math.prod(shape), LOADING_OUTPUT)
    total += dense(weights, f"{name}.linear", plain, math.prod(shape), Prior(0.2, start=0.05, evidence=1.0))
    return total.reshape(*shape, *context.shape[1:])


@dataclass(frozen=True)
class Dense:
    """The form of the paper's methods, for amounts."""

    network: Network

    def prediction(self, weights: Weights, inputs: Inputs, about: jax.Array, chunk: Chunk) -> jax.Array:
        dimensions, levels = self.network.shape.widest, inputs.situation.levels
        context = self.network.context(weights, inputs, about)
        mixture = mixture_of(weights, dimensions, context, levels)
        if len(about):
            shift = loadings_of(weights, "slopes", (len(about), dimensions), context, levels) * about[:, None]
            mixture = mixture._replace(means=mixture.means + shift.sum(axis=0))
        return mixture.figures()

    def losses(self, weights: Weights, inputs: Inputs, about: jax.Array, chunk: Chunk) -> jax.Array:
        return Mixture.of(self.prediction(weights, inputs, about, chunk), self.network.shape.widest).loss(chunk.answers)


def filtered(
    population: Population, belief: Belief, mixture: Mixture, loadings: jax.Array, chunk: Chunk
) -> tuple[Belief, Mixture, jax.Array]:
    """As `likelihoods.filtered`. The update is Kalman's, with each component's noise weighed by its posterior."""

    def step(belief: Belief, decision: tuple[Mixture, jax.Array, jax.Array, jax.Array]) -> tuple[Belief, tuple]:
        own, loadings, answers, new_person = decision
        belief, known = jax.tree.map(lambda part: part * (1 - new_person), belief), ~jnp.isnan(answers)
        means = own.means + (loadings * belief.means(population)[:, :, None]).sum(axis=1)[:, None]
        directions = belief.covariance_times(scaled := population.scales[:, :, None] * loadings)
        noise = jnp.exp(2 * own.log_spreads)
        log_spreads = jnp.log(noise + jnp.abs((scaled * directions).sum(axis=1))[:, None]) / 2
        log_shares = belief.log_shares(population)[:, None] + own.log_shares
        prediction = Mixture(merged(log_shares), merged(means), merged(log_spreads))

        joint = prediction.joint(answers).reshape(log_shares.shape)
        precisions = jax.nn.softmax(joint, axis=1)[:, :, None] * known / noise
        evidence = jax.nn.logsumexp(joint, axis=1) - belief.log_shares(population)
        pulls = (precisions * (jnp.nan_to_num(answers) - means)).sum(axis=1)
        taught = belief.absorbed(evidence - evidence.max(axis=0), directions, pulls, precisions.sum(axis=1))
        taught = jax.tree.map(lambda new, old: jnp.where(known.any(axis=0), new, old), taught, belief)
        return taught.relaxed(population, known.any(axis=0)), (prediction, belief.described(population))

    decisions = (mixture, loadings, chunk.answers, chunk.heads[NEW_PERSON])
    belief, (prediction, described) = along_time(jax.checkpoint(step, prevent_cse=False), belief, decisions)
    return belief, prediction, described
