from pathlib import Path
from typing import Annotated, Any

import typer

import penchant
from penchant.cli.options import (
    IGNORE,
    Cluster,
    LogPath,
    ModelPath,
    Scratch,
    TablePath,
    refuse_to_overwrite,
    with_roles,
)


@with_roles(IGNORE)
def predict(
    model: ModelPath,
    log: LogPath,
    output: TablePath,
    people: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Start from people saved by an earlier run.")
    ] = None,
    save_people: Annotated[Path | None, typer.Option(metavar="FILE", help="Save everyone as they end.")] = None,
    cluster: Cluster = None,
    scratch: Scratch = None,
    **roles: Any,
) -> None:
    """Write each option's probability, given only that person's earlier decisions."""
    joined = roles["join"] or ()
    refuse_to_overwrite(output, model, log, people, save_people, *joined)
    if save_people:
        refuse_to_overwrite(save_people, model, log, *joined)
    rows = penchant.Model.load(model).write_predictions(
        log, output, people=people, save_people=save_people, cluster=cluster, scratch=scratch or output.parent, **roles
    )
    print(f"Wrote {rows:,} rows to {output}.")
