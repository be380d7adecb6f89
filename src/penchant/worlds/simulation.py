"""Logs of simulated people, from any world."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import polars as pl

from penchant.errors import InputError, check_seed
from penchant.worlds.scheduling import Planner, schedules, with_lateness

if TYPE_CHECKING:
    from penchant.worlds.tasks import Env

MOST_EPISODES = 200_000


def simulate(
    world: "str | Env" = "scheduling",
    *,
    people: int | None = None,
    episodes: int = 1,
    variant: str = "masked",
    planner: Planner | None = None,
    lateness: bool = False,
    env_kwargs: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """A log of `episodes` from each person: 150 schedulers by default, or one expert at a Gymnasium task.

    `variant`, `planner` and `lateness` are for the scheduling world, and `env_kwargs` for Gymnasium.
    """
    check_seed(seed)
    if people is None:
        people = 150 if world == "scheduling" else 1
    if min(people, episodes) < 1 or people * episodes > MOST_EPISODES:
        raise InputError(f"People and episodes must each be at least 1, and their product at most {MOST_EPISODES:,}.")
    if world == "scheduling":
        if env_kwargs:
            raise InputError("--env-kwargs is for Gymnasium tasks. The scheduling world takes --variant.")
        table = schedules(people, episodes, variant, planner, seed)
        return with_lateness(table) if lateness else table
    if variant != "masked" or planner is not None or lateness:
        raise InputError(
            "--variant, --model and --lateness are for the scheduling world. A Gymnasium task takes --env-kwargs."
        )
    from penchant.worlds import experts, tasks

    env = tasks.make(world, env_kwargs)
    return experts.record(env, experts.expert_for(env), people, episodes, seed)
