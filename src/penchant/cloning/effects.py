"""What each action does, learned from demonstrations and carried over to states that they never reached.

An effect shifts or sets each column. A shift stops at the edge of the column's range.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from penchant.cloning import headings
from penchant.cloning.grid import Grid, Moves

MOST_EFFECTS, MOST_CONTEXT_COLUMNS, ROUNDS = 24, 2, 20
UNSEEN_WEIGHT, LOCAL_WEIGHT, SHARED_WEIGHT = 0.5, 4.0, 200.0
"""In moves, the weight of: an unreliable action's unseen effects, its usual ones within a context, and headings."""
COLUMN_COST, BENEFIT_OF_DOUBT = 3.0, 3.0
"""In nats: the price of a column in a context, and the prior odds in favour of headings."""


@dataclass(frozen=True)
class Effects:
    after: np.ndarray
    """(state, effect): the state that follows."""
    chance: np.ndarray
    """(state, action, effect)."""
    reliable: np.ndarray
    """Per action: whether it has always done the same in the same context."""

    @classmethod
    def learned(cls, grid: Grid, moves: Moves, actions: int) -> "Effects | None":
        """None if what the actions do is too varied to be told by a few effects."""
        steps = _unit_steps(grid, moves)
        kinds = _kinds(grid, moves, actions, steps)
        if len(kinds) > MOST_EFFECTS:
            return None
        setting, amount = np.split(kinds, 2, axis=1)
        after = grid.states(np.where(setting, amount, grid.rows[:, None] + amount))
        befores = [moves.before[moves.action == action] for action in range(actions)]
        fits = [after[before] == moves.after[moves.action == a, None] for a, before in enumerate(befores)]
        contexts = [_context(grid, *own) for own in zip(befores, fits, strict=True)]
        reliable = np.array(
            [_explained(c[before], fit) for c, before, fit in zip(contexts, befores, fits, strict=True)]
        )
        priors = np.outer(~reliable, np.full(len(kinds), UNSEEN_WEIGHT / len(kinds)))
        # An action that was never seen to do anything is assumed to do nothing.
        priors[:, 0] += 1e-9
        if not reliable.all():
            for action, chances in _by_headings(steps, fits, reliable).items():
                priors[action, : len(steps)] += SHARED_WEIGHT * chances
                reliable[action] = False
        chance = [_chances(*own) for own in zip(contexts, befores, fits, priors, strict=True)]
        return cls(after, np.stack(chance, axis=1), reliable)

    def foresight(self, moves: Moves) -> float:
        """The mean chance given to what happened."""
        happened = self.after[moves.before] == moves.after[:, None]
        return float((self.chance[moves.before, moves.action] * happened).sum(axis=1).mean())


def _unit_steps(grid: Grid, moves: Moves) -> np.ndarray:
    """No step, then one each way along each column that says where one is."""
    axes = np.eye(len(grid.counts), dtype=int)[moves.lively(grid)][: headings.MOST_AXES]
    return np.vstack([np.zeros((1, len(grid.counts)), int), axes, -axes])


def _kinds(grid: Grid, moves: Moves, actions: int, steps: np.ndarray) -> np.ndarray:
    """A row for each effect, starting with `steps`: which columns it sets, then each column's value or shift."""
    after, changes = grid.rows[moves.after], moves.changes(grid)
    setting = changes != 0
    for action in range(actions):
        for column in range(len(grid.counts)):
            mine = setting[:, column] & (moves.action == action)
            setting[mine, column] = 1.5 * len(set(after[mine, column])) < len(set(changes[mine, column]))
    seen = np.unique(np.hstack([setting, np.where(setting, after, changes)]), axis=0)
    return np.array(list(dict.fromkeys(map(tuple, [*np.hstack([0 * steps, steps]), *seen]))))


def _by_headings(steps: np.ndarray, fits: list[np.ndarray], reliable: np.ndarray) -> dict[int, np.ndarray]:
    """The chances of the actions that seem to be unit steps, unless the moves speak against it."""
    units = [fit[:, : len(steps)] for fit in fits]
    stepping = [a for a, fit in enumerate(units) if len(fit) and fit.any(axis=1).all() and not fit[:, 0].all()]
    unknown = [a for a, fit in enumerate(units) if fit[:, 0].all()]
    if len(stepping) + len(unknown) < len(steps):
        stepping += unknown
    if not 1 < len(stepping) < len(steps) or reliable[stepping].all():
        return {}
    chances, evidence = headings.shared_chances(steps, [units[action] for action in stepping])
    apart = sum(_evidence_alone(units[action]) for action in stepping)
    return dict(zip(stepping, chances, strict=True)) if evidence + BENEFIT_OF_DOUBT > apart else {}


def _evidence_alone(fits: np.ndarray) -> float:
    weights, evidence = np.full(fits.shape[1], 0.5), 0.0
    for fit in fits:
        evidence += np.log(fit @ weights / weights.sum())
        weights += fit * weights / (fit @ weights)
    return evidence


def _shares(groups: np.ndarray, fits: np.ndarray, prior: np.ndarray, count: int = 1) -> np.ndarray:
    """(group, effect), by EM, since at an edge several effects look alike."""
    weights = np.ones((count, fits.shape[1]))
    for _ in range(ROUNDS):
        credit = fits * (weights[groups] + 1e-9)
        weights = np.tile(prior, (count, 1))
        np.add.at(weights, groups, credit / credit.sum(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def _explained(groups: np.ndarray, fits: np.ndarray) -> bool:
    return all(fits[groups == group].all(axis=0).any() for group in np.unique(groups))


def _context(grid: Grid, before: np.ndarray, fits: np.ndarray) -> np.ndarray:
    """Each state's context: its values of the few columns, often none, that best foretell an action's effect."""
    if fits.all(axis=0).any():
        return np.zeros(len(grid.rows), int)
    usual = _shares(0 * before, fits, np.full(fits.shape[1], 1e-3))[0]
    credit = fits * usual / (fits @ usual)[:, None]

    def merit(columns: np.ndarray) -> float:
        _, groups = np.unique(grid.states(grid.rows[before] * columns), return_inverse=True)
        totals = np.zeros((len(groups), fits.shape[1]))
        np.add.at(totals, groups, credit)
        others = totals[groups] - credit + LOCAL_WEIGHT * usual
        return np.log((fits * others).sum(axis=1) / others.sum(axis=1)).sum() - COLUMN_COST * columns.sum()

    every = range(len(grid.counts))
    subsets = (np.isin(every, some) for size in range(MOST_CONTEXT_COLUMNS + 1) for some in combinations(every, size))
    return grid.seen_through(max(subsets, key=merit))


def _chances(context: np.ndarray, before: np.ndarray, fits: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """(state, effect), for one action."""
    usual = _shares(0 * before, fits, prior)
    if not context.any():
        return np.repeat(usual, len(context), axis=0)
    distinct, groups = np.unique(context, return_inverse=True)
    weight = LOCAL_WEIGHT if prior.sum() >= UNSEEN_WEIGHT / 2 else 1e-6
    return _shares(groups[before], fits, weight * usual[0], len(distinct))[groups]
