"""How utilities become a decision, and what a decision says about tastes.

A likelihood takes the belief and one step's utilities. It returns the prediction, and the belief
once the answer is known, unchanged if there is none. The filter runs any likelihood along time.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from penchant.learning.belief import Belief, Population
from penchant.learning.chunks import NEW_PERSON, Chunk
from penchant.learning.layers import along_time, log_softmax

SUREST = 14.0
"""The largest log-odds whose complement float32 can still tell from 0."""
PROBIT = np.float32(np.pi / 8)
"""The factor by which a Gaussian's variance flattens a logistic curve."""


class Utilities(NamedTuple):
    """An option's utility is `gain * base + by_kind + loadings · tastes + exp(sensitivity · tastes) · directed`."""

    base: jax.Array
    by_kind: jax.Array
    loadings: jax.Array
    directed: jax.Array


Likelihood = Callable[[Population, Belief, Utilities, jax.Array, jax.Array, jax.Array], tuple[Belief, jax.Array]]


def filtered(
    likelihood: Likelihood,
    population: Population,
    belief: Belief,
    utilities: Utilities,
    sensitivity: jax.Array,
    chunk: Chunk,
) -> tuple[Belief, jax.Array, jax.Array]:
    """Predict each decision, then learn from it. Also give the belief as it stood before each, described."""

    def step(
        belief: Belief, decision: tuple[Utilities, dict[str, jax.Array]]
    ) -> tuple[Belief, tuple[jax.Array, jax.Array]]:
        utilities, now = decision
        belief = jax.tree.map(lambda part: part * (1 - now["new_person"]), belief)
        taught, prediction = likelihood(population, belief, utilities, sensitivity, now["offered"], now["picked"])
        if chunk.answers is not None:
            taught = jax.tree.map(partial(jnp.where, now["answered"]), taught, belief)
        return taught.relaxed(population, now["answered"]), (prediction, belief.described(population))

    facts = {"offered": chunk.offered, "picked": chunk.picked, "answered": chunk.answered}
    # Recomputing a step for its gradient is faster, to compile and to run, than storing its parts.
    belief, (predictions, described) = along_time(
        jax.checkpoint(step, prevent_cse=False), belief, (utilities, facts | {"new_person": chunk.heads[NEW_PERSON]})
    )
    return belief, predictions, described


def one_of_many(
    population: Population,
    belief: Belief,
    utilities: Utilities,
    sensitivity: jax.Array,
    offered: jax.Array,
    picked: jax.Array,
) -> tuple[Belief, jax.Array]:
    """A softmax over the options on offer. Axes are (kind, taste, option, lane)."""
    expected = _expected(population, belief, utilities)
    plain = jnp.exp(log_softmax(expected, offered, axis=1))

    # Doubt about an option's lead over the likely ones pulls its logit towards theirs.
    loadings = population.scales[:, :, None] * utilities.loadings
    centred = loadings - (plain[:, None] * loadings).sum(axis=2, keepdims=True)
    variance = (centred * belief.covariance_times(centred)).sum(axis=1)
    doubt = variance + (plain * variance).sum(axis=1, keepdims=True)
    logits = (expected - (plain * expected).sum(axis=1, keepdims=True)) * jax.lax.rsqrt(1 + PROBIT * jnp.abs(doubt))
    logits, loadings = _with_directed(population, belief, utilities, sensitivity, logits, loadings)
    by_kind = log_softmax(logits, offered, axis=1)
    prediction = jax.nn.logsumexp(belief.log_shares(population)[:, None] + by_kind, axis=0)

    # The pick against the rest is one logistic observation.
    evidence = jnp.where(picked, by_kind, 0).sum(axis=1)
    rivals = jnp.exp(log_softmax(logits, offered & ~picked, axis=1))
    contested = (offered & ~picked).any(axis=0)
    lead = ((picked - rivals)[:, None] * loadings).sum(axis=2, keepdims=True) * contested
    direction = belief.covariance_times(lead)
    damping = jax.lax.rsqrt(1 + PROBIT * jnp.abs((lead * direction).sum(axis=(1, 2))))
    chance = jnp.exp(evidence)
    pull = damping * (1 - chance)
    return belief.moved(evidence, direction[:, :, 0], pull, pull * damping * chance), prediction


def each_alone(
    population: Population,
    belief: Belief,
    utilities: Utilities,
    sensitivity: jax.Array,
    offered: jax.Array,
    picked: jax.Array,
) -> tuple[Belief, jax.Array]:
    """Each option is taken or not by a logistic curve of its own. The prediction is its log-odds."""
    loadings = population.scales[:, :, None] * utilities.loadings
    directions = belief.covariance_times(loadings)
    damping = jax.lax.rsqrt(1 + PROBIT * jnp.abs((loadings * directions).sum(axis=1)))
    logits = damping * _expected(population, belief, utilities)
    if len(sensitivity):
        logits, loadings = _with_directed(population, belief, utilities, sensitivity, logits, loadings)
        directions = belief.covariance_times(loadings)
    logits = jnp.clip(logits, -SUREST, SUREST)
    chances, shares = jax.nn.sigmoid(logits), jnp.exp(belief.log_shares(population))[:, None]
    prediction = jnp.log((shares * chances).sum(axis=0) / (shares * (1 - chances)).sum(axis=0))
    evidence = (offered * jnp.log(jnp.where(picked, chances, 1 - chances))).sum(axis=1)
    return belief.absorbed(
        evidence, directions, offered * (picked - chances), offered * chances * (1 - chances)
    ), prediction


def _expected(population: Population, belief: Belief, utilities: Utilities) -> jax.Array:
    tastes = belief.means(population)[:, :, None]
    return population.gains[:, None] * utilities.base + utilities.by_kind + (utilities.loadings * tastes).sum(axis=1)


def _with_directed(
    population: Population,
    belief: Belief,
    utilities: Utilities,
    sensitivity: jax.Array,
    logits: jax.Array,
    loadings: jax.Array,
) -> tuple[jax.Array, jax.Array]:
    """Directed features come after the tempering, which could otherwise reverse them."""
    if not len(sensitivity):
        return logits, loadings
    slopes, tastes = sensitivity[:, None, :, None, None], belief.means(population)[:, :, None]
    terms = jnp.exp(jnp.clip((slopes * tastes).sum(axis=2), -8, 8)) * utilities.directed[:, None]
    return logits + terms.sum(axis=0), loadings + population.scales[:, :, None] * (slopes * terms[:, :, None]).sum(
        axis=0
    )
