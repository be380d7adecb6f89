"""Each person's effects: a posterior over the slopes that explain their decisions.

The filter's belief is trained only to predict. Its tastes have no units and some stand for noise, so slopes read off it
are not calibrated. Here the slopes are the unknowns. The model supplies the features and, where a log is too small to
tell what people are like, the population.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from penchant.analysis.hierarchy import Panel, Population
from penchant.analysis.sampling import act_out
from penchant.analysis.terms import REPEAT, Term, Terms
from penchant.analysis.watching import blocks
from penchant.errors import InputError
from penchant.learning.chunks import CHOSEN, NEW_EPISODE, NEW_PERSON, WEIGHT, Decisions
from penchant.log.log import runs
from penchant.methods.model import Model
from penchant.progress import Advance, silent

ENOUGH_DECISIONS, MADE_UP_LENGTH = 3_000, 20
MOST_ACTIONS, MOST_TERMS = 64, 1_000
POPULATION_WORK, POPULATION_PEOPLE, POPULATION_ROWS, FEWEST_PEOPLE = 6e9, 2_000, 300_000, 30
PERSON_WORK, FEWEST_ROWS = 2e9, 400
"""Work is rows times the square of the terms times the actions. Beyond it, decisions are sampled."""


class Estimates(NamedTuple):
    """(person, action, term), in the regression's units."""

    means: np.ndarray
    variances: np.ndarray
    shared: np.ndarray
    """The covariance with one chosen term."""


@dataclass(frozen=True)
class Effects:
    """A fitted regression for each action of a steps log, or one for an options log."""

    model: Model
    design: Terms
    actions: tuple[int, ...]
    populations: tuple[Population, ...] = ()
    habitual: bool = True
    """Whether repeating the last pick is a term. It is not if the features tell the last pick already."""

    @classmethod
    def of(cls, model: Model, decisions: Decisions, advance: Advance = silent) -> "Effects":
        rng, rows = np.random.default_rng(0), _rows_of(decisions)
        people = rng.permutation(np.flatnonzero(rows))[:POPULATION_PEOPLE]
        sample = _topped_up(model, decisions.of_people(people), rng)
        index = _thinned(sample, POPULATION_ROWS / len(sample.starts), rng)
        glance = sample.gathered(index, np.array([len(index)]))
        effects = cls(model, Terms.of(model.encoder, glance), _commonest(glance))
        if len(effects.terms) > MOST_TERMS:
            raise InputError(f"A profile takes at most {MOST_TERMS:,} features and labels. Fit again with --ignore.")
        rows_in_all = min(POPULATION_WORK / effects._work, POPULATION_ROWS)
        each = np.minimum(rows := _rows_of(sample), max(rows_in_all / len(rows), FEWEST_ROWS)) + len(effects.terms)
        sample = sample.of_people(
            np.flatnonzero((np.cumsum(each) <= rows_in_all) | (np.arange(len(rows)) < FEWEST_PEOPLE))
        )
        index = _thinned(sample, max(rows_in_all / len(sample.starts), FEWEST_ROWS), rng)
        owner, weight = _owners(sample, index), sample.heads[index, WEIGHT]
        weights = np.bincount(owner, weight, len(sample.starts)) / np.maximum(
            np.bincount(owner, None, len(sample.starts)), 1
        )
        some = index[:: 1 + len(index) // 2_000]
        told = (_tells_last(panel.x) for panel in effects._panels(sample, some))
        effects, populations = replace(effects, habitual=not any(told)), []
        for panel in effects._panels(sample, index):
            populations.append(Population.of(panel, weights / weights.mean(), model.runner.state_size > 0))
            advance(1 / len(effects.actions))
        return replace(effects, populations=tuple(populations))

    def unrelated(self) -> "Effects":
        """With no effect allowed to tell of another."""
        apart = (replace(each, covariance=np.diag(np.diag(each.covariance))) for each in self.populations)
        return replace(self, populations=tuple(apart))

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.design.terms + (Term(REPEAT, -1, is_feature=False),) * self.habitual

    @property
    def units(self) -> np.ndarray:
        """(action, term): what turns a coefficient into the user's units."""
        units = np.ones((len(self.actions), 1)) / [term.unit for term in self.terms]
        if self.model.roles.continuous:
            units[:, : len(self.design.terms)] *= self.model.encoder.amount_units[1][list(self.actions), None]
        return units

    @property
    def _work(self) -> int:
        return len(self.terms) ** 2 * len(self.actions)

    def estimates(
        self, decisions: Decisions, used: np.ndarray | None = None, beside: int = 0, advance: Advance = silent
    ) -> Estimates:
        """From the decisions that are marked as `used`, or from all."""
        found, rng = np.zeros((3, len(decisions.starts), len(self.actions), len(self.terms))), np.random.default_rng(0)
        most = max(PERSON_WORK / self._work, FEWEST_ROWS)
        for people in blocks(np.minimum(_rows_of(decisions), most) * (len(self.terms) + len(self.actions)), 2e7):
            some = decisions.of_people(people)
            index = _thinned(some, most, rng)
            for action, panel in enumerate(self._panels(some, index if used is None else index[used[index]])):
                for places, figures in self.populations[action].posteriors(panel, beside):
                    found[:, people[places], action] = figures
                advance(len(people) / len(decisions.starts) / len(self.actions))
        return Estimates(*found)

    def _panels(self, decisions: Decisions, index: np.ndarray) -> Iterator[Panel]:
        """In a steps log, each action is set against all the rest."""
        shape, owner, people = decisions.shape, _owners(decisions, index), len(decisions.starts)
        family = (
            "gaussian" if shape.kind == "amounts" else "logistic" if shape.steps or shape.kind != "one" else "softmax"
        )
        x, repeats = self.design.matrix(decisions, index), _repeats(decisions, index)[:, None][:, : int(self.habitual)]
        decision, identity, y = _answers(decisions, index)
        if not shape.steps:
            yield Panel(family, np.column_stack([x, repeats]), y, decisions.size[index], owner, people)
        for action in self.actions if shape.steps else ():
            rows = np.flatnonzero((identity == action + 1) & ~np.isnan(y))
            own = np.column_stack([x[decision[rows]], repeats[rows]])
            yield Panel(family, own, y[rows], np.ones(len(rows), int), owner[decision[rows]], people)


def _answers(decisions: Decisions, index: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each option: the place of its decision in `index`, its identity, and its answer."""
    size = decisions.size[index]
    decision, identity = (
        np.repeat(np.arange(len(index)), size),
        decisions.options[runs(decisions.first[index], size), 0],
    )
    if decisions.answers is None:
        return decision, identity, 1.0 * (runs(0 * size, size) == decisions.heads[index, CHOSEN][decision])
    return decision, identity, decisions.answers[runs(decisions.answers_from(index), size)].astype(float)


def _repeats(decisions: Decisions, index: np.ndarray) -> np.ndarray:
    """For each option: its answer in the episode's decision before. Without it, habit would pass for taste."""
    decision, identity, _ = _answers(decisions, index)
    earlier, was, answers = _answers(decisions, np.maximum(index - 1, 0))
    keys, wanted = (own * (1 << 24) + code.astype(np.int64) for own, code in ((earlier, was), (decision, identity)))
    order = np.argsort(keys, kind="stable")
    place = order[np.searchsorted(keys[order], wanted).clip(max=len(keys) - 1)]
    goes_on = decisions.heads[index, NEW_EPISODE][decision] == 0
    return np.nan_to_num(answers[place]) * (keys[place] == wanted) * goes_on


def _tells_last(x: np.ndarray) -> bool:
    """Whether the other columns all but fix the last, given enough rows to tell."""
    if len(x) < 3 * x.shape[1] or x.shape[1] == 1 or not x[:, -1].any():
        return False
    left = x[:, -1] - x[:, :-1] @ np.linalg.lstsq(x[:, :-1].T @ x[:, :-1], x[:, :-1].T @ x[:, -1])[0]
    return bool(left @ left < 1e-4 * x[:, -1] @ x[:, -1])


def _rows_of(decisions: Decisions) -> np.ndarray:
    """Per person: the rows that they give a regression."""
    index = decisions.index()
    rows = (decisions.heads[index, WEIGHT] > 0) * (1 if decisions.shape.steps else decisions.size[index])
    return np.add.reduceat(rows, np.cumsum(decisions.lengths) - decisions.lengths, dtype=float)


def _thinned(decisions: Decisions, most: float, rng: np.random.Generator) -> np.ndarray:
    """The decisions that count, with about `most` rows for a person at the most."""
    index, share = decisions.index(), np.repeat(most / np.maximum(_rows_of(decisions), 1), decisions.lengths)
    return index[(decisions.heads[index, WEIGHT] > 0) & (rng.random(len(index)) < share)]


def _owners(decisions: Decisions, index: np.ndarray) -> np.ndarray:
    order = np.argsort(decisions.starts)
    return order[np.searchsorted(decisions.starts[order], index, "right") - 1]


def _commonest(decisions: Decisions) -> tuple[int, ...]:
    shape = decisions.shape
    if not shape.steps:
        return (0,)
    _, identity, answers = _answers(decisions, decisions.index())
    counts = np.bincount(identity[(answers != 0) & (identity <= shape.named)].astype(int) - 1, minlength=shape.named)
    return tuple(sorted(np.argsort(-counts, kind="stable")[:MOST_ACTIONS].tolist()))


def _topped_up(model: Model, real: Decisions, rng: np.random.Generator) -> Decisions:
    """With people drawn from the model, if there are too few decisions to tell what people are like."""
    index = real.index()
    counted = index[real.heads[index, WEIGHT] > 0]
    if (lacking := (min(ENOUGH_DECISIONS, POPULATION_ROWS // real.usual_width) - len(counted)) // MADE_UP_LENGTH) <= 0:
        return real
    made_up = rng.choice(counted, lacking * MADE_UP_LENGTH)
    both = real.gathered(np.append(index, made_up), np.append(real.lengths, np.full(lacking, MADE_UP_LENGTH)))
    others = both.of_people(np.arange(len(real.starts), len(both.starts)))
    both.heads[len(index) : -1, [NEW_PERSON, NEW_EPISODE]] = 0
    both.heads[others.starts[:, None], [NEW_PERSON, NEW_EPISODE]] = 1
    act_out(model, others, rng)
    return both
