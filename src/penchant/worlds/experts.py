"""Experts for Gymnasium tasks, and the episodes that any actor plays."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from gymnasium import spaces
from gymnasium.envs import classic_control, toy_text

from penchant.errors import InputError
from penchant.worlds.observations import Observations
from penchant.worlds.tasks import Env, Tabular, cap_of

Actor = Callable[[Any], Any]
CARDS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10)


def expert_for(env: Env) -> Actor:
    if (tabular := Tabular.of(env)) is not None:
        return tabular.best_actions().tolist().__getitem__
    if isinstance(env.unwrapped, toy_text.BlackjackEnv):
        return lambda seen: int(_hitting(*seen) > _sticking(*seen[:2]))
    if isinstance(env.unwrapped, classic_control.CartPoleEnv):
        return lambda seen: int(np.dot(seen, (0.1, 0.5, 10, 2)) > 0)
    if isinstance(env.unwrapped, classic_control.PendulumEnv):
        return _swinging_up
    raise InputError(
        f"There is no expert for {env.unwrapped}. There are experts for tasks that publish their transitions, "
        "such as FrozenLake-v1, CliffWalking-v1 and Taxi-v4, and for Blackjack-v1, CartPole-v1 and Pendulum-v1."
    )


def episode(env: Env, actor: Actor, seed: int) -> Iterator[tuple[Any, Any, float]]:
    """Each step's observation, action and reward, up to the cap."""
    observation, _ = env.reset(seed=seed)
    for _ in range(cap_of(env)):
        action = actor(observation)
        after, reward, ended, cut, _ = env.step(action)
        yield observation, action, float(reward)
        if ended or cut:
            return
        observation = after


def episode_seeds(seed: int, episodes: int) -> list[int]:
    """More episodes from one seed begin with the same ones as fewer."""
    return np.random.default_rng(seed).integers(2**62, size=episodes).tolist()


def record(env: Env, actor: Actor, people: int, episodes: int, seed: int) -> pl.DataFrame:
    """A steps log of every episode, whether or not it went well."""
    observations = Observations.of_env(env)
    steps = [
        (*divmod(number, episodes), step, observations.rows(observation)[0][0], np.array(action), reward)
        for number, own_seed in enumerate(episode_seeds(seed, people * episodes))
        for step, (observation, action, reward) in enumerate(episode(env, actor, own_seed))
    ]
    return steps_table(steps, observations, env.action_space)


def steps_table(steps: list[tuple[Any, ...]], observations: Observations, actions: spaces.Space[Any]) -> pl.DataFrame:
    """From each step's person, episode, number, row of observed columns, action and reward."""
    person, episode, step, rows, taken, reward = zip(*steps, strict=True)
    flat = np.array(taken).reshape(len(steps), -1)
    if isinstance(actions, spaces.Box):
        action = pl.Series(flat.astype(float)).arr.to_list()
    elif isinstance(actions, spaces.Discrete):
        action = pl.Series(flat[:, 0].astype(int))
    else:
        action = pl.DataFrame(flat.astype(int), list(map(str, range(flat.shape[1]))), orient="row").to_struct()
    columns = zip(observations.columns, np.array(rows).T, strict=True)
    table = pl.DataFrame({"person": person, "episode": episode, "step": step, "action": action, "reward": reward})
    return table.with_columns(
        pl.Series(own.name, values.astype(int) if own.count else values) for own, values in columns
    )


def _swinging_up(seen: np.ndarray) -> np.ndarray:
    """Pump energy until there is just enough to reach the top, then hold the pendulum there."""
    angle, speed = np.arctan2(seen[1], seen[0]), seen[2]
    shortfall = 15 * (1 - seen[0]) - speed**2 / 2
    torque = -(10 * angle + 2 * speed) if seen[0] > 0.85 else 0.5 * shortfall * (speed + 0.1)
    return np.clip([torque], -2, 2).astype(np.float32)


def _drawn(total: int, usable_ace: int) -> Iterator[tuple[int, int]]:
    """Each hand that one more card may make. The deck is infinite."""
    for card in CARDS:
        low = total - 10 * usable_ace + card
        usable = int((usable_ace or card == 1) and low <= 11)
        yield low + 10 * usable, usable


@cache
def _against_dealer(mine: int, total: int, usable_ace: int) -> float:
    if total < 17:
        return sum(_against_dealer(mine, *hand) for hand in _drawn(total, usable_ace)) / len(CARDS)
    return 1 if total > 21 else np.sign(mine - total)


def _sticking(total: int, dealer: int) -> float:
    return _against_dealer(total, *((11, 1) if dealer == 1 else (dealer, 0)))


@cache
def _hitting(total: int, dealer: int, usable_ace: int) -> float:
    hands = _drawn(total, usable_ace)
    worth = (max(_sticking(new, dealer), _hitting(new, dealer, ace)) if new <= 21 else -1 for new, ace in hands)
    return sum(worth) / len(CARDS)
