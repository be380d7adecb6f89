"""A method that is one compiled function, trained by the shared loop."""

from abc import abstractmethod
from dataclasses import dataclass, fields
from typing import Self, TypeVar

import jax
import numpy as np

from penchant.learning import training
from penchant.learning.chunks import Chunk, Decisions
from penchant.learning.densities import Mixture
from penchant.learning.losses import log_loss
from penchant.learning.network import Network
from penchant.learning.packing import Shapes
from penchant.learning.running import Ran, Runner
from penchant.learning.weights import Arrays, Weights
from penchant.methods.contract import Method
from penchant.methods.recipe import Recipe
from penchant.progress import Advance

Kind = TypeVar("Kind", bound="NeuralMethod")


@dataclass(frozen=True)
class NeuralMethod(Method):
    width: int
    depth: int

    @classmethod
    def for_data(cls, decisions: Decisions, recipe: Recipe) -> Self:
        """Larger logs can afford a larger network."""
        width, depth = (32, 1) if decisions.count < 20_000 else (64, 2) if decisions.count < 100_000 else (128, 2)
        return cls(decisions.shape, width, depth)

    def like(self, kind: type[Kind]) -> Kind:
        """A simpler method, with this one's sizes."""
        return kind(**{field.name: getattr(self, field.name) for field in fields(kind)})

    @property
    def in_bulk(self) -> bool:
        return False

    @property
    def network(self) -> Network:
        return Network(self.shape, self.width, self.depth)

    def fit(
        self,
        fixed: Arrays,
        decisions: Decisions,
        validation: Decisions | None,
        rng: np.random.Generator,
        advance: Advance,
    ) -> Arrays:
        return training.fit(self, self.with_statistics(fixed, decisions), decisions, rng, advance)

    def with_statistics(self, fixed: Arrays, decisions: Decisions) -> Arrays:
        """Every array that is not trained. A sample of the decisions will do."""
        return fixed

    def runner(self, arrays: Arrays) -> Runner:
        return Runner(self, arrays)

    def names_of_reading(self, count: int) -> list[str]:
        return [f"belief_{place}" for place in range(count)]

    def state_shapes(self) -> Shapes:
        """What is remembered of a person. A stranger's state is all zeros."""
        return {}

    @abstractmethod
    def run(self, weights: Weights, state: Arrays, chunk: Chunk) -> Ran: ...

    def losses(self, weights: Weights, state: Arrays, chunk: Chunk) -> tuple[Arrays, jax.Array]:
        state, prediction, _ = self.run(weights, state, chunk)
        if self.shape.kind == "amounts":
            return state, Mixture.of(prediction, self.shape.widest).loss(chunk.answers)
        return state, log_loss(prediction, chunk)
