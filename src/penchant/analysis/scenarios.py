"""What the people of a log would do with a new line-up, or with changed features."""

import operator
import re
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import polars as pl

from penchant.analysis.effects import Effects
from penchant.analysis.shares import Shares, on_odds
from penchant.analysis.watching import Watched, need_answers
from penchant.errors import InputError, listed, suggestion
from penchant.formats.tables import Table, open_table
from penchant.log import cells, nesting
from penchant.log.log import Log
from penchant.log.roles import RoleKeywords, find
from penchant.log.source import Source
from penchant.log.tidying import table_of
from penchant.methods.model import Model
from penchant.progress import part_of, showing

Change = str | pl.Expr
ARITHMETIC = {"*": operator.mul, "+": operator.add, "-": operator.sub, "/": operator.truediv}


def what_if(
    model: Model,
    log: "Table | Log",
    *,
    line_up: "Table | Sequence[Mapping[str, Any]] | Mapping[str, Any] | None" = None,
    change: Change | Sequence[Change] = (),
    progress: bool = True,
    **roles: Unpack[RoleKeywords],
) -> pl.DataFrame:
    """Each option's share among the log's people as they now stand, with a 90% interval.

    They face `line_up` or, without one, their own logged situations again. Each `change` is a polars expression, or
    text such as `cost*1.1`, `train:cost+5` or `colour=red`. With changes, the table also has the share `before` them.
    """
    log, changes = (
        model.read(log, roles, weighted=True),
        [change] if isinstance(change, str | pl.Expr) else list(change),
    )
    need_answers(log)
    table = table_of(log)
    table = table.drop("outcome", strict=False) if line_up is None else _facing(model, log, table, line_up)
    table = table.with_columns(pl.lit(None).alias("chosen" if log.layout == "options" else "action"))
    after = table
    for each in changes:
        after = _changed(after, each, model)
    with showing("Predicting", progress) as advance:
        watched = Watched.of(model, log, part_of(advance, 0.5))
        regression = Effects.of(model, watched.decisions, part_of(advance, 0.5))
    now = Shares.of(regression, watched, log, after)
    reach = now.reach(regression)
    low, high = (now.values - reach, now.values + reach) if model.roles.continuous else on_odds(now.values, reach)
    columns = {
        "option": now.labels,
        "mean" if model.roles.continuous else "share": now.values,
        "low": low,
        "high": high,
    }
    if changes:
        before = Shares.of(regression, watched, log, table)
        gap = Shares(now.labels, now.values - before.values, now.slopes - before.slopes, now.rival - before.rival)
        reach = gap.reach(regression)
        columns |= {"before": before.values, "change": gap.values}
        columns |= {"change_low": gap.values - reach, "change_high": gap.values + reach}
    return pl.DataFrame(columns).fill_nan(None)


def _facing(model: Model, log: Log, table: pl.DataFrame, line_up: Any) -> pl.DataFrame:
    """Everyone gets the line-up once. What it does not say of the situation is as in their last decision."""
    if isinstance(line_up, Mapping | list | tuple):
        line_up = pl.DataFrame([line_up] if isinstance(line_up, Mapping) else line_up, infer_schema_length=None)
    source = nesting.spread(open_table(line_up), ["available"])
    given, own = source.table.columns, {each.name for each in (*model.encoder.directed, *model.encoder.option.columns)}
    columns = {}
    for column in model.encoder.columns:
        if (
            name := model.encoder.require(column.name, given, source.name)
            if column.name in own
            else find(column.name, given)
        ):
            columns[column.name] = (
                cells.feature(source, name, True) if hasattr(column, "labels") else cells.numbers(source, name)
            )
    if (not columns and log.layout == "steps") or source.table.is_empty():
        raise InputError(f"{source.name}: a line-up needs a row, with some of the features {listed(model.features)}.")
    rows = pl.DataFrame(columns | {"step": np.arange(source.table.height) * (log.layout == "steps")})
    if log.layout == "options":
        name = find(model.roles.parts.get("option", "option"), given) or find("option", given)
        rows = rows.with_columns(option=cells.ids(source, name) if name else np.arange(rows.height))
    if name := find(model.roles.parts.get("available", "available"), given) or find("available", given):
        rows = rows.with_columns(available=cells.flags(source, name) if log.layout == "options" else source.table[name])
    elif "available" in table.columns:
        rows = rows.with_columns(available=pl.lit(1 if log.layout == "options" else None))
    kept = [
        name
        for name in table.columns
        if name in ("person", "episode", "reward") or (name in log.features and not find(name, rows.columns))
    ]
    return table.select(kept).unique("person", keep="last", maintain_order=True).join(rows, how="cross")


def _changed(table: pl.DataFrame, change: Change, model: Model) -> pl.DataFrame:
    if isinstance(change, pl.Expr):
        if (name := change.meta.output_name()) not in model.features:
            raise InputError(f"A change writes {name!r}. Alias it as one of the features {listed(model.features)}.")
        return table.with_columns(change)
    names = "|".join(map(re.escape, sorted(model.features, key=len, reverse=True)))
    found = re.fullmatch(rf"\s*(?:(.+?)\s*:\s*)?({names})\s*([-+*/=])\s*(.+?)\s*", change, re.IGNORECASE)
    if not found:
        raise InputError(
            f"The change {change!r} must look like cost*1.1, train:cost+5 or "
            f"colour=red.{suggestion(change, model.features)} "
            f"The features are {listed(model.features)}."
        )
    option, name, sign, text = found.groups()
    name, where = find(name, table.columns) or name, pl.lit(True)
    if option is not None:
        offered = cells.as_text(table["option"]) if "option" in table.columns else pl.Series([], dtype=pl.String)
        if option not in offered:
            raise InputError(
                f"The change {change!r} names no option on offer. "
                f"There are {listed(offered.unique().sort()) or 'none'}."
            )
        where = pl.lit(offered == option)
    if table[name].dtype == pl.String:
        if sign != "=":
            raise InputError(f"The change {change!r} does arithmetic on text. Write {name}=LABEL.")
        value = pl.lit(text)
    else:
        percent = text.endswith("%") and sign in "+-"
        number = cells.numbers(
            Source(pl.DataFrame({name: [text[:-1] if percent else text]}), f"The change {change!r}"), name
        )[0]
        amount = pl.col(name) * number / 100 if percent else pl.lit(number, pl.Float64)
        value = amount if sign == "=" else ARITHMETIC[sign](pl.col(name), amount)
    return table.with_columns(pl.when(where).then(value).otherwise(name).alias(name))
