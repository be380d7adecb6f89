"""A log as a table again."""

from dataclasses import replace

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


def table_of(log: Log) -> pl.DataFrame:
    """From the log alone, with each part under its own name."""
    count = len(log.option) if log.layout == "options" else len(log)
    table = pl.DataFrame({"person": np.zeros(count, np.int8), **log.features})
    table = tidy_table(replace(log, origins=np.arange(count)), table)
    if log.layout == "options":
        table = table.with_columns(available=1) if "available" in log.roles.parts else table
        paid = np.repeat(log.reward, log.size) * np.where(table["chosen"].fill_null(0), 1, np.nan)
        return table.with_columns(reward=pl.Series(paid, nan_to_null=True)) if "reward" in log.roles.parts else table

    def lists(marked: np.ndarray) -> pl.Series:
        labels = log.labels.gather(log.option[log.offered()])
        rows = pl.DataFrame({"row": np.repeat(np.arange(count), log.size), "label": labels, "marked": marked})
        return rows.group_by("row", maintain_order=True).agg(pl.col("label").filter("marked"))["label"]

    if log.roles.several and log.answers is not None:
        table = table.with_columns(action=pl.when(pl.Series(log.answered)).then(lists(log.answers > 0)))
    if "available" in log.roles.parts and not log.roles.continuous:
        table = table.with_columns(
            available=lists(np.ones(log.size.sum(), bool) if log.answers is None else ~np.isnan(log.answers))
        )
    return table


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
