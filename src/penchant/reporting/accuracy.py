"""How well a fitted model predicts a log, beside a model that knows nobody, and whether those people are new to it."""

from dataclasses import dataclass, replace

import numpy as np

from penchant import scoring
from penchant.analysis.evaluation import Evaluation
from penchant.analysis.holding_out import scores_from, scores_of
from penchant.log.log import Log
from penchant.methods.arrays import decisions_of, signatures
from penchant.methods.catalogue import Choice
from penchant.methods.fitting import fitted
from penchant.methods.model import Model
from penchant.methods.pooled import Pooled
from penchant.methods.roster import keys_of
from penchant.progress import Advance, part_of, silent
from penchant.scoring import Estimate, Figures, Scores

FEWEST_HELD_OUT, MOST_DECISIONS = 20, 100_000
POOLED, STRANGER = "pooled", "knowing nobody"


@dataclass(frozen=True)
class Accuracy:
    evaluation: Evaluation
    """Of the model and, unless it treats everyone alike, of its rival."""
    held_out: bool
    standing: str
    """Says whether the people were seen in training."""
    chance: float | None

    @classmethod
    def of(cls, model: Model, log: Log, advance: Advance = silent) -> "Accuracy":
        """The log has no questions."""
        scored, held_out, standing = _who_is_scored(model, log)
        lengths, order = np.bincount(log.person), np.random.default_rng(0).permutation(np.flatnonzero(scored))
        if len(beyond := order[np.cumsum(lengths[order]) - lengths[order] >= MOST_DECISIONS]):
            scored[beyond] = False
            standing += f" They are measured on a random {scored.sum():,} of those people."
        log = log if scored.all() else log.take(scored[log.person])
        scores = {model.method.name: scores_of(model, log, part_of(advance, 0.2)).take(log.scorable)}
        if model.runner.state_size:
            scores |= _rival(model, log, part_of(advance, 0.8))
        weight = None if log.weight is None else log.weight[log.scorable]
        evaluation = Evaluation(standing, scores, log.person[log.scorable], log.seen[log.scorable], weight)
        chance = float(np.mean(1 / log.size[log.scorable])) if log.answers is None else None
        return cls(evaluation, held_out, standing, chance)

    @property
    def own(self) -> Figures:
        return next(iter(self.evaluation.scores.values()))

    @property
    def rival(self) -> str | None:
        return next(iter(self.evaluation.differences), None)

    @property
    def gain(self) -> Estimate | None:
        """The log-loss that knowing the person saves."""
        return (self.rival and self.evaluation.differences[self.rival]["log_loss"]) or None

    def decisions_needed(self) -> int | None:
        """After how many of a person's decisions the gain is clear, and half of what it comes to."""
        if self.rival is None or self.gain is None or self.gain.low <= 0:
            return None
        evaluation, gains = self.evaluation, self.evaluation.scores[self.rival].log_loss - self.own.log_loss
        final = gains[evaluation.seen >= np.median(evaluation.seen)].mean()
        for band in evaluation.bands:
            gain = scoring.mean(gains[band], evaluation.person[band])
            if evaluation.seen[band].max() > 0 and gain.value >= final / 2 and gain.low > 0:
                return int(evaluation.seen[band].min())
        return None

    def calibration(self) -> tuple[np.ndarray, np.ndarray]:
        """What was promised and what happened: by the top pick's probability."""
        own = self.own
        if not isinstance(own, Scores):
            return np.array([0.9]), np.array([own.coverage.mean()])  # type: ignore[attr-defined]
        bins = scoring.confidence_bins(own)
        counts = np.bincount(bins)
        said, was = (
            np.bincount(bins, values)[counts > 0] / counts[counts > 0] for values in (own.confidence, own.top1)
        )
        return said, was


def _who_is_scored(model: Model, log: Log) -> tuple[np.ndarray, bool, str]:
    everyone, count = np.ones(len(log.people), bool), len(log.people)
    flatter = (
        "These figures are not held out, and may flatter the model. "
        "Give a log of other people, or run penchant evaluate."
    )
    if model.roster is None:
        return everyone, False, f"This model does not record whom it was fitted on. {flatter}"
    seen = model.roster.holds(keys_of(log.people, signatures(decisions_of(log, model.encoder, model.method.shape))))
    new = ~seen & (np.bincount(log.person, log.scorable) > 0)
    if not seen.any():
        return everyone, True, f"Held out: none of these {count:,} people was seen in training."
    if new.sum() >= FEWEST_HELD_OUT:
        left = (
            f"The other {seen.sum():,} share an id or a history with someone seen in training, and are left out "
            "of them."
        )
        return (
            new,
            True,
            f"Held out: the accuracy figures come from {new.sum():,} people who are new to the model. {left}",
        )
    who = f"All {count:,}" if seen.all() else f"{seen.sum():,} of the {count:,}"
    return (
        everyone,
        False,
        f"Seen in training: {who} people share an id or a history with someone the model was fitted on. {flatter}",
    )


def _rival(model: Model, log: Log, advance: Advance) -> dict[str, Figures]:
    """The better of two. A pooled model needs enough decisions, and a stranger is only ever trained on first ones."""
    questions = decisions_of(log, model.encoder, model.method.shape).as_questions()
    pooled = fitted(replace(log, outcome=None), Choice(Pooled), 0, part_of(advance, 0.8))
    rivals = {
        POOLED: scores_of(pooled, log, part_of(advance, 0.1)),
        STRANGER: scores_from(model, log, model.chances(questions, None, part_of(advance, 0.1))),
    }
    best = min(rivals, key=lambda name: rivals[name].log_loss[log.scorable].mean())
    return {best: rivals[best].take(log.scorable)}
