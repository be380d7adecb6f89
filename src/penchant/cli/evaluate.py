import json
from typing import Annotated, Any

import typer

import penchant
from penchant.cli.options import (
    MARKS,
    METHOD_NAMES,
    SWITCHES,
    Alpha,
    Alternate,
    AsJson,
    Cluster,
    Form,
    LogPath,
    Scratch,
    Seed,
    Smoothing,
    with_roles,
)


@with_roles(MARKS, SWITCHES)
def evaluate(
    log: LogPath,
    method: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=f"{METHOD_NAMES}; also NAME:FORM. Repeatable.")
    ] = None,
    folds: Annotated[int, typer.Option(help="How many groups of people to hold out in turn.")] = 4,
    later: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Hold out each person's last decisions instead.")
    ] = None,
    after: Annotated[
        str | None, typer.Option(metavar="DATE", help="Hold out all decisions after this instead.")
    ] = None,
    as_json: AsJson = False,
    form: Form = "scored",
    alpha: Alpha = 0.5,
    smoothing: Smoothing = 0.0,
    alternate: Alternate = False,
    seed: Seed = 0,
    cluster: Cluster = None,
    scratch: Scratch = None,
    **roles: Any,
) -> None:
    """Score methods on people whom they were not fitted on. By default, personal and pooled."""
    result = penchant.evaluate(
        log,
        method or ("personal", "pooled"),
        folds=folds,
        later=later,
        after=after,
        form=form,
        alpha=alpha,
        smoothing=smoothing,
        alternate=alternate,
        seed=seed,
        cluster=cluster,
        scratch=scratch,
        **roles,
    )
    print(json.dumps(result.to_dict(), indent=2) if as_json else result)
