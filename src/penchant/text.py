"""Sentences and tables, for a terminal and for a notebook."""

from abc import ABC, abstractmethod
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

Section = str | list[list[str]]
"""A paragraph, or a table whose first row is its header."""


class Shown(ABC):
    @abstractmethod
    def sections(self) -> list[Section]: ...

    def __repr__(self) -> str:
        return "\n\n".join(printable(each) if isinstance(each, str) else aligned(each) for each in self.sections())

    def _repr_html_(self) -> str:
        return "".join(f"<p>{escape(each)}</p>" if isinstance(each, str) else _html(each) for each in self.sections())


def printable(text: str) -> str:
    """Control characters are spelled out, so that users' text cannot command the terminal."""
    return text if text.isprintable() else "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def rows_of(table: "pl.DataFrame") -> list[list[str]]:
    def cell(value: object) -> str:
        return "" if value is None else f"{value:.3g}" if isinstance(value, float) else str(value)

    ids = [name in ("person", "episode", "step", "option", "candidate") for name in table.columns]
    rows = (
        [str(own) if is_id and own is not None else cell(own) for own, is_id in zip(row, ids, strict=True)]
        for row in table.rows()
    )
    return [table.columns, *rows]


def aligned(rows: list[list[str]]) -> str:
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _html(rows: list[list[str]]) -> str:
    def line(row: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"

    return f"<table>{line(rows[0], 'th')}{''.join(line(row, 'td') for row in rows[1:])}</table>"
