"""Two agents work through twenty tasks on a grid, dispatched by a person with a hidden rule.

All schedules advance together, one decision at a time, as rows of the same arrays.
"""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import polars as pl

from penchant.errors import InputError, listed

TASKS, AGENTS, GRID = 20, 2, 5
RULES = ("deadline", "travel", "crowding")
VARIANTS = ("masked", "unmasked", "blended", "switching")
BLEND_TEMPERATURE = 0.2


@dataclass
class Shop:
    """A batch of schedules in progress. The first axis of every array is the schedule."""

    cell: np.ndarray
    duration: np.ndarray
    deadline: np.ndarray
    follows: np.ndarray  # the task that must end first, or -1
    delay: np.ndarray  # how long after that
    ends: np.ndarray  # infinite until the task is assigned
    agent_cell: np.ndarray
    agent_free: np.ndarray

    @classmethod
    def draw(cls, count: int, rng: np.random.Generator) -> "Shop":
        shape = (count, TASKS)
        # A task follows one that is earlier in a hidden order, which rules out cycles.
        order = rng.permuted(np.tile(np.arange(TASKS), (count, 1)), axis=1)
        place = np.argsort(order, axis=1)
        earlier = np.take_along_axis(order, (rng.random(shape) * place).astype(int), axis=1)
        return cls(
            cell=rng.integers(GRID * GRID, size=shape),
            duration=rng.integers(1, 11, size=shape),
            deadline=rng.uniform(10, 120, size=shape),
            follows=np.where((rng.random(shape) < 0.25) & (place > 0), earlier, -1),
            delay=rng.integers(1, 11, size=shape),
            ends=np.full(shape, np.inf),
            agent_cell=rng.integers(GRID * GRID, size=(count, AGENTS)),
            agent_free=np.zeros((count, AGENTS), dtype=int),
        )

    def await_decision(self) -> np.ndarray:
        """Let agents wait until the one who is free first has something to do. Return what is feasible."""
        while True:
            feasible = self._feasible()
            stuck = ~feasible.any(axis=1)
            if not stuck.any():
                return feasible
            self.agent_free[stuck, self.agent_free[stuck].argmin(axis=1)] += 1

    def features(self) -> dict[str, np.ndarray]:
        unstarted = np.isinf(self.ends)
        together = self.cell[:, :, None] == self.cell[:, None, :]
        return {
            "time_left": self.deadline - self._now(),
            "distance": _distance(self.cell, self._of_agent(self.agent_cell)),
            "duration": self.duration,
            "crowd": (together & unstarted[:, None, :]).sum(axis=2),
        }

    def constraints(self) -> dict[str, np.ndarray]:
        """What feasibility follows from. The wait has a gap until the task before it is assigned."""
        wait = np.maximum(self._ready() - self._now(), 0)
        return {
            "started": np.isfinite(self.ends).astype(np.int8),
            "wait_left": np.where(np.isinf(wait), np.nan, wait),
            "other_distance": _distance(self.cell, self._of_agent(self.agent_cell, other=True)),
        }

    def on_offer(self, variant: str, feasible: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Which tasks a learner is shown, and their features."""
        if variant == "unmasked":
            return np.ones_like(feasible), self.features() | self.constraints()
        return feasible, self.features()

    def assign(self, task: np.ndarray) -> None:
        rows, agent = np.arange(len(task)), self.agent_free.argmin(axis=1)
        cell = self.cell[rows, task]
        self.agent_free[rows, agent] += _distance(cell, self.agent_cell[rows, agent]) + self.duration[rows, task]
        self.agent_cell[rows, agent] = cell
        self.ends[rows, task] = self.agent_free[rows, agent]

    def _now(self) -> np.ndarray:
        return self._of_agent(self.agent_free)

    def _of_agent(self, values: np.ndarray, other: bool = False) -> np.ndarray:
        agent = self.agent_free.argmin(axis=1, keepdims=True)
        return np.take_along_axis(values, 1 - agent if other else agent, axis=1)

    def _ready(self) -> np.ndarray:
        return np.where(self.follows < 0, 0, np.take_along_axis(self.ends, self.follows, axis=1) + self.delay)

    def _feasible(self) -> np.ndarray:
        other_cell = self._of_agent(self.agent_cell, other=True)
        other_ends = self._of_agent(self.agent_free, other=True)
        # An agent that is merely waiting holds no cell.
        working = (other_ends > self._now()) & ((self.ends == other_ends) & (self.cell == other_cell)).any(
            axis=1, keepdims=True
        )
        return np.isinf(self.ends) & (self._ready() <= self._now()) & ~(working & (self.cell == other_cell))


def rule_scores(features: dict[str, np.ndarray]) -> np.ndarray:
    """Each rule's score for each task, with the rule as the last axis."""
    left = features["time_left"]
    return np.stack([-left, -features["distance"] - 0.01 * left, features["crowd"] - 0.02 * left], axis=-1)


class Planner(Protocol):
    """Anything that can do the scheduling, such as a `penchant.Person`."""

    def predict(self, situation: list[dict[str, Any]]) -> dict[Any, float]: ...


def schedules(people: int, episodes: int, variant: str, planner: Planner | None, seed: int) -> pl.DataFrame:
    """An options log of `episodes` schedules from each person. Person `i` starts with rule `i % 3`.

    Given a planner, it makes every decision instead: the feasible task that it finds likeliest.
    """
    check_variant(variant)
    rng = np.random.default_rng(seed)
    person, episode = np.divmod(np.arange(people * episodes), episodes)
    shop, experts = Shop.draw(len(person), rng), Experts(variant, np.arange(people) % len(RULES), episodes, rng)
    steps = []
    for step in range(TASKS):
        feasible = shop.await_decision()
        offered, features = shop.on_offer(variant, feasible)
        if planner is None:
            task = experts.choose(rule_scores(features), feasible, person, episode * TASKS + step)
        else:
            chances = (planner.predict(as_options(offered, features, row)) for row in range(len(person)))
            task = np.array(
                [
                    max(np.flatnonzero(allowed), key=each.__getitem__)
                    for allowed, each in zip(feasible, chances, strict=True)
                ]
            )
        row, option = np.nonzero(offered)
        keys = {"person": person[row], "episode": episode[row], "step": np.full(len(row), step), "option": option}
        columns = {name: values[row, option] for name, values in features.items()}
        steps.append(
            pl.DataFrame({**keys, "chosen": (option == task[row]).astype(np.int8), **columns}, nan_to_null=True)
        )
        shop.assign(task)
    table = pl.concat(steps).sort("person", "episode", "step", "option")
    return table if episodes > 1 else table.drop("episode")


def with_lateness(table: pl.DataFrame) -> pl.DataFrame:
    """An `outcome` column: by how much each schedule's tasks overran their deadlines, in all."""
    late = (pl.col("distance") + pl.col("duration") - pl.col("time_left")).clip(0) * pl.col("chosen")
    return table.with_columns(outcome=late.sum().over(pl.col("^(person|episode)$")))


def check_variant(variant: str) -> None:
    if variant not in VARIANTS:
        raise InputError(f"There is no variant {variant!r} of the scheduling world. Choose from {listed(VARIANTS)}.")


def as_options(offered: np.ndarray, features: dict[str, np.ndarray], row: int) -> list[dict[str, Any]]:
    """One schedule's decision, as `Person.predict` takes it."""

    def value(cell: np.generic) -> Any:
        return None if np.isnan(cell) else cell.item()

    return [
        {"option": task} | {name: value(values[row, task]) for name, values in features.items()}
        for task in np.flatnonzero(offered[row]).tolist()
    ]


class Experts:
    """What is hidden about each person."""

    def __init__(self, variant: str, rule: np.ndarray, episodes: int, rng: np.random.Generator) -> None:
        self.variant, self.rule, self.rng, people = variant, rule, rng, len(rule)
        self.next_rule = (self.rule + rng.integers(1, len(RULES), size=people)) % len(RULES)
        self.switches_at = rng.integers(1, episodes * TASKS, size=people)
        self.blend = rng.dirichlet([0.5] * len(RULES), size=people)

    def choose(self, scores: np.ndarray, feasible: np.ndarray, person: np.ndarray, seen: np.ndarray) -> np.ndarray:
        if self.variant == "blended":
            where = feasible[:, :, None]
            centred = scores - scores.mean(axis=1, keepdims=True, where=where)
            standard = centred / (scores.std(axis=1, keepdims=True, where=where) + 1e-9)
            utility = np.einsum("str,sr->st", standard, self.blend[person]) / BLEND_TEMPERATURE
            utility += self.rng.gumbel(size=utility.shape)
        else:
            switched = (self.variant == "switching") & (seen >= self.switches_at[person])
            utility = scores[np.arange(len(person)), :, np.where(switched, self.next_rule[person], self.rule[person])]
        return np.where(feasible, utility, -np.inf).argmax(axis=1)


def _distance(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.abs(one // GRID - other // GRID) + np.abs(one % GRID - other % GRID)
