"""A second table of facts about people or options, joined by id."""

import warnings
from dataclasses import replace

import polars as pl

from penchant.errors import InputError, listed
from penchant.log import cells, nesting
from penchant.log.roles import Roles, find
from penchant.log.source import Source


def joined(source: Source, facts: Source, roles: Roles) -> Source:
    """By whichever of the person, episode and option columns the facts have too."""
    keys = {}
    for part in ("person", "episode", "option"):
        name = roles.parts.get(part, part)
        own, theirs = (
            find(name, source.table.columns),
            find(name, facts.table.columns) or find(part, facts.table.columns),
        )
        if own and theirs:
            keys[own] = theirs
    if not keys:
        raise InputError(
            f"{facts.name}: to be joined it needs the log's person or option column, under the same name. "
            f"Its columns are {listed(facts.table.columns)}."
        )
    facts = nesting.spread(facts, keys.values())
    names = [name for name in facts.table.columns if name not in keys.values()]
    if clashes := [name for name in names if find(name, source.table.columns)]:
        raise InputError(f"{facts.name}: the log also has a column {listed(clashes)}. Rename or drop one of them.")

    def ids(table: Source, columns: list[str]) -> pl.Series:
        return pl.select(
            pl.concat_str([cells.as_text(cells.ids(table, name)) for name in columns], separator="\0")
        ).to_series()

    wanted, known = ids(source, list(keys)), ids(facts, list(keys.values()))
    facts.refuse_any(
        known.is_not_null() & ~known.is_first_distinct(), [*keys.values()][-1], "That id has a row already."
    )
    rows = wanted.replace_strict(
        known.drop_nulls(), known.is_not_null().arg_true(), default=None, return_dtype=pl.UInt32
    )
    if rows.count() == 0:
        raise InputError(f"{facts.name}: none of its ids, such as {listed(known.head(3))}, is in {source.name}.")
    if rows.has_nulls():
        missing = wanted.filter(rows.is_null()).unique(maintain_order=True)
        warnings.warn(f"{facts.name} has no row for {listed(missing, 5)}, whose facts are left as gaps.", stacklevel=5)
    unread, coded = ({find(name, names) for name in marked} for marked in (roles.ignore, roles.categorical))
    columns = (facts.table[name] if name in unread else cells.feature(facts, name, name in coded) for name in names)
    return replace(source, table=source.table.with_columns(column.gather(rows) for column in columns))
