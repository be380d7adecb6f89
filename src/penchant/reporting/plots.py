"""Plots, as the plain dicts that Plotly takes. Plotly reads tags in text, so users' words are escaped."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
import polars as pl

Plot = dict[str, Any]
COLOURS = ("#2563a8", "#d9822b", "#2f9e6e", "#b5479b", "#8a6d3b", "#d1495b", "#00a0b0", "#6c5ce7")
GREY, GRID, BAND = "#7b8494", "#e6e9ee", "rgba(37,99,168,0.18)"


def label(text: object, most: int = 60) -> str:
    text = str(text)
    return escape(text if len(text) <= most else text[: most - 1] + "…", quote=False)


def learning_curve(curve: pl.DataFrame, measure: str, title: str) -> Plot:
    traces: list[Plot] = []
    for (name,), own in curve.group_by("method", maintain_order=True):
        bands = [
            f"{low}" if low == high else f"{low}-{high}" for low, high in own.select("seen_from", "seen_to").rows()
        ]
        line = {"color": GREY, "dash": "dot"} if traces else {"color": COLOURS[0], "width": 3}
        traces.append({"x": bands, "y": _rounded(own[measure]), "name": name, "mode": "lines+markers", "line": line})
    shares = {"tickformat": ".0%"} if measure == "top1" else {}
    return _plot(traces, _axis("decisions seen of that person", type="category"), _axis(title, **shares))


def calibration(said: np.ndarray, was: np.ndarray, titles: tuple[str, str]) -> Plot:
    ends = [max(0.0, min(said.min(), was.min()) - 0.1), 1.0]
    traces = [
        {"x": ends, "y": ends, "name": "perfect", "mode": "lines", "line": {"color": GREY, "dash": "dot"}},
        {
            "x": _rounded(said),
            "y": _rounded(was),
            "name": "the model",
            "mode": "lines+markers",
            "line": {"color": COLOURS[0], "width": 3},
        },
    ]
    return _plot(traces, _axis(titles[0], tickformat=".0%"), _axis(titles[1], tickformat=".0%"))


def features(names: Sequence[str], typical: np.ndarray, spreads: np.ndarray, unit: str) -> Plot:
    """A dot for the mean effect, on a bar that holds the middle 80% of people."""
    rows, reach = list(range(len(names))), 1.2816 * spreads
    traces = [
        {"type": "bar", "orientation": "h", "y": rows, "base": _rounded(typical - reach), "x": _rounded(2 * reach)}
        | {"name": "80% of people", "width": 0.55, "marker": {"color": BAND}, "hoverinfo": "skip"},
        {
            "x": _rounded(typical),
            "y": rows,
            "name": "mean",
            "mode": "markers",
            "marker": {"color": COLOURS[0], "size": 10},
        }
        | {"text": list(map(label, names)), "hovertemplate": "%{text}: %{x:.2f}<extra></extra>"},
    ]
    ticks = {
        "tickvals": rows,
        "ticktext": [label(name, 26) for name in names],
        "autorange": "reversed",
        "zeroline": False,
    }
    return _plot(traces, _axis(unit, zerolinecolor=GREY), _axis("", **ticks), 130 + 28 * len(names))


def people(ids: Sequence[str], points: np.ndarray, kinds: np.ndarray, titles: Sequence[str]) -> Plot:
    traces = [
        {"x": _rounded(points[own, 0]), "y": _rounded(points[own, 1]), "name": f"kind {kind + 1}", "mode": "markers"}
        | {
            "text": [label(ids[place]) for place in own.tolist()],
            "customdata": own.tolist(),
            "hovertemplate": "%{text}<extra></extra>",
        }
        | {"marker": {"color": COLOURS[kind], "size": 6 if len(ids) > 300 else 9, "opacity": 0.65}}
        for kind in np.unique(kinds).tolist()
        if len(own := np.flatnonzero(kinds == kind))
    ]
    plot = _plot(traces, _axis(label(titles[0], 40)), _axis(label(titles[1], 40)), 420)
    plot["layout"] |= {"showlegend": len(traces) > 1, "hovermode": "closest"}
    return plot


def person(names: Sequence[str], seen: Sequence[int], figures: np.ndarray) -> Plot:
    """A panel for each term. `figures` is (term, 3, moment): the low end, the high end and the estimate."""
    styles: list[Plot] = [
        {"mode": "lines", "line": {"width": 0}},
        {"mode": "lines", "line": {"width": 0}, "fill": "tonexty", "fillcolor": BAND},
        {"mode": "lines+markers", "line": {"color": COLOURS[0]}},
    ]
    rows = -(-len(names) // 2)
    plot = _plot([], {}, {}, 60 + 170 * rows)
    grid = {"rows": rows, "columns": min(len(names), 2), "pattern": "independent", "xgap": 0.3, "ygap": 0.5}
    plot["layout"] |= {"grid": grid, "showlegend": False, "annotations": []}
    for place, name in enumerate(names):
        axis = str(place + 1) if place else ""
        plot["data"] += [
            {"x": list(seen), "y": _rounded(values), "xaxis": f"x{axis}", "yaxis": f"y{axis}", "hoverinfo": "x+y"}
            | style
            for values, style in zip(figures[place], styles, strict=True)
        ]
        title = "decisions seen" if place >= len(names) - 2 else ""
        plot["layout"] |= {f"xaxis{axis}": _axis(title, type="category"), f"yaxis{axis}": _axis("", nticks=4)}
        plot["layout"]["annotations"].append(
            {"text": label(name, 24), "xref": f"x{axis} domain", "yref": f"y{axis} domain", "x": 0.5, "y": 1}
            | {"yanchor": "bottom", "showarrow": False}
        )
    return plot


def _plot(traces: list[Plot], x: Plot, y: Plot, height: int = 340) -> Plot:
    layout = {
        "xaxis": x,
        "yaxis": y,
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#1c2430"},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "plot_bgcolor": "white",
        "dragmode": False,
    }
    return {"data": traces, "layout": layout}


def _axis(title: str, **settings: Any) -> Plot:
    return {"title": {"text": title}, "automargin": True, "gridcolor": GRID, "zerolinecolor": "#c5cad3"} | settings


def _rounded(values: Any) -> list[float]:
    return [float(f"{value:.4g}") for value in values]
