"""How well methods predict decisions that they were not fitted on."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import pairwise, product
from typing import Any, Unpack

import numpy as np
import polars as pl

from penchant import scoring
from penchant.analysis.splits import Design, Moment, Split
from penchant.errors import InputError, check_seed
from penchant.formats.tables import Table, read
from penchant.learning.threads import in_threads
from penchant.log.log import Log
from penchant.methods.catalogue import choices
from penchant.methods.fitting import fitted, warn_of_leaks
from penchant.methods.model import Model
from penchant.methods.recipe import FitKeywords
from penchant.progress import Advance, part_of, showing
from penchant.scoring import AmountScores, Estimate, Figures, Scores
from penchant.text import Section, Shown

SEEN_EDGES = (0, 1, 2, 3, 5, 10, 20, 50, 100, 300, 1000, 10_000)


def evaluate(
    log: "Table | Log",
    methods: Sequence[str] = ("personal", "pooled"),
    *,
    folds: int = 4,
    later: float | None = None,
    after: Moment | None = None,
    seed: int = 0,
    progress: bool = True,
    **keywords: Unpack[FitKeywords],
) -> "Evaluation":
    """Score methods on held-out people, who each start as a stranger.

    A method is written `name` or `name:form`. If you will meet the same people again, hold out the
    `later` share of each person's decisions, or all those `after` a date.
    """
    kinds, roles = choices([methods] if isinstance(methods, str) else methods, keywords)
    if not kinds:
        raise InputError("There is no method to evaluate. Name at least one.")
    check_seed(seed)
    log = read(log, **roles)
    design = Design.of(log, folds, later, after, seed)
    warn_of_leaks(log)
    jobs = list(product(kinds, design.splits))

    def run(job: tuple[str, Split], advance: Advance) -> Figures:
        name, split = job
        model = fitted(log.take(split.learned), kinds[name], seed, part_of(advance, 0.9 / len(jobs)))
        scores = scores_of(model, log.take(split.replayed), part_of(advance, 0.1 / len(jobs)))
        return scores.take((split.scored & log.scorable)[split.replayed])

    with showing("Evaluating", progress) as advance:
        parts = iter(in_threads(run, jobs, advance))
    index = np.concatenate([np.flatnonzero(split.scored & log.scorable) for split in design.splits])
    order = np.argsort(index)
    scores = {name: Figures.joined([next(parts) for _ in design.splits]).take(order) for name in kinds}
    return Evaluation(
        design.description,
        scores,
        log.person[index[order]],
        log.seen[index[order]],
        None if log.weight is None else log.weight[index[order]],
    )


def scores_of(model: Model, log: Log, advance: Advance) -> Figures:
    """Of every decision. Those of questions mean nothing."""
    return scores_from(model, log, model.replay(log, None, advance)[0])


def scores_from(model: Model, log: Log, probabilities: np.ndarray) -> Figures:
    if log.roles.continuous:
        return AmountScores.of(model.density(probabilities), log.amounts)
    if log.answers is not None:
        return scoring.score_each(probabilities, np.append(0, np.cumsum(log.size)), log.answers)
    return scoring.score(probabilities, np.append(0, np.cumsum(log.size)), np.maximum(log.chosen, 0))


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Shown):
    """Every interval is 95%, from resampling people. Differences are paired."""

    held_out: str
    scores: dict[str, Figures] = field(repr=False)
    person: np.ndarray = field(repr=False)
    """Per scored decision: whose it is, and how many of their decisions had been seen."""
    seen: np.ndarray = field(repr=False)
    weight: np.ndarray | None = field(default=None, repr=False)

    @cached_property
    def _weights(self) -> np.ndarray:
        return np.ones(len(self.person)) if self.weight is None else self.weight

    @cached_property
    def summary(self) -> dict[str, dict[str, Estimate]]:
        """For each method: `log_loss`, `top1`, `top3` and `calibration_error`; or `squared_error` and `coverage`."""
        return {name: _measures(scores, self.person, self._weights) for name, scores in self.scores.items()}

    @cached_property
    def differences(self) -> dict[str, dict[str, Estimate]]:
        """For each method after the first: its figures less the first's."""
        (_, first), *others = self.scores.items()
        return {
            name: {
                mean: scoring.mean(getattr(scores, mean) - getattr(first, mean), self.person, self._weights)
                for mean in first.means
            }
            for name, scores in others
        }

    @cached_property
    def bands(self) -> list[np.ndarray]:
        """Masks of the decisions, by how many of the person's had been seen."""
        bands = ((self.seen >= low) & (self.seen < high) for low, high in pairwise((*SEEN_EDGES, np.inf)))
        return [band for band in bands if band.any()]

    @cached_property
    def curve(self) -> pl.DataFrame:
        """Each method's figures against how many of the person's decisions it had seen."""
        return pl.DataFrame(
            {
                "method": name,
                "seen_from": self.seen[band].min(),
                "seen_to": self.seen[band].max(),
                "decisions": band.sum(),
            }
            | {
                mean: own.value
                for mean, own in _measures(scores.take(band), np.zeros(band.sum()), self._weights[band]).items()
            }
            for name, scores in self.scores.items()
            for band in self.bands
        )

    def to_dict(self) -> dict[str, Any]:
        """What `penchant evaluate --json` prints."""

        def plain(figures: dict[str, Estimate]) -> dict[str, Any]:
            return {measure: asdict(estimate) for measure, estimate in figures.items()}

        curves = self.curve.partition_by("method", as_dict=True, include_key=False)
        return {
            "held_out": self.held_out,
            "people": len(np.unique(self.person)),
            "decisions": len(self.person),
            "methods": {
                name: plain(figures) | {"curve": curves[(name,)].to_dicts()} for name, figures in self.summary.items()
            },
            "differences": {name: plain(figures) for name, figures in self.differences.items()},
        }

    def sections(self) -> list[Section]:
        first, people = next(iter(self.scores)), len(np.unique(self.person))
        titles = self.scores[first].means | {"calibration_error": "calibration error"}
        rows = [["", *(titles[mean] for mean in self.summary[first])]]
        rows += [[name, *map(format, figures.values())] for name, figures in self.summary.items()]
        rows += [
            [f"{name} - {first}", *map(format, gaps.values()), ""][: len(rows[0])]
            for name, gaps in self.differences.items()
        ]
        intervals = " Intervals are 95%, over people." if people > 1 else ""
        heading = f"Held out: {self.held_out}. Scored: {len(self.person):,} decisions by {people:,} people.{intervals}"
        return [
            heading,
            rows,
            f"{rows[0][2].capitalize()} (log-loss) by the decisions seen of that person:",
            self._curve_rows(),
        ]

    def _curve_rows(self) -> list[list[str]]:
        rows = [["seen", *self.scores]]
        for (low, high), band in self.curve.group_by("seen_from", "seen_to", maintain_order=True):
            figures = (f"{top1:.3f} ({loss:.3f})" for top1, loss in band.select(pl.nth(5), "log_loss").rows())
            rows.append([f"{low}" if low == high else f"{low}-{high}", *figures])
        return rows


def _measures(scores: Figures, person: np.ndarray, weights: np.ndarray) -> dict[str, Estimate]:
    means = {mean: scoring.mean(getattr(scores, mean), person, weights) for mean in scores.means}
    if isinstance(scores, Scores):
        means["calibration_error"] = scoring.calibration_error(scores, person, weights)
    return means
