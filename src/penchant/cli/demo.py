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
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="Keep the logs and the model here.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Learn from simulated planners, then meet strangers and watch accuracy climb."""
    from penchant.analysis.evaluation import Evaluation, scores_of
    from penchant.formats import tables
    from penchant.learning.threads import in_threads
    from penchant.methods.catalogue import Choice, method_named
    from penchant.methods.fitting import fitted
    from penchant.progress import part_of, showing, silent

    if output:
        _make_folder(output)
    print(f"{TEACHERS} planners each schedule 20 tasks, by one of three hidden rules.", flush=True)
    planners = penchant.simulate("scheduling", people=TEACHERS, seed=2 * seed)
    strangers = penchant.simulate("scheduling", people=STRANGERS, seed=2 * seed + 1)
    known, unknown, names = penchant.read(planners), penchant.read(strangers), ("personal", "pooled")
    with showing("Fitting") as advance:
        models = in_threads(
            lambda name, report: fitted(known, Choice(method_named(name)), seed, part_of(report, 0.5)), names, advance
        )
    scored = unknown.scorable
    scores = {name: scores_of(model, unknown, silent).take(scored) for name, model in zip(names, models, strict=True)}
    result = Evaluation("strangers", scores, unknown.person[scored], unknown.seen[scored])

    print(f"Now {STRANGERS} strangers. How often is the next pick predicted, after watching them for a while?\n")
    print(f"{'decisions seen':>14}  {'personal':<{BAR + 6}}pooled")
    for (low, high), band in result.curve.group_by("seen_from", "seen_to", maintain_order=True):
        bars = "".join(f"{top1:4.0%} {'#' * round(top1 * BAR):<{BAR + 1}}" for top1 in band["top1"])
        print(f"{low if low == high else f'{low}-{high}':>14}  {bars.rstrip()}")
    print("\nOverall:", ", ".join(f"{name} {figures['top1'].value:.0%}" for name, figures in result.summary.items()))
    if output:
        tables.write(planners, output / FILES[0])
        tables.write(strangers, output / FILES[1])
        models[0].save(output / FILES[2])
        tables.write(models[0].predict(unknown), output / FILES[3])
        print(f"Saved {', '.join(FILES)} in {output}.")


def _make_folder(folder: Path) -> None:
    try:
        folder.expanduser().mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot make the folder ({error.strerror}). Choose another place.") from error
