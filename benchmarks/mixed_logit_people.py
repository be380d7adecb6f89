"""Simulated people with known effects, and the exact posterior over them."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import log_softmax, softmax
from scipy.stats import qmc


@dataclass(frozen=True)
class World:
    """Each effect is normal across people. Features are standard normal."""

    means: tuple[float, ...] = (-1.0, 1.0, 0.5, -0.5, 0.0)
    spreads: tuple[float, ...] = (0.5, 1.0, 0.8, 0.6, 1.0)
    options: int = 3

    @property
    def features(self) -> list[str]:
        return [f"x{place}" for place in range(len(self.means))]

    def people(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.normal(self.means, self.spreads, (count, len(self.means)))

    def situations(self, *shape: int, rng: np.random.Generator) -> np.ndarray:
        return rng.standard_normal((*shape, self.options, len(self.means)))

    def log(self, effects: np.ndarray, decisions: int, rng: np.random.Generator) -> pl.DataFrame:
        features = self.situations(len(effects), decisions, rng=rng)
        utility = np.einsum("pdof,pf->pdo", features, effects) + rng.gumbel(size=features.shape[:3])
        columns = dict(zip(("person", "step", "option"), np.indices(utility.shape), strict=True))
        columns["chosen"] = (utility == utility.max(axis=2, keepdims=True)).astype(np.int8)
        columns |= dict(zip(self.features, np.moveaxis(features, 3, 0), strict=True))
        return pl.DataFrame({name: values.ravel() for name, values in columns.items()})

    def posterior_means(self, log: pl.DataFrame, draws: int = 1 << 15) -> np.ndarray:
        """By weighing draws from the true population."""
        tastes = self.means + self.spreads * qmc.MultivariateNormalQMC(np.zeros(len(self.means)), seed=0).random(draws)
        means = []
        for rows in log.partition_by("person", maintain_order=True):
            utility = (rows.select(self.features).to_numpy() @ tastes.T).reshape(-1, self.options, draws)
            picked = rows["chosen"].to_numpy().reshape(-1, self.options) == 1
            means.append(softmax(log_softmax(utility, axis=1)[picked].sum(axis=0)) @ tastes)
        return np.array(means)
