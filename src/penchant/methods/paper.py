"""What the methods of the personalised-embeddings paper share: a form, the Rényi loss, and validation."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import jax
import numpy as np

from penchant.errors import InputError
from penchant.learning import training
from penchant.learning.chunks import Chunk, Decisions
from penchant.learning.densities import Dense
from penchant.learning.forms import FORMS, Scored
from penchant.learning.inputs import Inputs, inputs_of
from penchant.learning.running import Ran
from penchant.learning.threads import Advance
from penchant.learning.transitions import action_vectors
from penchant.learning.weights import Arrays, Weights
from penchant.methods import tuning
from penchant.methods.neural import NeuralMethod
from penchant.methods.recipe import Recipe
from penchant.progress import part_of

Dials = dict[str, tuple[float, ...]]
"""Settings that are chosen on validation people, with their candidates. The first is the starting value."""

MOST_CLASSES, MOST_UNNAMED = 200, 0.05


@dataclass(frozen=True)
class PaperMethod(NeuralMethod):
    """A subclass says what it knows of the person. That joins the situation as an input to the form."""

    dials: ClassVar[Dials] = {}
    form: str = "scored"
    alpha: float = 0.5
    smoothing: float = 0.0

    @classmethod
    def for_data(cls, decisions: Decisions, recipe: Recipe) -> Self:
        if decisions.shape.kind == "amounts" and replace(recipe, alternate=False) != Recipe():
            raise InputError("--form, --alpha and --smoothing are for actions that are labels. These are amounts.")
        if recipe.form == "standard":
            _check_classes(decisions)
        return replace(
            super().for_data(decisions, recipe), form=recipe.form, alpha=recipe.alpha, smoothing=recipe.smoothing
        )

    @classmethod
    def settings(cls) -> set[str]:
        return {"form", "alpha", "smoothing"}

    @classmethod
    def streams(cls, recipe: Recipe) -> bool:
        return cls.learn is PaperMethod.learn and recipe.form != "pairwise" and not recipe.smoothing

    def with_statistics(self, fixed: Arrays, decisions: Decisions) -> Arrays:
        return fixed | {"sharpness": np.ones((), np.float32)}

    @property
    def in_bulk(self) -> bool:
        return self.shape.widest >= 8

    @property
    def head(self) -> Scored | Dense:
        if self.shape.kind == "amounts":
            return Dense(self.network)
        return FORMS[self.form](self.network, self.alpha, self.smoothing)

    def about(self, weights: Weights, state: Arrays, chunk: Chunk, inputs: Inputs) -> tuple[Arrays, jax.Array]:
        """The state after the chunk, and what is known of the person before each decision."""
        return state, chunk.heads[:0]

    def run(self, weights: Weights, state: Arrays, chunk: Chunk) -> Ran:
        inputs = inputs_of(weights, self.shape, chunk)
        state, about = self.about(weights, state, chunk, inputs)
        return Ran(state, self.head.prediction(weights, inputs, about, chunk), about)

    def losses(self, weights: Weights, state: Arrays, chunk: Chunk) -> tuple[Arrays, jax.Array]:
        inputs = inputs_of(weights, self.shape, chunk)
        state, about = self.about(weights, state, chunk, inputs)
        return state, self.head.losses(weights, inputs, about, chunk)

    def learn(self, fixed: Arrays, decisions: Decisions, rng: np.random.Generator, advance: Advance) -> Arrays:
        """Everything but the dials."""
        return training.fit(self, fixed, decisions, rng, advance)

    def fit(
        self,
        fixed: Arrays,
        decisions: Decisions,
        validation: Decisions | None,
        rng: np.random.Generator,
        advance: Advance,
    ) -> Arrays:
        """Without validation people of the user's, a first fit sets some aside, and a second learns from everyone."""
        if self.form == "pairwise" and self.shape.steps:
            fixed = fixed | {
                "actions.vectors": action_vectors(self.network, fixed, decisions, rng, part_of(advance, 0.2))
            }
            advance = part_of(advance, 0.8)
        if validation is not None:
            learned = self.learn(fixed, decisions, rng, advance)
            return learned | self._chosen_dials(learned, validation)
        if not self.dials and self.form != "pairwise" and not self.smoothing:
            return self.with_statistics(self.learn(fixed, decisions, rng, advance), decisions)
        most, rest = tuning.set_aside(decisions, rng)
        dials = self._chosen_dials(self.learn(fixed, most, rng, part_of(advance, 0.5)), rest)
        return self.learn(fixed, decisions, rng, part_of(advance, 0.5)) | dials

    def _chosen_dials(self, learned: Arrays, validation: Decisions) -> Arrays:
        """Each dial in turn, for the least log-loss, with the temperature refitted for every candidate."""

        def trial(dials: dict[str, float]) -> tuple[float, dict[str, float]]:
            arrays = {name: np.array(value, np.float32) for name, value in (dials | {"sharpness": 1.0}).items()}
            loss, sharpness = tuning.best_sharpness(self.runner(learned | arrays), validation)
            return loss, dials | {"sharpness": sharpness}

        best = trial({name: candidates[0] for name, candidates in self.dials.items()})
        for name, candidates in self.dials.items():
            trials = [trial(best[1] | {name: value}) for value in candidates[1:]]
            best = min(best, *trials, key=lambda result: result[0])
        return {name: np.array(value, np.float32) for name, value in best[1].items()}


def _check_classes(decisions: Decisions) -> None:
    named = decisions.shape.named
    if (decisions.options[:-1, 0] > named).mean() > MOST_UNNAMED or named > MOST_CLASSES:
        raise InputError(
            "The standard form has one class for each option, so it needs the same named options, at most "
            f"{MOST_CLASSES}, to recur. These are anonymous or too many. Use --form scored or --form pairwise."
        )
