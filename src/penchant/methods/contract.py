"""What every method is. `tests/methods/test_contract.py` holds each one to these promises:

- Probabilities sum to 1 over what is on offer, and use only that person's earlier decisions.
- A question, or padding, changes no state. A new episode clears what belongs to an episode.
- Live use equals batch replay, a seed reproduces a fit, and saving changes nothing.
- Neither row order nor people's names change a prediction.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import ClassVar, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from penchant.learning import training
from penchant.learning.chunks import Chunk, Decisions, Shape
from penchant.learning.network import Network
from penchant.learning.packing import Shapes
from penchant.learning.weights import Arrays, Weights
from penchant.methods.recipe import Recipe
from penchant.progress import Advance

Kind = TypeVar("Kind", bound="Method")


@dataclass(frozen=True)
class Method(ABC):
    """A method's fields are its sizes and switches. They are saved with the model, and compiled in."""

    name: ClassVar[str]
    shape: Shape
    width: int
    depth: int

    @classmethod
    def for_data(cls, decisions: Decisions, recipe: Recipe) -> Self:
        """Larger logs can afford a larger network."""
        width, depth = (32, 1) if decisions.count < 20_000 else (64, 2) if decisions.count < 100_000 else (128, 2)
        return cls(decisions.shape, width, depth)

    @classmethod
    def settings(cls) -> set[str]:
        """The fields of a recipe that this method heeds."""
        return set()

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
        """Every array that `run` needs, those of `fixed` among them."""
        return training.fit(self, fixed, decisions, rng, advance)

    def state_shapes(self) -> Shapes:
        """What is remembered of a person. A stranger's state is all zeros."""
        return {}

    @abstractmethod
    def run(self, weights: Weights, state: Arrays, chunk: Chunk) -> tuple[Arrays, jax.Array]:
        """The state after the chunk, and each option's log-probability given only earlier decisions."""

    def losses(self, weights: Weights, state: Arrays, chunk: Chunk) -> tuple[Arrays, jax.Array]:
        state, log_chances = self.run(weights, state, chunk)
        return state, -jnp.where(chunk.picked, log_chances, 0).sum(axis=0)
