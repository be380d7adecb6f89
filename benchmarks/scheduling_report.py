"""The scheduling study's tables and plots."""

from itertools import product
from pathlib import Path

import polars as pl

from benchmarks.tables import show

PANELS = list(product(("standard", "pairwise"), ("top1", "top3")))
PERSONAL = pl.col("method") == "personal"


def write(results: pl.DataFrame, oracle: float, folder: Path) -> None:
    measures = pl.col("top1", "top3", "log_loss")
    means = results.group_by("variant", "method", "form", "size", maintain_order=True).agg(
        pl.len().alias("seeds"), measures.mean(), (measures.std() / pl.len().sqrt()).fill_null(0).name.suffix("_error")
    )
    print(f"The oracle's top-1: {oracle:.3f}\n")
    show([_comparison(rows, oracle) for rows in means.partition_by("variant", "size")])
    _plot(means.filter(pl.col("variant").str.ends_with("masked")), oracle, folder / "scheduling.png")
    means.write_csv(folder / "scheduling.csv", float_precision=4)
    print(f"\nThe plot and every figure are in {folder}, as scheduling.png and scheduling.csv.")


def _comparison(rows: pl.DataFrame, oracle: float) -> dict[str, object]:
    ours, others = rows.filter(PERSONAL).row(0, named=True), rows.filter(~PERSONAL)
    best = others.sort("top1").row(-1, named=True)
    return {
        "variant": ours["variant"],
        "schedules": ours["size"],
        "top-1": ours["top1"],
        "top-3": ours["top3"],
        "log-loss": ours["log_loss"],
        "best other": f"{best['method']}:{best['form']}",
        "its top-1": best["top1"],
        "least other log-loss": others["log_loss"].min(),
        "excess errors": (oracle - ours["top1"]) / (oracle - best["top1"])
        if ours["variant"].endswith("masked")
        else None,
    }


def _plot(means: pl.DataFrame, oracle: float, path: Path) -> None:
    from matplotlib.figure import Figure

    variants, sizes = means["variant"].unique(maintain_order=True), means["size"].unique().sort()
    figure = Figure(figsize=(13, 3.4 * len(variants) + 0.5), layout="constrained")
    for row, variant in zip(
        figure.subplots(len(variants), len(PANELS), sharey=True, squeeze=False), variants, strict=True
    ):
        for axes, (form, measure) in zip(row, PANELS, strict=True):
            shown = means.filter(pl.col("variant") == variant, PERSONAL | (pl.col("form") == form))
            for (method,), line in shown.group_by("method", maintain_order=True):
                style = {"color": "black", "linewidth": 2.5} if method == "personal" else {"linewidth": 1.2}
                axes.errorbar(line["size"], line[measure], line[f"{measure}_error"], label=method, marker=".", **style)
            if measure == "top1":
                axes.axhline(oracle, color="grey", linestyle=":", label="oracle")
            axes.set(
                xscale="log",
                xlabel="training schedules",
                ylim=(0, 1.02),
                title=f"{variant}, {form} form, top-{measure[-1]}",
            )
            axes.set_xticks(sizes, map(str, sizes))
            axes.minorticks_off()
            axes.grid(alpha=0.3)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=9, frameon=False)
    figure.savefig(path, dpi=90)
