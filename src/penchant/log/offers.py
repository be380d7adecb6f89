"""What each decision offered and what was taken, for each layout and kind of answer."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from penchant.log import answers, cells
from penchant.log.log import QUESTION
from penchant.log.rows import Rows, changes

NOT_AVAILABLE = "the action taken is not among those available. Add it to the list, or remove the row."
NONE_AVAILABLE = "no action is available. List at least one, or leave the cell blank to allow all."


@dataclass(frozen=True)
class Offers:
    rows: np.ndarray  # the source rows that supply features, in order
    lead: np.ndarray  # per decision, the source row of its pick, or else its first row
    first: np.ndarray
    size: np.ndarray
    chosen: np.ndarray
    labels: pl.Series
    option: np.ndarray
    answers: np.ndarray | None = None


def of_options(rows: Rows) -> Offers:
    source, parts = rows.source, rows.parts
    if "option" in parts:
        labels, option = rows.labelled("option")
        order = rows.in_order(option=option)
        starts, option = rows.decision_starts(order), option[order]
        problem = (
            "this option appears twice in one decision. Remove the repeat, or name the columns that tell "
            "decisions apart with --person, --episode and --step."
        )
        rows.refuse_any(~starts & ~changes(option), order, problem)
    else:
        order = rows.in_order()
        starts, count = rows.decision_starts(order), np.arange(len(order))
        option = (count - np.maximum.accumulate(count * starts)).astype(np.int32)
        labels = pl.Series(np.arange(option.max() + 1))
    marks = _marks(rows, order, starts, labels, option)
    decision, picked = np.cumsum(starts) - 1, marks == 1
    offered = np.ones(len(order), bool)
    if "available" in parts:
        available = cells.flags(source, parts["available"])
        source.refuse_any(available.is_null(), parts["available"], "Write 1 if the option was on offer, or 0.")
        offered = available.to_numpy()[order] == 1

    picks, size = np.bincount(decision, picked), np.bincount(decision, offered).astype(np.int32)
    marked = np.bincount(decision, ~np.isnan(marks) & offered)
    column = parts["chosen"]
    rows.refuse_any(
        picked & (picks > 1)[decision] & (not rows.roles.several),
        order,
        f"more than one option is chosen in this decision. Mark exactly one in {column!r}, or pass --several.",
    )
    rows.refuse_any(
        picked & ~offered, order, "the chosen option is not available. Mark it available, or remove the decision."
    )
    rows.refuse_any(size == 0, order[starts], "no option is available in this decision. Remove it.")
    rows.refuse_any(
        (picks == 0) & (marked > 0) & (not rows.roles.several),
        order[starts],
        f"no option is chosen in this decision. Mark one in {column!r}, or leave all blank to ask for a prediction.",
    )

    order, decision, picked = order[offered], decision[offered], picked[offered]
    first, chosen = np.cumsum(size) - size, np.full(len(size), QUESTION, np.int32)
    if rows.roles.several:
        chosen[marked > 0] = 0
        return Offers(order, order[first], first, size, chosen, labels, option[offered], picked.astype(np.float32))
    picked = np.flatnonzero(picked)
    chosen[decision[picked]] = picked - first[decision[picked]]
    return Offers(order, order[first + np.maximum(chosen, 0)], first, size, chosen, labels, option[offered])


def _marks(rows: Rows, order: np.ndarray, starts: np.ndarray, labels: pl.Series, option: np.ndarray) -> np.ndarray:
    """1 for each chosen row. If every row of a decision names the same option, that is the one chosen."""
    column = rows.parts["chosen"]
    # Most tables have flags that differ within their first few decisions, and are spared the rest.
    first = cells.tidied(replace(rows.source, table=rows.source.table[order[:1000], [column]]), column)
    if (
        "option" in rows.parts
        and not rows.roles.several
        and not (first.ne_missing(first.shift()) & ~pl.Series(starts[:1000])).any()
    ):
        named = cells.as_text(cells.ids(rows.source, column)).cast(pl.String).gather(order)
        known = cells.as_text(labels)
        if (
            not (named.ne_missing(named.shift()) & ~pl.Series(starts)).any()
            and not starts.all()
            and named.is_in(known.implode()).any()
        ):
            return (named == known.gather(option)).cast(pl.Float64).to_numpy()
    return cells.flags(rows.source, column).to_numpy()[order]


def _actions(rows: Rows) -> Offers:
    order = rows.steps_in_order()
    taken = answers.labels(rows.source, rows.parts["action"]).gather(order)
    allowed = answers.lists(rows.source, rows.parts.get("available")).gather(order)
    lengths = allowed.list.len()
    rows.refuse_any((lengths == 0).fill_null(False).to_numpy(), order, NONE_AVAILABLE)
    named = allowed.drop_nulls().explode().drop_nulls()
    labels, position = cells.factorised(_alike(pl.concat([cells.as_text(taken.drop_nulls()), named]), taken.dtype))
    answered, listed = taken.is_not_null().to_numpy(), lengths.is_not_null().to_numpy()
    action = np.full(len(order), QUESTION, np.int32)
    action[answered] = position[: answered.sum()]

    # The first run of `option` is every action, for the decisions that list none.
    count = max(len(labels), 1)
    owner = np.repeat(np.flatnonzero(listed), lengths.drop_nulls().to_numpy())
    owner, option = np.divmod(np.unique(owner * count + position[answered.sum() :]), count)
    sizes = np.bincount(owner, minlength=len(order))
    first = np.where(listed, len(labels) + np.cumsum(sizes) - sizes, 0)
    chosen, hits = np.where(listed, QUESTION, action), np.flatnonzero(option == action[owner])
    chosen[owner[hits]] = len(labels) + hits - first[owner[hits]]
    rows.refuse_any(answered & (chosen == QUESTION), order, NOT_AVAILABLE)
    size = np.where(listed, sizes, len(labels)).astype(np.int32)
    return Offers(order, order, first, size, chosen, labels, np.r_[np.arange(len(labels)), option].astype(np.int32))


def _several_actions(rows: Rows) -> Offers:
    order, column = rows.steps_in_order(), rows.parts["action"]
    taken = (answers.compound if rows.roles.compound else answers.lists)(rows.source, column).gather(order)
    allowed = answers.lists(rows.source, rows.parts.get("available")).gather(order)
    done, named = (each.explode(empty_as_null=False, keep_nulls=False) for each in (taken, allowed))
    labels, position = cells.factorised(_alike(pl.concat([done, named]), answers.item_type(rows.source, column, done)))
    answers.refuse_too_many(rows.source, column, len(labels))

    def marked(lists: pl.Series, positions: np.ndarray) -> np.ndarray:
        marks = np.zeros((len(order), len(labels)), bool)
        marks[np.repeat(np.arange(len(order)), lists.list.len().fill_null(0).to_numpy()), positions] = True
        return marks

    picked, offered = marked(taken, position[: len(done)]), marked(allowed, position[len(done) :])
    offered[allowed.is_null().to_numpy()] = True
    rows.refuse_any((picked & ~offered).any(axis=1), order, NOT_AVAILABLE)
    rows.refuse_any((allowed.list.len() == 0).fill_null(False).to_numpy(), order, NONE_AVAILABLE)
    size, chosen = np.full(len(order), len(labels), np.int32), np.where(taken.is_null(), QUESTION, 0).astype(np.int32)
    own = np.where(offered, picked, np.float32(np.nan)).ravel()
    # As with one action, the first run of `option` is for the decisions that list none.
    first, option = np.where(allowed.is_null(), 0, len(labels)), np.tile(np.arange(len(labels), dtype=np.int32), 2)
    return Offers(order, order, first, size, chosen, labels, option, own)


def _amounts(rows: Rows) -> Offers:
    """Each dimension of the action is an option, whose answer is its amount."""
    order, each = rows.steps_in_order(), answers.parts(rows.source, rows.parts["action"])
    remedy = "The other actions are amounts, so it must be a number. If they are labels, make them all words."
    amounts = pl.DataFrame([cells.numbers(each, name, remedy) for name in each.table.columns] or [[None] * len(order)])
    own, zeros = amounts.cast(pl.Float64).to_numpy()[order], np.zeros(len(order), np.int32)
    chosen, option = np.where(np.isnan(own).all(axis=1), QUESTION, zeros), np.arange(amounts.width, dtype=np.int32)
    return Offers(order, order, zeros, zeros + amounts.width, chosen, pl.Series(amounts.columns), option, own.ravel())


STEP_READERS = {"one": _actions, "several": _several_actions, "amounts": _amounts}


def _alike(text: pl.Series, kind: pl.DataType) -> pl.Series:
    """Labels in the type that the actions came in, if they all fit it."""
    if kind == pl.Boolean and text.is_in(["true", "false"]).all():
        return text == "true"
    whole = text.cast(kind, strict=False) if kind.is_integer() else text
    return text if whole.has_nulls() else whole
