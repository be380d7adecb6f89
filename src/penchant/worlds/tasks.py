"""Gymnasium tasks: making them with a cap on their length, and solving those that publish their dynamics."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from penchant.errors import InputError

Env = gymnasium.Env[Any, Any]
USUAL_CAP = 200
"""The steps allowed in an episode of a task that sets no limit itself."""
DISCOUNT, SETTLED = 0.99, 1e-10


def make(env: "str | Env", keywords: Mapping[str, Any] | None = None) -> Env:
    if isinstance(env, gymnasium.Env):
        if keywords:
            raise InputError("env_kwargs are for an environment's id. This environment is already made.")
        return env
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return gymnasium.make(env, **(keywords or {}))
    except (gymnasium.error.Error, ImportError, TypeError, ValueError, KeyError, AssertionError) as error:
        raise InputError(f"Cannot make the environment {env!r}. {error}") from error


def cap_of(env: Env) -> int:
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, gymnasium.wrappers.TimeLimit):
            return int(env._max_episode_steps)
        env = env.env
    return USUAL_CAP


@dataclass(frozen=True)
class Tabular:
    """Every outcome of every action, as arrays of (state, action, outcome)."""

    chance: np.ndarray
    after: np.ndarray
    reward: np.ndarray
    goes_on: np.ndarray
    starts: np.ndarray
    cap: int

    @classmethod
    def of(cls, env: Env) -> "Tabular | None":
        task: Any = env.unwrapped
        if not (hasattr(task, "P") and hasattr(task, "initial_state_distrib")):
            return None
        most = max(len(outcomes) for actions in task.P.values() for outcomes in actions.values())
        table = np.zeros((len(task.P), len(task.P[0]), most, 4))
        for state, actions in task.P.items():
            for action, outcomes in actions.items():
                table[state, action, : len(outcomes)] = outcomes
        chance, after, reward, ended = np.moveaxis(table, -1, 0)
        return cls(chance, after.astype(int), reward, 1 - ended, task.initial_state_distrib, cap_of(env))

    def best_actions(self) -> np.ndarray:
        """By value iteration. Of actions that are equally good, the first is taken."""
        values = np.zeros(len(self.starts))
        while True:
            worth = self._worth(DISCOUNT * values)
            if np.abs(worth.max(axis=1) - values).max() < SETTLED:
                return (worth > worth.max(axis=1, keepdims=True) - 100 * SETTLED).argmax(axis=1)
            values = worth.max(axis=1)

    def expected_return(self, actions: np.ndarray) -> float:
        """Of taking `actions[state]` until the episode ends or reaches its cap."""
        states, values = np.arange(len(actions)), np.zeros(len(actions))
        for _ in range(self.cap):
            values = self._worth(values)[states, actions]
        return float(self.starts @ values)

    def _worth(self, values: np.ndarray) -> np.ndarray:
        return (self.chance * (self.reward + self.goes_on * values[self.after])).sum(axis=2)
