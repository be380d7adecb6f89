from pathlib import Path
from typing import Annotated

import typer

import penchant
from penchant.cli.options import EnvKwargs, Seed, check_tables, keywords_in
from penchant.errors import InputError


def simulate(
    world: Annotated[str, typer.Argument(metavar="WORLD", help="scheduling, or a Gymnasium id such as Taxi-v4.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="LOG", help="Its extension sets the format.")],
    people: Annotated[
        int | None, typer.Option(help="How many people: by default 150 schedulers, or one expert.")
    ] = None,
    episodes: Annotated[int, typer.Option(help="How many episodes from each.")] = 1,
    variant: Annotated[str, typer.Option(metavar="NAME", help="masked, unmasked, blended or switching.")] = "masked",
    model: Annotated[
        Path | None, typer.Option("--model", metavar="MODEL", help="Let this model do the scheduling.")
    ] = None,
    like: Annotated[
        Path | None, typer.Option(metavar="LOG", help="In the style of the one person in this log.")
    ] = None,
    lateness: Annotated[
        bool, typer.Option("--lateness", help="Add each schedule's total lateness as its outcome.")
    ] = False,
    env_kwargs: EnvKwargs = None,
    seed: Seed = 0,
) -> None:
    """Write a log of simulated people."""
    from penchant.formats import tables

    check_tables([output], model, like)
    if like and not model:
        raise InputError("--like needs a --model to watch that person with.")
    planner = penchant.Model.load(model).meet(like) if model else None
    table = penchant.simulate(
        world,
        people=people,
        episodes=episodes,
        variant=variant,
        planner=planner,
        lateness=lateness,
        env_kwargs=keywords_in(env_kwargs),
        seed=seed,
    )
    tables.write(table, output)
    print(f"Wrote {table.height:,} rows by {table['person'].n_unique():,} people to {output}.")
