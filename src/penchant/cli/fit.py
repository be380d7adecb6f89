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
    Cluster,
    Form,
    LogPath,
    Scratch,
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
    cluster: Cluster = None,
    scratch: Scratch = None,
    **roles: Any,
) -> None:
    """Learn how the people in a log decide, and save the model."""
    from penchant.storage import check_writable

    refuse_to_overwrite(output, log, *roles["join"] or ())
    check_writable(output)
    checkpoint = output.expanduser().with_name(f"{output.name}.checkpoint")
    settings: dict[str, Any] = {"form": form, "alpha": alpha, "smoothing": smoothing, "alternate": alternate}
    model = penchant.fit(
        log,
        method,
        seed=seed,
        checkpoint=checkpoint,
        cluster=cluster,
        scratch=scratch or output.parent,
        **settings,
        **roles,
    )
    model.save(output)
    checkpoint.unlink(missing_ok=True)
    assert model.roster is not None
    print(f"Fitted {method} on {model.roster.decisions:,} decisions by {model.roster.people:,} people. Saved {output}.")
