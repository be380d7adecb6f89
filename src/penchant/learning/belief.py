"""A posterior over a person's taste vector: a mixture of Gaussians, one for each kind of person.

Tastes are `centre + scale * u`, with `u` standard normal in each kind. The state holds only how far
the posterior of `u` has moved from that prior, so a stranger's state is all zeros, and a state stays
valid while training changes the prior.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from penchant.learning.packing import Shapes
from penchant.learning.weights import Arrays, Prior, Weights


class Population(NamedTuple):
    """The learned prior. Axes are (kind, taste, lane), less those that do not apply."""

    log_shares: jax.Array
    centres: jax.Array
    scales: jax.Array
    gains: jax.Array
    """How strongly each kind follows the base utility."""
    persistence: jax.Array
    switching: jax.Array

    @classmethod
    def of(cls, weights: Weights, kinds: int, tastes: int) -> "Population":
        def learned(name: str, shape: tuple[int, ...], scale: float, mean: float = 0, start: float = 0) -> jax.Array:
            return weights.learned(f"population.{name}", shape, Prior(scale, mean, start, pace=5.0, noisy=False))[
                ..., None
            ]

        return cls(
            log_shares=jax.nn.log_softmax(learned("shares", (kinds,), 1.0), axis=0),
            centres=learned("centres", (kinds, tastes), 1.5, start=0.3),
            scales=jnp.exp(learned("scales", (kinds, tastes), 0.5) + learned("scale", (kinds, 1), 1.0)),
            gains=jnp.exp(learned("gains", (kinds,), 1.0)),
            persistence=jax.nn.sigmoid(learned("persistence", (tastes,), 2.0, mean=4.0, start=1.0)),
            switching=jax.nn.sigmoid(learned("switching", (), 2.0, mean=-4.0)),
        )


class Belief(NamedTuple):
    evidence: jax.Array
    """(kind, lane): the log of each kind's posterior share over its prior share."""
    shift: jax.Array
    """(kind, taste, lane): the mean of `u`."""
    shrinkage: jax.Array
    """(kind, taste, taste, lane): the identity, less the covariance of `u`."""

    @staticmethod
    def state_shapes(kinds: int, tastes: int) -> Shapes:
        return Belief((kinds,), (kinds, tastes), (kinds, tastes, tastes)).state()  # type: ignore[arg-type]

    @classmethod
    def of(cls, state: Arrays) -> "Belief":
        return cls(*(state[f"belief.{name}"] for name in cls._fields))

    def state(self) -> Arrays:
        return {f"belief.{name}": value for name, value in self._asdict().items()}

    def log_shares(self, population: Population) -> jax.Array:
        return jax.nn.log_softmax(population.log_shares + self.evidence, axis=0)

    def means(self, population: Population) -> jax.Array:
        return population.centres + population.scales * self.shift

    def covariance_times(self, vectors: jax.Array) -> jax.Array:
        """`vectors` is (kind, taste, any, lane)."""
        return vectors - (self.shrinkage[:, :, :, None] * vectors[:, None]).sum(axis=2)

    def moved(self, evidence: jax.Array, direction: jax.Array, pull: jax.Array, curvature: jax.Array) -> "Belief":
        """A rank-one update of each kind."""
        outer = direction[:, :, None] * direction[:, None]
        return Belief(
            self.evidence + evidence,
            self.shift + pull[:, None] * direction,
            self.shrinkage + curvature[:, None, None] * outer,
        )

    def absorbed(self, evidence: jax.Array, directions: jax.Array, pulls: jax.Array, curvatures: jax.Array) -> "Belief":
        """A full Laplace step on several observations at once. `directions` are the covariance times their loadings.

        With S the covariance and M = S + Σ curvature·direction·directionᵀ, the new covariance is S M⁻¹ S, and the mean
        moves by S M⁻¹ Σ pull·direction. Gaussian elimination of M leaves both behind.
        """
        tastes = self.shift.shape[1]
        identity = jnp.eye(tastes)[:, :, None]
        covariance, bent = identity - self.shrinkage, directions * curvatures[:, None]
        middle = covariance + (bent[:, :, None] * directions[:, None]).sum(axis=3)
        rows = jnp.concatenate([covariance, (directions * pulls[:, None]).sum(axis=2, keepdims=True), middle], axis=2)

        def eliminate(rows: jax.Array, taste: jax.Array) -> tuple[jax.Array, jax.Array]:
            row = rows[:, taste] * jax.lax.rsqrt(jnp.maximum(rows[:, taste, tastes + 1 + taste], 1e-7))[:, None]
            return rows - row[:, tastes + 1 :, None] * row[:, None], row[:, : tastes + 1]

        _, halves = jax.lax.scan(eliminate, rows, jnp.arange(tastes))
        products = (halves[:, :, :tastes, None] * halves[:, :, None]).sum(axis=0)
        return Belief(self.evidence + evidence, self.shift + products[:, :, tastes], identity - products[:, :, :tastes])

    def described(self, population: Population) -> jax.Array:
        """Each kind's probability, then the mean and the spread of each taste."""
        shares, means = jnp.exp(self.log_shares(population)), self.means(population)
        variances = population.scales**2 * (1 - jnp.moveaxis(jnp.diagonal(self.shrinkage, axis1=1, axis2=2), 1, 2))
        mean = (shares[:, None] * means).sum(axis=0)
        variance = (shares[:, None] * (variances + (means - mean) ** 2)).sum(axis=0)
        return jnp.concatenate([shares, mean, jnp.sqrt(jnp.maximum(variance, 1e-12))])

    def relaxed(self, population: Population, answered: jax.Array) -> "Belief":
        """People change: tastes drift back towards the prior, and a person may become another kind."""
        odds = jnp.exp(self.log_shares(population) - population.log_shares)
        keep = jnp.where(answered, population.persistence, 1)
        return Belief(
            jnp.where(answered, jnp.log(odds + population.switching * (1 - odds) + 1e-30), self.evidence),
            self.shift * keep,
            self.shrinkage * (keep[:, None] * keep),
        )
