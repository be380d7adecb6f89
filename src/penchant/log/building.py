"""From a table to a Log: put the decisions in order, and check that they make sense."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from penchant.errors import InputError
from penchant.log import answers, cells, nesting
from penchant.log.log import QUESTION, Log
from penchant.log.roles import Roles
from penchant.log.source import Source

MOST_OPTIONS = 10_000
NOT_AVAILABLE = "the action taken is not among those available. Add it to the list, or remove the row."
NONE_AVAILABLE = "no action is available. List at least one, or leave the cell blank to allow all."
KEY = ("person", "episode", "step")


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
    rows = _Rows(source, roles)
    offers = (_options if roles.layout == "options" else STEP_READERS[roles.kind])(rows)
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
    new_person = _changes(rows.ranks["person"][offers.lead])
    new_episode = new_person | _changes(rows.ranks["episode"][offers.lead])

    def feature(name: str) -> pl.Series:
        return (
            cells.numbers(source, name) if name in numeric else cells.feature(source, name, name in roles.categorical)
        )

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
        features={name: feature(name).gather(offers.rows) for name in names},
        answers=offers.answers,
        weight=_weights(source, roles.parts["weight"], offers) if "weight" in roles.parts else None,
        origins=offers.rows,
        outcome=_outcomes(source, roles.parts["outcome"], rows, new_episode) if forecast else None,
    )


@dataclass(frozen=True)
class _Offers:
    rows: np.ndarray  # the source rows that supply features, in order
    lead: np.ndarray  # per decision, the source row of its pick, or else its first row
    first: np.ndarray
    size: np.ndarray
    chosen: np.ndarray
    labels: pl.Series
    option: np.ndarray
    answers: np.ndarray | None = None


class _Rows:
    """The source's rows, ranked by person, episode and step."""

    def __init__(self, source: Source, roles: Roles) -> None:
        self.source, self.parts, self.roles = source, roles.parts, roles
        height = source.table.height
        self.ranks: dict[str, np.ndarray] = {
            "person": np.zeros(height, np.int32),
            "episode": np.zeros(height, np.int32),
            "step": np.arange(height),
        }
        if "person" in self.parts:
            self.ranks["person"] = self.labelled("person")[1]
        for part in ("episode", "step"):
            if part in self.parts:
                self.ranks[part] = cells.ranks(source, self.parts[part], any_text=part == "episode")

    def labelled(self, part: str) -> tuple[pl.Series, np.ndarray]:
        ids = cells.ids(self.source, self.parts[part])
        self.source.refuse_any(ids.is_null(), self.parts[part], "Fill it in, or remove the row.")
        return cells.factorised(ids)

    def in_order(self, **ties: np.ndarray) -> np.ndarray:
        ranks = pl.DataFrame(self.ranks | ties)
        return ranks.select(pl.arg_sort_by(ranks.columns, maintain_order=True)).to_series().to_numpy()

    def decision_starts(self, order: np.ndarray) -> np.ndarray:
        return np.logical_or.reduce([_changes(rank[order]) for rank in self.ranks.values()])

    def steps_in_order(self) -> np.ndarray:
        order = self.in_order()
        problem = (
            "this decision appears twice. "
            "Remove the repeat, or name the columns that tell decisions apart with --person, --episode and --step."
        )
        self.refuse_any(~self.decision_starts(order), order, problem)
        return order

    def keys(self, lead: np.ndarray, new_person: np.ndarray) -> pl.DataFrame:
        count = np.arange(len(lead))
        made_up = {"person": np.zeros_like(count), "step": count - np.maximum.accumulate(count * new_person)}
        typed = {part: cells.ids(self.source, self.parts[part]).gather(lead) for part in KEY if part in self.parts}
        columns: dict[str, Any] = {**made_up, **typed}
        return pl.DataFrame({part: columns[part] for part in KEY if part in columns})

    def refuse_any(self, wrong: np.ndarray, rows: np.ndarray, problem: str) -> None:
        """Raise for the earliest of `rows` that is marked wrong, naming its decision."""
        if wrong.any():
            row = int(rows[wrong].min())
            named = [self.parts[part] for part in KEY if part in self.parts]
            decision = ", ".join(f"{name} {self.source.table[name][row]!r}" for name in named)
            raise self.source.error(row, f"{problem} ({decision})" if decision else problem)


def _options(rows: _Rows) -> _Offers:
    source, parts = rows.source, rows.parts
    if "option" in parts:
        labels, option = rows.labelled("option")
        order = rows.in_order(option=option)
        starts, option = rows.decision_starts(order), option[order]
        problem = (
            "this option appears twice in one decision. Remove the repeat, or name the columns that tell "
            "decisions apart with --person, --episode and --step."
        )
        rows.refuse_any(~starts & ~_changes(option), order, problem)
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
        return _Offers(order, order[first], first, size, chosen, labels, option[offered], picked.astype(np.float32))
    picked = np.flatnonzero(picked)
    chosen[decision[picked]] = picked - first[decision[picked]]
    return _Offers(order, order[first + np.maximum(chosen, 0)], first, size, chosen, labels, option[offered])


def _marks(rows: _Rows, order: np.ndarray, starts: np.ndarray, labels: pl.Series, option: np.ndarray) -> np.ndarray:
    """1 for each chosen row. If every row of a decision names the same option, that is the one chosen."""
    column = rows.parts["chosen"]
    # Most tables have flags that differ within their first few decisions, and are spared the rest.
    first = cells.tidied(rows.source, column).gather(order[:1000])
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


def _weights(source: Source, column: str, offers: _Offers) -> np.ndarray:
    """From each decision's chosen row, scaled to a mean of 1."""
    weights, read = cells.numbers(source, column), np.zeros(source.table.height, bool)
    read[offers.lead[answered := offers.chosen != QUESTION]] = True
    source.refuse_any((weights.fill_null(-1) < 0) & pl.Series(read), column, "A weight must be a number, 0 or more.")
    own = np.where(answered, weights.to_numpy()[offers.lead], 0)
    if answered.any() and not own.any():
        raise InputError(f"{source.name}: every weight in {column!r} is 0, so no decision would count.")
    return own / own[answered].mean() if answered.any() else own


def _actions(rows: _Rows) -> _Offers:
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
    return _Offers(order, order, first, size, chosen, labels, np.r_[np.arange(len(labels)), option].astype(np.int32))


def _several_actions(rows: _Rows) -> _Offers:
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
    return _Offers(order, order, first, size, chosen, labels, option, own)


def _amounts(rows: _Rows) -> _Offers:
    """Each dimension of the action is an option, whose answer is its amount."""
    order, each = rows.steps_in_order(), answers.parts(rows.source, rows.parts["action"])
    remedy = "The other actions are amounts, so it must be a number. If they are labels, make them all words."
    amounts = pl.DataFrame([cells.numbers(each, name, remedy) for name in each.table.columns] or [[None] * len(order)])
    own, zeros = amounts.cast(pl.Float64).to_numpy()[order], np.zeros(len(order), np.int32)
    chosen, option = np.where(np.isnan(own).all(axis=1), QUESTION, zeros), np.arange(amounts.width, dtype=np.int32)
    return _Offers(order, order, zeros, zeros + amounts.width, chosen, pl.Series(amounts.columns), option, own.ravel())


STEP_READERS = {"one": _actions, "several": _several_actions, "amounts": _amounts}


def _outcomes(source: Source, column: str, rows: _Rows, new_episode: np.ndarray) -> np.ndarray:
    """Each decision's episode's result, which may be written in any or all of its rows."""
    order = rows.in_order()
    values = cells.numbers(source, column, "An outcome must be a number, true or false, or yes or no.").to_numpy()[
        order
    ]
    starts = _changes(rows.ranks["person"][order]) | _changes(rows.ranks["episode"][order])
    results = np.fmax.reduceat(values, np.flatnonzero(starts))
    rows.refuse_any(
        values < results[np.cumsum(starts) - 1],
        order,
        f"column {column!r} changes within an episode. It must be the final result. Name episodes with --episode.",
    )
    return results[np.cumsum(new_episode) - 1]


def _alike(text: pl.Series, kind: pl.DataType) -> pl.Series:
    """Labels in the type that the actions came in, if they all fit it."""
    if kind == pl.Boolean and text.is_in(["true", "false"]).all():
        return text == "true"
    whole = text.cast(kind, strict=False) if kind.is_integer() else text
    return text if whole.has_nulls() else whole


def _changes(values: np.ndarray) -> np.ndarray:
    return np.r_[True, values[1:] != values[:-1]]
