"""A table as it arrived, with what is needed to point at a place in it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from penchant.errors import InputError


@dataclass(frozen=True)
class Source:
    table: pl.DataFrame
    name: str = "the table"
    lines: np.ndarray | None = None
    """For a file whose text cells may stand for numbers: the line that each row came from."""
    decimal_comma: bool = False
    origins: np.ndarray | None = None
    """If the table was reshaped: the row that each of its rows came from."""

    @property
    def untyped(self) -> bool:
        return self.lines is not None

    def place(self, row: int) -> str:
        row = row if self.origins is None else self.origins[row]
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.name}, {self.place(row)}: {problem}")

    def refuse_any(self, wrong: pl.Series, column: str, problem: str) -> None:
        """Raise for the first cell of `column` that is marked wrong, quoting it."""
        if wrong.any():
            row = wrong.arg_true()[0]
            cell = self.table[column].slice(row, 1).to_list()[0]
            shown = "is blank" if cell is None else f"holds {str(cell)[:60]!r}"
            raise self.error(row, f"column {column!r} {shown}. {problem}")
