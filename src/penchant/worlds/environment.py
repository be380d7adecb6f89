"""The scheduling world in Gymnasium: `gymnasium.make("penchant.worlds.environment:Scheduling-v0")`."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from penchant.errors import InputError
from penchant.worlds.scheduling import RULES, TASKS, Experts, Shop, as_options, check_variant, rule_scores

REFUSAL_REWARD = -100.0
MOST_STEPS = 10 * TASKS
BOUND = 1000.0
"""No schedule lasts this long, so it bounds every feature. It is also the wait of a task whose wait is unknown."""


class Scheduling(gymnasium.Env[np.ndarray, int]):
    """An observation is a row of features for each task, and an action is a task. The reward is minus its lateness.

    An infeasible action changes nothing, and is penalised. `info` has the `action_mask`, the `options`
    as `Person.predict` takes them, and the `expert_action` of a person who is drawn at each reset.
    """

    def __init__(self, variant: str = "masked") -> None:
        check_variant(variant)
        self.variant = variant
        self._start(np.random.default_rng(0))
        self.feature_names = tuple(self._features)
        self.observation_space = spaces.Box(-BOUND, BOUND, (TASKS, len(self.feature_names)))
        self.action_space = spaces.Discrete(TASKS)  # type: ignore[assignment]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._start(self.np_random)
        return self._observation(), self._info()

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(action):
            raise InputError(f"The action {action!r} is not a task. Give a whole number from 0 to {TASKS - 1}.")
        reward = REFUSAL_REWARD
        if self._feasible[0, action]:
            self._shop.assign(np.array([action]))
            self._assigned += 1
            reward = min(0.0, float(self._shop.deadline[0, action] - self._shop.ends[0, action]))
            self._await_decision()
        return self._observation(), reward, self._assigned == TASKS, False, self._info()

    def action_masks(self) -> np.ndarray:
        return self._feasible[0].copy()

    def _start(self, rng: np.random.Generator) -> None:
        self._shop, self._assigned = Shop.draw(1, rng), 0
        self._expert = Experts(self.variant, rng.integers(len(RULES), size=1), 1, rng)
        self._await_decision()

    def _await_decision(self) -> None:
        self._feasible = self._shop.await_decision() if self._assigned < TASKS else np.zeros((1, TASKS), bool)
        self._offered, self._features = self._shop.on_offer(self.variant, self._feasible)
        self._expert_action = -1
        if self._assigned < TASKS:
            person, seen = np.zeros(1, int), np.array([self._assigned])
            self._expert_action = int(self._expert.choose(rule_scores(self._features), self._feasible, person, seen)[0])

    def _observation(self) -> np.ndarray:
        return np.nan_to_num(
            np.stack([values[0] for values in self._features.values()], axis=1, dtype=np.float32), nan=BOUND
        )

    def _info(self) -> dict[str, Any]:
        return {
            "action_mask": self._feasible[0].astype(np.int8),
            "options": as_options(self._offered, self._features, 0),
            "expert_action": self._expert_action,
        }


gymnasium.register("Scheduling-v0", f"{__name__}:Scheduling", max_episode_steps=MOST_STEPS)
