"""A policy's return in a Gymnasium environment."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from penchant import scoring
from penchant.cloning.policy import Policy
from penchant.errors import InputError, check_seed
from penchant.progress import showing
from penchant.worlds import experts, tasks


@dataclass(frozen=True)
class Played:
    """The mean return has a 95% interval, from resampling episodes."""

    mean_return: scoring.Estimate
    episodes: int
    mean_length: float
    cap: int
    exact_return: float | None
    """The expected return, if the task publishes its transitions and the policy is deterministic."""

    def to_dict(self) -> dict[str, Any]:
        mean = self.mean_return
        return asdict(self) | {"mean_return": mean.value, "low": mean.low, "high": mean.high}

    def __repr__(self) -> str:
        exact = "" if self.exact_return is None else f" Its exact expected return is {self.exact_return:.4g}."
        return (
            f"Mean return {self.mean_return:.4g} over {self.episodes:,} episodes, "
            f"of {self.mean_length:.1f} steps on average and at most {self.cap:,}.{exact}"
        )


def play(
    policy: Policy,
    env: "str | tasks.Env",
    *,
    episodes: int = 200,
    deterministic: bool = True,
    env_kwargs: Mapping[str, Any] | None = None,
    seed: int = 0,
    progress: bool = True,
) -> Played:
    """Run a policy, with no action masks. An environment that sets no limit on an episode gets one."""
    check_seed(seed)
    if episodes < 1:
        raise InputError(f"--episodes is {episodes}. It must be at least 1.")
    env = tasks.make(env, env_kwargs)
    policy, returns, steps = policy.for_env(env).seeded(seed), [], 0

    def act(observation: Any) -> Any:
        return policy.predict(observation, deterministic=deterministic)[0]

    with showing("Playing", progress) as advance:
        # The first seed is shifted so that these are not the episodes that `simulate` recorded.
        for own_seed in experts.episode_seeds(seed + 2**32, episodes):
            rewards = [reward for *_, reward in experts.episode(env, act, own_seed)]
            returns.append(sum(rewards))
            steps += len(rewards)
            advance(1 / episodes)
    # A wrapper can change what is seen or earned, and Taxi's fickle passenger is not among its transitions.
    altered = getattr(env.unwrapped, "fickle_passenger", False) or env.spec is None or env.spec.additional_wrappers
    tabular = tasks.Tabular.of(env) if deterministic and not altered else None
    exact = tabular.expected_return(act(np.arange(len(tabular.starts)))) if tabular else None
    return Played(
        scoring.mean(np.array(returns), np.arange(episodes)), episodes, steps / episodes, tasks.cap_of(env), exact
    )
