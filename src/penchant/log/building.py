"""From a table to a Log: put the decisions in order, and check that they make sense."""

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from penchant.errors import InputError
from penchant.log import answers, cells, nesting
from penchant.log.log import QUESTION, Log
from penchant.log.offers import STEP_READERS, Offers, of_options
from penchant.log.roles import Roles
from penchant.log.rows import Rows, changes
from penchant.log.source import Source

MOST_OPTIONS, ROWS_WORTH_THREADS = 10_000, 50_000


def build(source: Source, roles: Roles, numeric: Collection[str] = (), settled: bool = False) -> Log:
    """Features take the type that their cells suggest, unless they are categorical or `numeric`.

    So do actions, unless their kind is `settled` by the roles.
    """
    if source.table.is_empty():
        raise InputError(f"{source.name}: there are no rows. A log needs a header and at least one decision.")
    forecast, roles = "outcome" in roles.parts, roles.resolve(source.table.columns, source.name)
    if roles.layout == "steps" and not settled:
        roles = answers.with_kind(source, roles)
    names = roles.features(source.table.columns)
    nesting.refuse_too_many(len(names), source)
    rows = Rows(source, roles)
    offers = (of_options if roles.layout == "options" else STEP_READERS[roles.kind])(rows)
    if offers.size.max() > MOST_OPTIONS:
        raise source.error(
            offers.lead[offers.size.argmax()],
            f"this decision has {offers.size.max():,} options, where the limit is {MOST_OPTIONS:,}. "
            "Check that the right columns have the right parts.",
        )
    reward = np.full(len(offers.lead), np.nan)
    if "reward" in roles.parts:
        rewards = cells.numbers(source, roles.parts["reward"]).to_numpy()
        reward = np.where(offers.chosen == QUESTION, np.nan, rewards[offers.lead])
        if roles.layout == "options" and offers.answers is not None:
            paid = (offers.answers > 0) & ~np.isnan(rewards[offers.rows])
            total = np.add.reduceat(np.where(paid, rewards[offers.rows], 0), offers.first)
            reward = np.where(np.logical_or.reduceat(paid, offers.first), total, np.nan)
    new_person = changes(rows.ranks["person"][offers.lead])
    new_episode = new_person | changes(rows.ranks["episode"][offers.lead])

    def feature(name: str) -> pl.Series:
        read = (
            cells.numbers(source, name) if name in numeric else cells.feature(source, name, name in roles.categorical)
        )
        return read.gather(offers.rows)

    return Log(
        name=source.name,
        roles=roles,
        keys=rows.keys(offers.lead, new_person),
        new_person=new_person,
        new_episode=new_episode,
        first=offers.first,
        size=offers.size,
        chosen=offers.chosen,
        reward=reward,
        labels=offers.labels,
        option=offers.option,
        features=dict(zip(names, _each(feature, names, source), strict=True)),
        answers=offers.answers,
        weight=_weights(source, roles.parts["weight"], offers) if "weight" in roles.parts else None,
        origins=offers.rows,
        outcome=_outcomes(source, roles.parts["outcome"], rows, new_episode) if forecast else None,
    )


def _each(read: Callable[[str], pl.Series], names: list[str], source: Source) -> list[pl.Series]:
    if source.table.height < ROWS_WORTH_THREADS:
        return list(map(read, names))
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(read, names))


def _weights(source: Source, column: str, offers: Offers) -> np.ndarray:
    """From each decision's chosen row, scaled to a mean of 1."""
    weights, read = cells.numbers(source, column), np.zeros(source.table.height, bool)
    read[offers.lead[answered := offers.chosen != QUESTION]] = True
    source.refuse_any((weights.fill_null(-1) < 0) & pl.Series(read), column, "A weight must be a number, 0 or more.")
    own = np.where(answered, weights.to_numpy()[offers.lead], 0)
    if answered.any() and not own.any():
        raise InputError(f"{source.name}: every weight in {column!r} is 0, so no decision would count.")
    return own / own[answered].mean() if answered.any() else own


def _outcomes(source: Source, column: str, rows: Rows, new_episode: np.ndarray) -> np.ndarray:
    """Each decision's episode's result, which may be written in any or all of its rows."""
    order = rows.in_order()
    values = cells.numbers(source, column, "An outcome must be a number, true or false, or yes or no.").to_numpy()[
        order
    ]
    starts = changes(rows.ranks["person"][order]) | changes(rows.ranks["episode"][order])
    results = np.fmax.reduceat(values, np.flatnonzero(starts))
    rows.refuse_any(
        values < results[np.cumsum(starts) - 1],
        order,
        f"column {column!r} changes within an episode. It must be the final result. Name episodes with --episode.",
    )
    return results[np.cumsum(new_episode) - 1]
