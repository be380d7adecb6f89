from pathlib import Path
from typing import Annotated, Any

import typer

import penchant
from penchant.cli.options import (
    MARKS,
    METHOD_NAMES,
    SWITCHES,
    Alpha,
    Alternate,
    Form,
    LogPath,
    Seed,
    Smoothing,
    refuse_to_overwrite,
    with_roles,
)


@with_roles(MARKS, SWITCHES)
def fit(
    log: LogPath,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="Where to save the model.")],
    method: Annotated[str, typer.Option(metavar="NAME", help=METHOD_NAMES)] = "personal",
    form: Form = "scored",
    alpha: Alpha = 0.5,
    smoothing: Smoothing = 0.0,
    alternate: Alternate = False,
    seed: Seed = 0,
    **roles: Any,
) -> None:
    """Learn how the people in a log decide, and save the model."""
    from penchant.storage import check_writable

    refuse_to_overwrite(output, log, *roles["join"] or ())
    check_writable(output)
    decisions = penchant.read(log, **roles)
    penchant.fit(decisions, method, form=form, alpha=alpha, smoothing=smoothing, alternate=alternate, seed=seed).save(
        output
    )
    print(
        f"Fitted {method} on {decisions.answered.sum():,} decisions by {len(decisions.people):,} people. "
        f"Saved {output}."
    )
