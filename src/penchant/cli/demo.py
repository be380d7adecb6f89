import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import penchant
from penchant.cli.options import Seed
from penchant.errors import InputError

TEACHERS, STRANGERS, BAR = 60, 300, 30
FILES = ("planners.csv", "strangers.csv", "planners.penchant", "predictions.csv")


def demo(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="Keep the logs, the model and the report here.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Learn from simulated planners, then meet strangers and watch accuracy climb."""
    import polars as pl

    from penchant.formats import tables

    folder = _made(output or Path(tempfile.mkdtemp(prefix="penchant-demo-")))
    print(f"{TEACHERS} planners each schedule 20 tasks, by one of three hidden rules.", flush=True)
    planners = penchant.simulate("scheduling", people=TEACHERS, seed=2 * seed)
    strangers = penchant.simulate("scheduling", people=STRANGERS, seed=2 * seed + 1)
    strangers = strangers.with_columns(pl.col("person") + TEACHERS)
    model = penchant.fit(planners, seed=seed)
    report = penchant.report(model, replace(penchant.read(strangers), name="simulated planners"))
    result = report.accuracy.evaluation

    print(f"Now {STRANGERS} strangers. How often is the next pick predicted, after watching them for a while?\n")
    print(f"{'decisions seen':>14}  {'personal':<{BAR + 6}}{report.accuracy.rival}")
    for (low, high), band in result.curve.group_by("seen_from", "seen_to", maintain_order=True):
        bars = "".join(f"{top1:4.0%} {'#' * round(top1 * BAR):<{BAR + 1}}" for top1 in band["top1"])
        print(f"{low if low == high else f'{low}-{high}':>14}  {bars.rstrip()}")
    print("\nOverall:", ", ".join(f"{name} {figures['top1'].value:.0%}" for name, figures in result.summary.items()))
    for kind, _, share, words in report.profile.kinds.rows():
        print(f"Kind {kind}, {share:.0%} of them: {words}.")

    if output:
        tables.write(planners, folder / FILES[0])
        tables.write(strangers, folder / FILES[1])
        model.save(folder / FILES[2])
        tables.write(model.predict(strangers), folder / FILES[3])
        print(f"Saved {', '.join(FILES)} in {output}.")
    report.save(folder / "report.html")
    print(f"Open the report: {folder / 'report.html'}")


def _made(folder: Path) -> Path:
    try:
        folder.expanduser().mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot make the folder ({error.strerror}). Choose another place.") from error
    return folder
