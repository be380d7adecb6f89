"""What every method is. `tests/methods/test_contract.py` holds each one to these promises:

- Probabilities sum to 1 over what is on offer, and use only that person's earlier decisions.
- A question, or padding, changes no state. A new episode clears what belongs to an episode.
- Live use equals batch replay, a seed reproduces a fit, and saving changes nothing.
- Neither row order nor people's names change a prediction.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from penchant.learning.chunks import Decisions, Shape
from penchant.learning.weights import Arrays
from penchant.methods.recipe import Recipe
from penchant.progress import Advance


class Running(Protocol):
    """A fitted method at work. `learning.running.Runner` says what each call does. A stranger's state is all zeros."""

    @property
    def state_size(self) -> int: ...

    def predict(self, state: Any, decision: np.ndarray) -> list[float]: ...

    def observe(self, state: Any, decision: np.ndarray) -> Any: ...

    def predict_many(self, states: np.ndarray, decisions: np.ndarray) -> np.ndarray: ...

    def observe_many(self, states: np.ndarray, decisions: np.ndarray) -> None: ...

    def replay(self, decisions: Decisions, states: np.ndarray | None, advance: Advance) -> np.ndarray: ...


@dataclass(frozen=True)
class Method(ABC):
    """A method's fields are its sizes and switches. They are saved with the model."""

    name: ClassVar[str]
    takes: ClassVar[tuple[str, ...]] = ("one", "several", "amounts")
    """The kinds of answer that it can learn."""
    shape: Shape

    @classmethod
    @abstractmethod
    def for_data(cls, decisions: Decisions, recipe: Recipe) -> Self: ...

    @classmethod
    def settings(cls) -> set[str]:
        """The fields of a recipe that this method heeds."""
        return set()

    @classmethod
    def streams(cls, recipe: Recipe) -> bool:
        """Whether a fit is one run of the training loop, which need not hold the log in memory."""
        return False

    @abstractmethod
    def fit(
        self,
        fixed: Arrays,
        decisions: Decisions,
        validation: Decisions | None,
        rng: np.random.Generator,
        advance: Advance,
    ) -> Arrays:
        """Every array that the runner needs, those of `fixed` among them."""

    @abstractmethod
    def runner(self, arrays: Arrays) -> Running: ...
