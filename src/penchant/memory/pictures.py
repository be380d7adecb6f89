"""The hierarchy as text, and as a drawing."""

from collections.abc import Iterator
from html import escape
from typing import NamedTuple

import numpy as np

from penchant.memory.fit import VALUE
from penchant.memory.hierarchy import Hierarchy
from penchant.memory.vocabulary import Vocabulary
from penchant.text import printable

MOST_SHOWN, LONGEST_VALUE = 6, 24
INDENT, LINE, LETTER = 28, 24, 7.3


class Line(NamedTuple):
    depth: int
    text: str


def lines(
    tree: Hierarchy, vocabulary: Vocabulary, element: int, levels: int, most: int, depth: int = 0
) -> Iterator[Line]:
    """Each element with its likeliest values, then its `most` largest children."""
    children, count = tree.children(element), tree.count(element)
    likeliest: dict[str, tuple[int, str]] = {}
    for _, key, times in tree.contents(np.array([element])).tolist():
        kind, name, value = vocabulary.meanings[key]
        if kind == VALUE and times > likeliest.get(name, (0,))[0]:
            likeliest[name] = (
                times,
                f"{name}={str(value)[:LONGEST_VALUE]}" + (f" {times / count:.0%}" * (times < count)),
            )
    shown = [text for _, text in sorted(likeliest.values(), key=lambda pair: -pair[0])]
    values = ", ".join(shown[:MOST_SHOWN] + ["..."] * (len(shown) > MOST_SHOWN))
    yield Line(depth, f"{'schema' if children else 'episode'} {element} (x{count:,}): {printable(values)}")
    if depth < levels:
        for child in sorted(children, key=lambda child: -tree.count(child))[:most]:
            yield from lines(tree, vocabulary, child, levels, most, depth + 1)
        if len(children) > most:
            yield Line(depth + 1, f"and {len(children) - most} more")


def as_text(shown: list[Line]) -> str:
    return "\n".join("  " * depth + text for depth, text in shown)


def as_svg(shown: list[Line]) -> str:
    parts, latest = [], dict[int, float]()
    for number, (depth, text) in enumerate(shown):
        x, y = 10 + INDENT * depth, LINE * (number + 0.7)
        latest[depth] = y
        if depth:
            parts.append(f'<path d="M{x - INDENT} {latest[depth - 1] + 5}V{y}H{x - 5}" fill="none" stroke="#999"/>')
        parts.append(f'<circle cx="{x}" cy="{y}" r="5" fill="{"#36c" if text.startswith("schema") else "#bbb"}"/>')
        parts.append(f'<text x="{x + 10}" y="{y + 4}">{escape(text)}</text>')
    width = max((30 + INDENT * depth + LETTER * len(text) for depth, text in shown), default=0)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{LINE * (len(shown) + 0.4):.0f}" '
        f'font-family="monospace" font-size="12" style="background:white">{"".join(parts)}</svg>'
    )
