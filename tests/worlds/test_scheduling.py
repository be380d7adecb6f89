"""Schedules are checked by a plain, one-at-a-time reading of the world's rules."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import penchant
from penchant.worlds.scheduling import GRID, TASKS, Shop
from tests.logs import follows_rule

SEEDS = st.integers(0, 10_000)


def distance(one, other):
    return sum(abs(a - b) for a, b in zip(divmod(one, GRID), divmod(other, GRID), strict=True))


@given(SEEDS)
def test_any_schedule_of_feasible_picks_obeys_the_constraints(seed):
    rng = np.random.default_rng(seed)
    shop, jobs = Shop.draw(1, rng), {}
    cell, duration, follows, delay = (
        list(column[0]) for column in (shop.cell, shop.duration, shop.follows, shop.delay)
    )
    places, free = list(shop.agent_cell[0]), [0, 0]
    for _ in range(TASKS):
        feasible = np.flatnonzero(shop.await_decision()[0])
        agent, now = shop.agent_free[0].argmin(), shop.agent_free[0].min()
        held = {cell[task] for task, (worker, end) in jobs.items() if worker != agent and end > now}
        ready = [
            task
            for task in range(TASKS)
            if follows[task] < 0 or jobs.get(follows[task], (0, np.inf))[1] + delay[task] <= now
        ]
        assert now >= free[agent]
        assert list(feasible) == [task for task in ready if task not in jobs and cell[task] not in held]
        task = rng.choice(feasible)
        free[agent], places[agent] = now + distance(places[agent], cell[task]) + duration[task], cell[task]
        jobs[task] = agent, free[agent]
        shop.assign(np.array([task]))
    assert list(shop.ends[0]) == [jobs[task][1] for task in range(TASKS)]


@given(SEEDS)
def test_each_person_does_every_task_once_by_their_own_rule(seed):
    table = penchant.simulate(people=3, seed=seed)
    assert (
        table.filter(chosen=1).group_by("person").agg(pl.col("option").sort())["option"].to_list()
        == [list(range(TASKS))] * 3
    )
    assert all(follows_rule(table)[person, :, person].all() for person in range(3))


def test_the_unmasked_features_tell_exactly_what_is_feasible():
    masked, unmasked = (penchant.simulate(people=30, variant=variant) for variant in ("masked", "unmasked"))
    assert unmasked.height == 30 * TASKS * TASKS
    clear = unmasked.filter(started=0, wait_left=0).select(masked.columns)
    assert masked.join(clear, on=masked.columns, how="anti").is_empty()
    assert (
        unmasked.join(clear.join(masked, on=masked.columns, how="anti"), on=masked.columns)["other_distance"] == 0
    ).all()


def test_a_switching_person_changes_rule_once():
    obeyed = follows_rule(penchant.simulate(people=30, variant="switching"))
    for person, steps in enumerate(obeyed):
        first_break = np.argmin(np.append(steps[:, person % 3], 0))
        assert steps[first_break:].all(axis=0).any()
    assert not all(obeyed[person, :, person % 3].all() for person in range(30))


def test_a_blended_person_follows_no_one_rule():
    assert 0.4 < follows_rule(penchant.simulate(people=60, variant="blended")).mean(axis=1).max(axis=1).mean() < 0.9


def test_an_unknown_variant_is_refused():
    with pytest.raises(penchant.InputError, match="Choose from 'masked'"):
        penchant.simulate(variant="mixed")
