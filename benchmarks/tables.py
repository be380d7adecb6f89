"""Results as Markdown, ready for the docs."""

from collections.abc import Iterable
from statistics import geometric_mean
from typing import Any

__all__ = ["geometric_mean", "show"]


def show(rows: list[dict[str, Any]], leave_out: Iterable[str] = (), digits: int = 3) -> None:
    def cell(value: Any) -> str:
        return "" if value is None else str(value) if isinstance(value, str | int) else format(value, f".{digits}f")

    names = [name for name in rows[0] if name not in leave_out]
    for line in (names, ["---"] * len(names), *([cell(row.get(name)) for name in names] for row in rows)):
        print(f"| {' | '.join(line)} |", flush=True)
