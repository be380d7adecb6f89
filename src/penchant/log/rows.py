"""A table's rows in the order of their decisions."""

from typing import Any

import numpy as np
import polars as pl

from penchant.log import cells
from penchant.log.roles import Roles
from penchant.log.source import Source

KEY = ("person", "episode", "step")


class Rows:
    """The source's rows, ranked by person, episode and step."""

    def __init__(self, source: Source, roles: Roles) -> None:
        self.source, self.parts, self.roles = source, roles.parts, roles
        height = source.table.height
        self.ranks: dict[str, np.ndarray] = {
            "person": np.zeros(height, np.int32),
            "episode": np.zeros(height, np.int32),
            "step": np.arange(height),
        }
        self.ids = {part: cells.ids(source, self.parts[part]) for part in (*KEY, "option") if part in self.parts}
        if "person" in self.parts:
            self.ranks["person"] = self.labelled("person")[1]
        for part in ("episode", "step"):
            if part in self.parts:
                self.ranks[part] = cells.ranks(self.ids[part], source, self.parts[part], any_text=part == "episode")

    def labelled(self, part: str) -> tuple[pl.Series, np.ndarray]:
        ids = self.ids[part]
        self.source.refuse_any(ids.is_null(), self.parts[part], "Fill it in, or remove the row.")
        return cells.factorised(ids)

    def in_order(self, **ties: np.ndarray) -> np.ndarray:
        ranks = pl.DataFrame(self.ranks | ties)
        return ranks.select(pl.arg_sort_by(ranks.columns, maintain_order=True)).to_series().to_numpy()

    def decision_starts(self, order: np.ndarray) -> np.ndarray:
        return np.logical_or.reduce([changes(rank[order]) for rank in self.ranks.values()])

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
        typed = {part: self.ids[part].gather(lead) for part in KEY if part in self.parts}
        columns: dict[str, Any] = {**made_up, **typed}
        return pl.DataFrame({part: columns[part] for part in KEY if part in columns})

    def refuse_any(self, wrong: np.ndarray, rows: np.ndarray, problem: str) -> None:
        """Raise for the earliest of `rows` that is marked wrong, naming its decision."""
        if wrong.any():
            row = int(rows[wrong].min())
            named = [self.parts[part] for part in KEY if part in self.parts]
            decision = ", ".join(f"{name} {self.source.table[name][row]!r}" for name in named)
            raise self.source.error(row, f"{problem} ({decision})" if decision else problem)


def changes(values: np.ndarray) -> np.ndarray:
    return np.r_[True, values[1:] != values[:-1]]
