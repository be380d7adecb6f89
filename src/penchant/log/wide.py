"""Choice tables with a row for each decision and a column for each option's attribute, as a row for each option."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from penchant.errors import InputError, listed
from penchant.log import cells
from penchant.log.answers import BLANKS
from penchant.log.roles import Roles, find, plain
from penchant.log.source import Source

AVAILABLE, MOST_OPTIONS = ("av", "avail", "available", "availability"), 1_000
FLAG_WORDS = {"0", "1", *cells.FLAGS}


def lengthened(source: Source, roles: Roles) -> tuple[Source, Roles]:
    """A table that is not wide is left as it is. The roles that come back name every option, for later tables."""
    columns = source.table.columns
    chosen, long = (
        find(roles.parts.get("chosen", "chosen"), columns),
        find(roles.parts.get("option", "option"), columns),
    )
    if chosen is None or "action" in roles.parts or long:
        if roles.wide and not long:
            raise InputError(f"{source.name}: --wide needs --chosen, to name the column that says what was chosen.")
        return source, roles
    if source.table[chosen].dtype.is_nested():
        return source, roles
    labels = cells.as_text(cells.tidied(source, chosen)).cast(pl.String).replace(BLANKS, None)
    taken = {chosen, *(find(roles.parts.get(part, part), columns) for part in ("person", "episode", "step"))}
    free = [name for name in columns if name not in taken]
    codes = _declared(roles.wide) or _guessed(
        labels.drop_nulls().unique().sort().head(MOST_OPTIONS).to_list(), chosen, free
    )
    if not codes:
        return source, roles
    options = list(dict.fromkeys(filter(None, codes.values())))
    own = _attributes(options, free)
    if not own:
        raise InputError(f"{source.name}: no column's name begins or ends with any of the options {listed(options)}.")
    picks = labels.str.to_lowercase().replace_strict(
        {plain(option): option for option in options} | codes, default=None, return_dtype=pl.String
    )
    source.refuse_any(
        picks.is_null() & labels.is_not_null(),
        chosen,
        f"That is none of the options {listed(options)}. In --wide write CODE=OPTION, or CODE= to drop such rows.",
    )
    wide = tuple(f"{code}={option}" for code, option in codes.items())
    return _stacked(source, replace(roles, wide=wide), chosen, picks, options, own)


def attribute_of(column: str, option: str) -> str | None:
    """`price.brand`, `price1` and `CAR_TT` are attributes of `brand`, `1` and `CAR`."""
    name = re.escape(option)
    bare = rf"|(.*[^\d])(?={name}$)" if option.isdecimal() else ""
    found = re.match(rf"(?:(.+)[._ -]{name}$|{name}[._ -](.+){bare})", column.strip(), re.IGNORECASE)
    return found and next(filter(None, found.groups()))


def _declared(wide: Sequence[str]) -> dict[str, str]:
    entries = [each for entry in wide for each in ([entry] if entry.count("=") == 1 else entry.split(","))]
    pairs = (entry.partition("=") if "=" in entry else (entry, "", entry) for entry in entries)
    return {plain(code): option.strip() for code, _, option in pairs}


def _guessed(labels: list[str], chosen: str, columns: list[str]) -> dict[str, str]:
    """The options that the labels name, and any others that have the same columns but were never chosen."""
    if set(map(plain, labels)) <= FLAG_WORDS:
        return {}
    for stem in (
        "",
        plain(chosen),
        re.sub(r"\d+$", "", plain(labels[0])),
    ):
        codes = {plain(label): label[len(stem) :].strip("._ -") for label in labels if plain(label).startswith(stem)}
        found = _attributes([option for option in codes.values() if option], columns)
        shared = {name: own for name, own in found.items() if len(own) > 1 or len(labels) == 1}
        if len(codes) == len(labels) and all(codes.values()) and shared:
            others = Counter(other for own in shared.values() for other in _kindred(*next(iter(own.items())), columns))
            numbered = all(map(str.isdecimal, codes.values()))
            extra = [name for name, count in others.items() if count == len(shared) and name.isdecimal() == numbered]
            known = set(map(plain, codes.values()))
            return codes | {stem + plain(name): name for name in extra if plain(name) not in known}
    return {}


def _kindred(option: str, column: str, columns: list[str]) -> Iterator[str]:
    """What stands in the option's place, in columns named like this one."""
    ends = plain(column).endswith(plain(option))
    pattern = re.escape(column[: -len(option)]) + "(.+)" if ends else "(.+)" + re.escape(column[len(option) :])
    yield from (found[1] for other in columns if (found := re.fullmatch(pattern, other)))


def _attributes(options: list[str], columns: list[str]) -> dict[str, dict[str, str]]:
    """For each attribute, each option's column. A column that fits two options goes to the longer name."""
    found: dict[str, dict[str, str]] = {}
    for column in columns:
        for option in sorted((each for each in options if plain(each) in plain(column)), key=len, reverse=True):
            if attribute := attribute_of(column, option):
                found.setdefault(find(attribute, list(found)) or attribute, {})[option] = column
                break
    return found


def _stacked(
    source: Source, roles: Roles, chosen: str, picks: pl.Series, options: list[str], own: dict[str, dict[str, str]]
) -> tuple[Source, Roles]:
    used = {column for columns in own.values() for column in columns.values()}
    shared = source.table.drop(used)
    if clashes := [name for name in own if find(name, shared.columns)]:
        raise InputError(
            f"{source.name}: {listed(clashes)} is both a column and an attribute of the options. Rename one."
        )
    dropped = {find(name, source.table.columns) for name in roles.ignore} & used
    if "available" in roles.parts and find(roles.parts["available"], [*own, "available"]) is None:
        raise InputError(f"{source.name}: in a wide table, --available names one of the attributes {listed(own)}.")
    available = next(
        (name for name in own if plain(name) in map(plain, [roles.parts.get("available", ""), *AVAILABLE])), None
    )
    kept, blocks = np.flatnonzero((picks != "").fill_null(True)), []
    if not find("step", shared.columns) and roles.parts.get("step", "step") == "step":
        person = find(roles.parts.get("person", "person"), shared.columns)
        counted = shared.with_columns((picks != "").fill_null(True).alias(chosen))
        count = pl.col(chosen).cum_sum() - 1
        shared = shared.with_columns(counted.select(step=count.over(person) if person else count))
    for option in options:
        mine = {
            name: source.table[columns[option]]
            for name, columns in own.items()
            if columns.get(option) in used - dropped
        }
        offered = pl.lit(1.0)
        if available in mine:
            offered = pl.lit(cells.flags(source, mine.pop(available).name))
        elif mine:
            blank = (
                cells.tidied(source, each.name).cast(pl.String).str.to_lowercase().fill_null("").is_in(cells.GAPS)
                for each in mine.values()
            )
            offered = (~pl.all_horizontal(blank) | (picks == option).fill_null(False)).cast(pl.Float64)
        blocks.append(
            shared.with_columns(**mine, option=pl.lit(option), **{available or "available": offered}).with_columns(
                (picks == option).alias(chosen)
            )[kept]
        )
    parts = {**roles.parts, "available": available or "available"}
    ignore = tuple(name for name in roles.ignore if find(name, list(used)) is None)
    origins = np.tile(kept if source.origins is None else source.origins[kept], len(options))
    longer = replace(source, table=pl.concat(blocks, how="diagonal_relaxed"), origins=origins)
    return longer, replace(roles, parts=parts, ignore=ignore)
