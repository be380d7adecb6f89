"""k-means on a summary of each person's decisions, then a network for each cluster.

A newcomer is reassigned after every decision. Before their first, each network has its cluster's share.
"""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np

from penchant.learning import training
from penchant.learning.chunks import Chunk, Decisions
from penchant.learning.inputs import inputs_of
from penchant.learning.layers import leading, log_softmax
from penchant.learning.losses import mixed
from penchant.learning.packing import Shapes
from penchant.learning.running import Ran
from penchant.learning.summaries import Summary
from penchant.learning.threads import Advance
from penchant.learning.weights import Arrays, Weights, under
from penchant.methods.paper import PaperMethod
from penchant.methods.pooled import Pooled
from penchant.progress import part_of

CLUSTERS = 3


@dataclass(frozen=True)
class Clusters(PaperMethod):
    name = "clusters"
    takes = ("one", "several")

    def state_shapes(self) -> Shapes:
        return Summary(self.shape).state_shapes()

    def learn(self, fixed: Arrays, decisions: Decisions, rng: np.random.Generator, advance: Advance) -> Arrays:
        from sklearn.cluster import KMeans

        _, summaries = Summary(self.shape).of_people(fixed, decisions)
        count = min(CLUSTERS, len(np.unique(summaries, axis=0)))
        means = KMeans(count, n_init=10, random_state=rng.integers(2**31)).fit(summaries)
        learned = fixed | {"centroids": means.cluster_centers_, "shares": np.bincount(means.labels_).astype(np.float32)}
        for cluster in range(count):
            members = decisions.of_people(np.flatnonzero(means.labels_ == cluster))
            network = training.fit(self.like(Pooled), fixed, members, rng, part_of(advance, 1 / count))
            learned |= under(f"cluster{cluster}", network, fixed)
        return learned

    def run(self, weights: Weights, state: Arrays, chunk: Chunk) -> Ran:
        inputs, centroids = inputs_of(weights, self.shape, chunk), weights.fixed("centroids")
        state, seen, summary = Summary(self.shape)(state, chunk, inputs)
        nearest = ((leading(centroids, 4) - summary) ** 2).sum(axis=1).argmin(axis=0)
        clusters = leading(jnp.arange(len(centroids)), 3)
        trust = log_softmax(leading(jnp.log(weights.fixed("shares")), 3), (clusters == nearest) | (seen == 0))
        each = [
            self.head.prediction(weights.under(f"cluster{k}"), inputs, chunk.heads[:0], chunk)
            for k in range(len(centroids))
        ]
        return Ran(state, mixed(trust[:, None], jnp.stack(each), chunk), jnp.exp(trust))
