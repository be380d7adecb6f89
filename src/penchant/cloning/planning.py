"""Value iteration in a learned model, and inference of the traps and goals that explain a demonstrator.

A value is the discounted chance of ending well, so it lies between 0 and 1.
"""

from typing import NamedTuple

import numpy as np

from penchant.kernels import kernel

DISCOUNT, MOST_SWEEPS = 0.99, 200
OPEN, TRAP, GOAL = 0, 1, 2
FREE = -1
"""As a state's action: whichever is best."""
TRAP_ODDS, GOAL_MOVES, BURN_IN = 0.25, 0.15, 0.2
SKILLS, LAPSE = np.array([30.0, 100.0, 300.0, 1000.0]), 3e-3
"""The demonstrator chooses by a softmax of a skill times each action's worth over the best, but for rare lapses."""
UNEXPLAINED = (0.0, 1e-2, 1e-4)
"""The chance that an episode ends badly with no trap, or well with no goal."""


class World(NamedTuple):
    after: np.ndarray
    chance: np.ndarray
    """As in `Effects`, but less whatever chance there is that the action fails."""
    finish: np.ndarray
    """(state, action): the chance that the action itself ends the episode well."""


@kernel
def solve(
    world: World, kinds: np.ndarray, fixed: np.ndarray, values: np.ndarray, worth: np.ndarray, tolerance: float
) -> None:
    """Bring `values` and each action's `worth` up to date, in place. Sweeps go to and fro."""
    after, chance, finish = world
    states, actions, effects = chance.shape
    for state in range(states):
        if kinds[state] != OPEN:
            values[state] = kinds[state] == GOAL
    for sweep in range(MOST_SWEEPS):
        moved = 0.0
        for place in range(states):
            state = place if sweep % 2 else states - 1 - place
            if kinds[state] != OPEN:
                continue
            best = 0.0
            for action in range(actions):
                total = finish[state, action]
                for effect in range(effects):
                    total += chance[state, action, effect] * values[after[state, effect]]
                worth[state, action] = DISCOUNT * total
                best = max(best, DISCOUNT * total)
            value = best if fixed[state] == FREE else worth[state, fixed[state]]
            moved, values[state] = max(moved, abs(value - values[state])), value
        if moved < tolerance:
            break


@kernel
def worth_over_maps(
    world: World,
    shown: np.ndarray,
    endings: np.ndarray,
    goal_odds: np.ndarray,
    kinds: np.ndarray,
    draws: np.ndarray,
) -> np.ndarray:
    """Each action's worth, averaged by Metropolis over maps of traps and goals.

    `shown` is each state's demonstrated action, and `endings` has rows of state, action and the kind entered.
    `goal_odds` are each state's prior log-odds of being a goal, and `kinds` is the map to start from. Each row of
    `draws` has four uniform numbers.
    """
    free, places = np.full(len(kinds), FREE), np.flatnonzero(shown == FREE)
    values, worth = np.zeros(len(kinds)), np.zeros(world.finish.shape)
    total, fit = np.zeros(worth.shape), -np.inf
    for number, (kind_of_move, first, second, luck) in enumerate(draws):
        proposed, place = kinds.copy(), places[int(first * len(places))]
        goals = np.flatnonzero(kinds == GOAL)
        if kind_of_move < GOAL_MOVES:
            goal = goals[int(second * len(goals))]
            proposed[goal], proposed[place] = kinds[place], GOAL
        elif kinds[place] != GOAL or len(goals) > 1:
            proposed[place] = TRAP if kinds[place] == OPEN else OPEN
        new_values, new_worth = values.copy(), worth.copy()
        solve(world, proposed, free, new_values, new_worth, 1e-3)
        new_fit = _plausibility(world, proposed, new_worth, shown, endings) + goal_odds[proposed == GOAL].sum()
        if np.log(luck) < new_fit - fit:
            kinds, values, worth, fit = proposed, new_values, new_worth, new_fit
        if number >= BURN_IN * len(draws):
            for state in places:
                if kinds[state] == OPEN:
                    total[state] += worth[state]
    return total / ((1 - BURN_IN) * len(draws))


@kernel
def _plausibility(world: World, kinds: np.ndarray, worth: np.ndarray, shown: np.ndarray, endings: np.ndarray) -> float:
    total = -np.inf
    for skill in SKILLS:
        fit = 0.0
        for state in range(len(shown)):
            if shown[state] != FREE:
                best, odds = worth[state].max() + 1e-9, 1e-300
                for each in worth[state]:
                    odds += np.exp(skill * (each / best - 1))
                fit += np.log(np.exp(skill * (worth[state, shown[state]] / best - 1)) / odds + LAPSE)
        total = np.logaddexp(total, fit)
    total += (kinds == TRAP).sum() * np.log(TRAP_ODDS)
    for state, action, kind in endings:
        total += np.log(UNEXPLAINED[kind] + (world.chance[state, action] * (kinds[world.after[state]] == kind)).sum())
    return total
