"""A Gaussian mixture over people's summaries, whose component probabilities are extra inputs to one network."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from penchant.learning.chunks import Chunk, Decisions
from penchant.learning.inputs import Inputs
from penchant.learning.layers import leading
from penchant.learning.packing import Shapes
from penchant.learning.summaries import Summary
from penchant.learning.threads import Advance
from penchant.learning.weights import Arrays, Weights
from penchant.methods.paper import PaperMethod

COMPONENTS = 3


@dataclass(frozen=True)
class Mixture(PaperMethod):
    name = "mixture"
    takes = ("one", "several")

    def state_shapes(self) -> Shapes:
        return Summary(self.shape).state_shapes()

    def learn(self, fixed: Arrays, decisions: Decisions, rng: np.random.Generator, advance: Advance) -> Arrays:
        from sklearn.mixture import GaussianMixture

        counts, summaries = Summary(self.shape).of_people(fixed, decisions)
        # The floor on variances is what keeps a component of one or two people usable.
        floor = 0.05 * summaries.var(axis=0).mean() + 1e-4
        components = min(COMPONENTS, len(np.unique(summaries, axis=0)))
        mixture = GaussianMixture(
            components, covariance_type="diag", reg_covar=floor, n_init=5, random_state=rng.integers(2**31)
        )
        mixture.fit(np.repeat(summaries, 2 if len(summaries) == 1 else 1, axis=0))
        found = {
            "shares": mixture.weights_,
            "means": mixture.means_,
            "variances": mixture.covariances_,
            "usual": max(np.median(counts), 1),
        }
        fixed = fixed | {f"mixture.{name}": np.asarray(value, np.float32) for name, value in found.items()}
        return super().learn(fixed, decisions, rng, advance)

    def about(self, weights: Weights, state: Arrays, chunk: Chunk, inputs: Inputs) -> tuple[Arrays, jax.Array]:
        """Training sees what prediction will: probabilities from earlier decisions, weaker while those are few."""
        state, seen, summary = Summary(self.shape)(state, chunk, inputs)
        mixture = weights.under("mixture")
        means, variances = leading(mixture.fixed("means"), 4), leading(mixture.fixed("variances"), 4)
        strength = jnp.minimum(seen / mixture.fixed("usual"), 1)
        misfit = (strength * (summary - means) ** 2 / variances + (seen > 0) * jnp.log(variances)).sum(axis=1) / 2
        return state, 2 * jax.nn.softmax(leading(jnp.log(mixture.fixed("shares")), 3) - misfit, axis=0)
