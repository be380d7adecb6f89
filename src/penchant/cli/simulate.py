from pathlib import Path
from typing import Annotated

import typer

import penchant
from penchant.cli.options import Seed


def simulate(
    world: Annotated[str, typer.Argument(metavar="WORLD", help="scheduling")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="LOG", help="A .csv, .tsv or .parquet file.")],
    people: Annotated[int, typer.Option(help="How many people.")] = 150,
    episodes: Annotated[int, typer.Option(help="How many schedules from each.")] = 1,
    variant: Annotated[str, typer.Option(metavar="NAME", help="masked, unmasked, blended or switching.")] = "masked",
    seed: Seed = 0,
) -> None:
    """Write a log of simulated people."""
    from penchant.formats import tables

    tables.check_writable(output)
    table = penchant.simulate(world, people=people, episodes=episodes, variant=variant, seed=seed)
    tables.write(table, output)
    print(f"Wrote {table.height:,} rows by {people:,} people to {output}.")
