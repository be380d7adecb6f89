"""Tasks to clone, their demonstrations, and how a policy is scored on them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import penchant
from benchmarks.peers import imitating
from penchant.worlds import experts, tasks
from penchant.worlds.observations import Observations

Greedy = Callable[[np.ndarray], np.ndarray]
"""From a batch of the environment's observations to their actions."""

PLAYS = 20


@dataclass(frozen=True)
class Task:
    name: str
    env: str
    demonstrations: tuple[int, ...]
    seeds: int
    keywords: dict[str, Any] = field(default_factory=dict)
    random_map: int = 0
    plays: int = PLAYS

    def make(self, seed: int) -> tasks.Env:
        drawn = {"desc": generate_random_map(self.random_map, 0.85, seed)} if self.random_map else {}
        return tasks.make(self.env, self.keywords | drawn)

    def log(self, count: int, seed: int) -> pl.DataFrame:
        return penchant.simulate(self.make(seed), episodes=count, seed=seed)

    def score(self, act: Greedy, seed: int) -> tuple[float, float | None]:
        """The mean return, exact if the task is tabular, and the chance of ending before the cap."""
        env = self.make(seed)
        if (tabular := tasks.Tabular.of(env)) is None:
            seeds = experts.episode_seeds(10**6 + seed, self.plays)
            steps = (
                step
                for own in seeds
                for step in experts.episode(env, lambda seen: act(seen).reshape(env.action_space.shape)[()], own)
            )
            return sum(reward for *_, reward in steps) / self.plays, None
        actions = act(np.arange(env.observation_space.n))
        endings = tasks.Tabular(**vars(tabular) | {"reward": 1 - tabular.goes_on})
        return tabular.expected_return(actions), endings.expected_return(actions)


TASKS = [
    Task("CliffWalking", "CliffWalking-v1", (1,), 200),
    Task("FrozenLake 4x4", "FrozenLake-v1", (1, 2), 200),
    Task("FrozenLake 8x8", "FrozenLake8x8-v1", (1, 2, 5), 200),
    Task("Taxi", "Taxi-v4", (10, 100), 30),
    Task("CartPole", "CartPole-v1", (1,), 30),
]
OTHER_TASKS = [
    Task("Random 6x6 lakes", "FrozenLake-v1", (2,), 50, random_map=6),
    Task("Slippery cliff", "CliffWalkingSlippery-v1", (1,), 30),
    Task("Rainy taxi", "Taxi-v4", (30,), 10, {"is_rainy": True}),
    Task("Blackjack", "Blackjack-v1", (50,), 10, plays=5000),
]


def lookup(log: pl.DataFrame, env: tasks.Env, seed: int) -> Greedy:
    """The commonest action where the observation was demonstrated, and elsewhere the commonest of all."""
    observations = Observations.of_env(env)
    commonest = pl.col("action").mode().min()
    table = {row[:-1]: row[-1] for row in log.group_by(observations.names).agg(commonest).rows()}
    otherwise = log.select(commonest).item()
    return lambda seen: np.array([table.get(tuple(row), otherwise) for row in observations.rows(seen)[0].tolist()])


def imitation(log: pl.DataFrame, env: tasks.Env, seed: int, form: str) -> Greedy:
    """Its default network, given the columns as standardised `numbers`, `one-hot`, or `both`."""
    observations = Observations.of_env(env)
    shown = log.select(observations.names).to_numpy().astype(float)
    centre, scale = shown.mean(axis=0), np.maximum(shown.std(axis=0), (shown % 1 == 0).all(axis=0))

    def inputs(rows: np.ndarray) -> np.ndarray:
        hot = [rows[:, [place]] == own.low + np.arange(own.count) for place, own in enumerate(observations.columns)]
        numbers = [(rows - centre) / scale]
        return np.hstack({"numbers": numbers, "one-hot": hot, "both": numbers + hot}[form], dtype=float)

    count = int(getattr(env.action_space, "n", 0))
    layers = imitating.ask("clone", inputs(shown).tolist(), log["action"].to_list(), count, seed)
    layers = [tuple(map(np.array, layer)) for layer in layers]

    def act(seen: np.ndarray) -> np.ndarray:
        values = inputs(observations.rows(seen)[0])
        for matrix, bias in layers[:-1]:
            values = np.tanh(values @ matrix + bias)
        values = values @ layers[-1][0] + layers[-1][1]
        return values.argmax(axis=1) if count else np.clip(values, env.action_space.low, env.action_space.high)

    return act
