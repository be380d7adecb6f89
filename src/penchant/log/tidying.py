"""A log as a table again."""

import numpy as np
import polars as pl

from penchant.log.log import Log


def tidy_table(log: Log, source: pl.DataFrame) -> pl.DataFrame:
    """The rows of the table that the log was built from, in order, with what was read in place of their text."""
    assert log.origins is not None
    table = source[log.origins].with_columns(
        values.alias(name)
        for name, values in log.features.items()
        if name in source.columns and source[name].dtype == pl.String
    )
    if log.layout == "steps":
        return log.keys.hstack(table.drop(log.keys.columns, strict=False)).with_columns(_typed(log))
    decision = np.repeat(np.arange(len(log)), log.size)
    picked = np.arange(len(decision)) == (log.first + log.chosen)[decision] if log.answers is None else log.answers
    chosen = pl.Series("chosen", picked).cast(pl.Int8).scatter(np.flatnonzero(~log.answered[decision]), None)
    keys = log.keys[decision].with_columns(chosen, option=log.labels.gather(log.option))
    return keys.select(pl.exclude("chosen"), "chosen").hstack(table.drop(*keys.columns, "available", strict=False))


def _typed(log: Log) -> list[pl.Series]:
    columns = [pl.Series("reward", log.reward, nan_to_null=True)] if "reward" in log.roles.parts else []
    if log.roles.continuous and log.labels.to_list() == ["action"] and (log.amounts % 1 > 0).any():
        return [*columns, pl.Series("action", log.amounts[:, 0], nan_to_null=True)]
    if log.roles.continuous:
        action = pl.Series(log.amounts).arr.to_list()
    elif log.roles.compound:
        action = pl.DataFrame(log.parts()).to_struct()
    elif log.answers is None and len(log.labels):
        action = log.labels.gather(log.option[log.first + np.maximum(log.chosen, 0)])
    else:
        return columns
    return [*columns, pl.select(action=pl.when(pl.Series(log.answered)).then(action)).to_series()]
