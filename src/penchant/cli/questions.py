"""Commands that put a question to a fitted model, and answer with a table."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import penchant
from penchant.cli.options import IGNORE, LogPath, ModelPath, Seed, TablePath, check_tables, with_roles
from penchant.text import aligned, rows_of

if TYPE_CHECKING:
    import polars as pl

MaybeTable = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="TABLE", help="Write it, and do not print it.")
]
ROWS_PRINTED = 60


@with_roles(IGNORE)
def what_if(
    model: ModelPath,
    log: LogPath,
    line_up: Annotated[Path | None, typer.Option(metavar="TABLE", help="A row for each option on offer.")] = None,
    change: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="Such as cost*1.1, train:cost+5% or colour=red. Repeatable."),
    ] = None,
    output: MaybeTable = None,
    **roles: Any,
) -> None:
    """Predict each option's share among a log's people, for a new line-up or changed features."""
    _answer(
        lambda fitted: penchant.what_if(fitted, log, line_up=line_up, change=change or (), **roles),
        output,
        roles,
        model,
        log,
        line_up,
    )


@with_roles(IGNORE)
def sample(
    model: ModelPath,
    log: LogPath,
    output: TablePath,
    people: Annotated[int | None, typer.Option(help="How many. By default, as many as the log has.")] = None,
    seed: Seed = 0,
    **roles: Any,
) -> None:
    """Write a log of made-up people, who face the situations in a log."""
    _answer(lambda fitted: penchant.sample(fitted, log, people=people, seed=seed, **roles), output, roles, model, log)


@with_roles(IGNORE)
def recognise(
    model: ModelPath,
    known: Annotated[Path, typer.Argument(metavar="KNOWN", help="A log of the people you know.", readable=False)],
    log: LogPath,
    top: Annotated[int, typer.Option(help="How many known people to list for each.")] = 5,
    new: Annotated[float, typer.Option(metavar="SHARE", help="The chance of someone new, beforehand.")] = 0.1,
    output: MaybeTable = None,
    **roles: Any,
) -> None:
    """Rank the known people who may have made a log's decisions. A blank candidate is someone new."""
    _answer(
        lambda fitted: penchant.recognise(fitted, known, log, top=top, new=new, **roles),
        output,
        roles,
        model,
        known,
        log,
    )


@with_roles(IGNORE)
def changes(model: ModelPath, log: LogPath, output: MaybeTable = None, **roles: Any) -> None:
    """List the decisions at which a person's behaviour stops fitting their past."""
    _answer(lambda fitted: penchant.changes(fitted, log, **roles), output, roles, model, log)


@with_roles(IGNORE)
def ask(model: ModelPath, log: LogPath, output: MaybeTable = None, **roles: Any) -> None:
    """Rank each person's unanswered questions by how much their answers should teach."""
    _answer(lambda fitted: penchant.rank_questions(fitted, log, **roles), output, roles, model, log)


def _answer(
    question: Callable[["penchant.Model"], "pl.DataFrame"],
    output: Path | None,
    roles: Any,
    model: Path,
    *inputs: Path | None,
) -> None:
    from penchant.formats import tables

    check_tables([output], model, *inputs, *roles["join"] or ())
    table = question(penchant.Model.load(model))
    if output:
        tables.write(table, output)
        print(f"Wrote {table.height:,} rows to {output}.")
    else:
        print(aligned(rows_of(table.head(ROWS_PRINTED))) if table.height else "None.")
        if table.height > ROWS_PRINTED:
            print(f"And {table.height - ROWS_PRINTED:,} more rows. Write them all with -o.")
