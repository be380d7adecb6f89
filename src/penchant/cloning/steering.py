"""What to do in states that no demonstration reached: plan, in a model learned from the demonstrations alone.

Nobody demonstrates a blocked move or a failed action, so the model cannot see where an action stops working.
But a demonstrator who could have taken a short cut would have. An action is therefore taken to work regardless of a
column only so far as that opens no short cut that the demonstrator passed by.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from penchant.cloning import planning
from penchant.cloning.effects import Effects
from penchant.cloning.grid import Grid, Moves
from penchant.cloning.planning import DISCOUNT, FREE, GOAL, OPEN, TRAP, World

MOST_PAIRS = 60_000
"""The most states times actions that are planned for."""
LEAST_FORESIGHT, FEWEST_MOVES = 0.25, 3
IDLE_RISK, LIVELY_RISK, REVERSAL_RISK = 0.002, 0.05, 0.01
"""The chance that an action fails where a column is new to it, with no evidence; and that a move cannot be undone."""
HARMLESS_SAVING, DAMNING_SAVING = 0.02, 0.6
"""Mean steps that short cuts would have saved: too few to tell against a generalisation, and enough to forbid it."""
GOAL_ODDS, REMOTENESS = 1e-3, 4
MOST_MAPS, MAP_WORK = 3000, 2e7


@dataclass(frozen=True)
class Demonstrated:
    """`shown` is each state's commonest action. `endings` has rows of state, action, and whether it ended well."""

    grid: Grid
    actions: int
    shown: np.ndarray
    moves: Moves
    endings: np.ndarray


def planned_worth(demonstrated: Demonstrated, rng: np.random.Generator) -> np.ndarray | None:
    """(state, action): how good each action is. None if the demonstrations allow no useful model."""
    moves = demonstrated.moves
    if len(moves.before) < FEWEST_MOVES * len(demonstrated.endings) or (moves.before == moves.after).all():
        return None
    effects = Effects.learned(demonstrated.grid, moves, demonstrated.actions)
    if effects is None or effects.foresight(moves) < LEAST_FORESIGHT:
        return None
    return _Planner(demonstrated, effects).worth(rng)


class _Planner:
    def __init__(self, demonstrated: Demonstrated, effects: Effects) -> None:
        self.grid, self.moves, self.shown, self.effects = (
            demonstrated.grid,
            demonstrated.moves,
            demonstrated.shown,
            effects,
        )
        self.lively, endings = self.moves.lively(self.grid), demonstrated.endings
        # The state after an episode's last step is not logged. A reliable action's ending is its own doing.
        direct = effects.reliable[endings[:, 1]]
        self.finishes = endings[direct & (endings[:, 2] > 0), :2]
        self.entered = endings[~direct] + [0, 0, TRAP]
        self.uses = np.bincount(self.moves.action, minlength=demonstrated.actions)

    def worth(self, rng: np.random.Generator) -> np.ndarray:
        kinds = self._first_map()
        # If the goal is inferred, traps explain which ways the demonstrator shunned. Otherwise failing actions do.
        inferred = GOAL in kinds
        world = self._world(self._risks(kinds, self.effects.reliable | (not inferred)))
        if inferred:
            maps = int(np.clip(MAP_WORK / world.chance.size, 50, MOST_MAPS))
            worth = planning.worth_over_maps(
                world, self.shown, self.entered, self._goal_odds, kinds, rng.random((maps, 4))
            )
        else:
            worth = self._solved(world, kinds, self.shown)[1]
        # Where nothing promises success, the safest thing is a familiar action.
        return worth + 1e-6 * (world.chance.sum(axis=2) + 0.1) * self.uses / self.uses.sum()

    def _first_map(self) -> np.ndarray:
        """A goal beside each good ending or, if there was none, far from the start."""
        kinds, unvisited = np.full(len(self.shown), OPEN), self.shown == FREE
        for state, action, kind in self.entered:
            after, chance = self.effects.after[state], self.effects.chance[state, action]
            if kind == GOAL and (chance * (kinds[after] == GOAL)).sum() < 0.05 and unvisited[after].any():
                kinds[after[np.argmax((chance + 1e-9) * unvisited[after])]] = GOAL
        if len(self.entered) and not len(self.finishes) and GOAL not in kinds and unvisited.any():
            kinds[np.argmax(np.where(unvisited, self._goal_odds, -np.inf))] = GOAL
        return kinds

    @cached_property
    def _goal_odds(self) -> np.ndarray:
        """A task is seldom set with its goal beside its start."""
        distances = 1 + np.abs(self.grid.rows - self.grid.rows[self.moves.before[0]]).sum(axis=1)
        return np.log(GOAL_ODDS * (distances / distances.max()) ** REMOTENESS)

    def _risks(self, kinds: np.ndarray, doubted: np.ndarray) -> np.ndarray:
        """(action, column): the chance that the action fails if the column differs from where it was seen."""
        changed = self.moves.changes(self.grid) != 0
        actions = range(len(self.uses))
        touched = np.array([changed[self.moves.action == action].any(axis=0) for action in actions])
        risks = np.where(self.lively | touched, LIVELY_RISK, IDLE_RISK) * doubted[:, None]
        trial = np.outer(doubted, np.ones(len(self.lively)))
        saved = self._saving(trial, kinds) if doubted.any() else 0.0
        for column, action in product(np.argsort(changed.mean(axis=0), kind="stable"), np.flatnonzero(doubted)):
            trial[action, column] = 0
            saving = self._saving(trial, kinds) - saved
            if saving > HARMLESS_SAVING:
                trial[action, column] = 1
                risks[action, column] = min(1, risks[action, column] + saving / DAMNING_SAVING)
            else:
                saved += saving
        return risks

    def _saving(self, risks: np.ndarray, kinds: np.ndarray) -> float:
        """The mean steps that the best plan saves over the demonstrator's, from the states that they visited."""
        world = self._world(risks)
        own, best = (self._solved(world, kinds, fixed)[0] for fixed in (self.shown, np.full_like(self.shown, FREE)))
        compared = (self.shown != FREE) & (own > 0.01)
        return float(np.log(own[compared] / best[compared]).sum() / np.log(DISCOUNT) / max(compared.sum(), 1))

    def _spread(self, proven: np.ndarray, risks: np.ndarray) -> np.ndarray:
        """(state, action): the chance that the action works, going by the likest state in which it was seen to."""
        chances = proven.reshape(*self.grid.counts, -1)
        for column, risk in enumerate(risks.T):
            chances = np.maximum(chances, (1 - risk) * chances.max(axis=column, keepdims=True))
        return chances.reshape(proven.shape)

    @cached_property
    def _proven(self) -> np.ndarray:
        """Where each action was seen to work, or would undo a move that was."""
        moves, effects = self.moves, self.effects
        proven = np.zeros(effects.chance.shape[:2])
        back = effects.after[moves.after] == moves.before[:, None]
        move, action = np.nonzero((effects.chance[moves.after] * back[:, None]).sum(axis=2) > 0.5)
        proven[moves.after[move], action] = 1 - REVERSAL_RISK
        proven[moves.before, moves.action] = 1
        proven[:, self.uses == 0] = ~effects.reliable[self.uses == 0]
        return proven

    def _world(self, risks: np.ndarray) -> World:
        finished = np.zeros(self._proven.shape)
        finished[tuple(self.finishes.T)] = 1
        # An action that also carries on elsewhere ends an episode by where it leads, so only from such a place.
        finish = self._spread(finished, np.where(self.lively & (self.uses > 0)[:, None], 1, risks))
        works = np.minimum(self._spread(self._proven, risks), 1 - finish)
        return World(self.effects.after, self.effects.chance * works[..., None], finish)

    def _solved(self, world: World, kinds: np.ndarray, fixed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, worth = np.zeros(len(kinds)), np.zeros(world.finish.shape)
        planning.solve(world, kinds, fixed, values, worth, 1e-6)
        return values, worth
