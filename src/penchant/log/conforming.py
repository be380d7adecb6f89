"""Reading a later log the way a model's own log was read."""

import warnings
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from penchant.errors import InputError, listed
from penchant.log import cells
from penchant.log.building import build
from penchant.log.encoding import Encoder, Text
from penchant.log.log import QUESTION, Log
from penchant.log.roles import Roles, find, plain
from penchant.log.source import Source

KINDS = {
    "one": "each decision picks one option",
    "several": "a decision may take several options",
    "amounts": "actions are amounts",
}
ANSWERS, UNREAD = ("chosen", "action"), ("outcome", "weight")


def build_like(
    source: Source, remembered: Roles, given: Roles, encoder: Encoder, one_person: bool, weighted: bool
) -> Log:
    """Columns that the model does not use are not read, so nothing in them can be an error."""
    columns = source.table.columns
    parts = {part: name for part, name in given.parts.items() if part not in UNREAD}
    if weighted and (weight := given.parts.get("weight") or find(remembered.parts.get("weight", "\0"), columns)):
        parts["weight"] = weight
    for part, name in remembered.parts.items():
        optional = (part == "person" and one_person) or (plain(name) == part and part not in ANSWERS)
        # A column under the part's own name serves as well, as in a table that `predict` wrote.
        found = find(name, columns) or find(part, columns)
        if part not in (*parts, *UNREAD) and (found or not optional):
            parts[part] = found or name
    used = {encoder.require(column.name, columns, source.name): column for column in encoder.columns} if columns else {}
    unclaimed = {name for name in columns if name not in parts.values() and name not in used}
    dropped = {find(name, columns) for name in (*remembered.ignore, *given.ignore)}
    ignore = tuple(
        name for name in unclaimed if name in dropped or plain(name) not in _parts_of(remembered.layout, parts)
    )
    text = tuple(name for name, column in used.items() if isinstance(column, Text))
    roles = Roles(parts, ignore=ignore, categorical=text, **remembered.switches)
    return build(source, roles, numeric=used.keys() - set(text), settled=True)


def conformed(log: Log, roles: Roles, encoder: Encoder, actions: pl.Series) -> Log:
    layout = roles.layout
    if log.layout != layout:
        raise InputError(
            f"{log.name}: this log has the {log.layout} layout, but the model was fitted on the {layout} layout."
        )
    if log.roles.kind != roles.kind:
        raise InputError(f"{log.name}: here {KINDS[log.roles.kind]}, but in the model's log {KINDS[roles.kind]}.")
    if encoder.reward and "reward" not in log.roles.parts:
        raise InputError(
            f"{log.name}: there is no column 'reward', which the model was fitted with. "
            "Name it with --reward, or add it, blank where it is not known."
        )
    if layout == "options":
        return log
    if roles.continuous:
        return _with_dimensions(log, actions)
    return (_with_actions if log.answers is None else _with_every_action)(log, actions, encoder.identity)


def _parts_of(layout: str, taken: Mapping[str, str]) -> set[str]:
    """The parts that a column may still claim by its name."""
    return {"person", "episode", "step", "available", *(("option",) if layout == "options" else ())} - taken.keys()


def _with_dimensions(log: Log, dimensions: pl.Series) -> Log:
    size, option = np.full(len(log), len(dimensions)), np.arange(len(dimensions), dtype=np.int32)
    if not log.answered.any():
        return replace(log, labels=dimensions, option=option, size=size, answers=np.full(size.sum(), np.nan))
    if len(log.labels) != len(dimensions):
        raise InputError(
            f"{log.name}: an action has {len(log.labels)} parts, where the model's have {len(dimensions)}."
        )
    assert log.answers is not None
    own = log.labels.to_list()
    order = [own.index(name) for name in dimensions] if set(own) == set(dimensions) else option
    return replace(log, labels=dimensions, answers=log.answers.reshape(len(log), -1)[:, order].ravel())


def _with_every_action(log: Log, actions: pl.Series, identity: Text) -> Log:
    """Where several may be taken, only the model's actions are predicted. One that a log never names was not taken."""
    assert log.answers is not None
    own, place = log.answers.reshape(len(log), len(log.labels)), identity.column(log.labels).astype(np.int64) - 1
    known = place < len(actions)
    if (strange := ~known & (own > 0).any(axis=0)).any():
        message = (
            f"{log.name}: the model has never seen the action {listed(log.labels.filter(strange))}, so it is left out."
        )
        warnings.warn(message, stacklevel=4)
    answers = np.zeros((len(log), len(actions)), np.float32)
    answers[log.first > 0] = np.nan
    answers[:, place[known]] = own[:, known]
    size, option = np.full(len(log), len(actions)), np.tile(np.arange(len(actions), dtype=np.int32), 2)
    return replace(
        log, labels=actions, option=option, first=np.where(log.first > 0, size, 0), size=size, answers=answers.ravel()
    )


def _with_actions(log: Log, actions: pl.Series, identity: Text) -> Log:
    """Offer the model's actions wherever a step lists none. The log's own would tell of its later decisions."""
    own, place = len(log.labels), identity.column(log.labels).astype(np.int64) - 1
    unseen = place >= len(actions)
    place[unseen] = len(actions) + np.arange(unseen.sum())
    has_list = (log.first >= own) & (log.size > 0)
    chosen = np.where(has_list | ~log.answered, log.chosen, np.append(place, QUESTION).take(log.chosen, mode="wrap"))
    strange = ~has_list & (chosen >= len(actions))
    if strange.any():
        names = log.labels.gather(np.unique(log.chosen[strange]))
        message = f"{log.name}: the model has never seen the action {listed(names)}, so those steps teach it nothing."
        warnings.warn(message, stacklevel=4)
    extra = log.labels.filter(unseen)
    if len(extra) and extra.dtype != actions.dtype:
        labels = pl.concat([cells.as_text(actions), cells.as_text(extra)])
    else:
        labels = pl.concat([actions, extra.cast(actions.dtype)])
    return replace(
        log,
        labels=labels,
        option=np.concatenate([np.arange(len(actions)), place[log.option[own:]]]),
        first=np.where(has_list, log.first - own + len(actions), 0),
        size=np.where(has_list, log.size, len(actions)),
        chosen=np.where(strange, QUESTION, chosen),
    )
