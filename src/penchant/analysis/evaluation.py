"""Methods' scores on the same decisions, and how they are summed up."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from penchant import scoring
from penchant.scoring import Estimate, Figures, Scores
from penchant.text import Section, Shown

SEEN_EDGES = (0, 1, 2, 3, 5, 10, 20, 50, 100, 300, 1000, 10_000)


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
