"""Fresh logs of any size and shape, from people with known tastes."""

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.mixed_logit_people import World


def choices(people: int, decisions: int, options: int = 4, features: int = 5, seed: int = 0) -> pl.DataFrame:
    """The first five features matter."""
    rng, plain = np.random.default_rng(seed), World()
    world = World(*((*own, *[0.0] * features)[:features] for own in (plain.means, plain.spreads)), options)
    return world.log(world.people(people, rng), decisions, rng).with_columns(pl.col(pl.Float64).cast(pl.Float32))


def steps(people: int, decisions: int, seed: int = 0) -> pl.DataFrame:
    """The action is the best of three options, whose features are the observation."""
    wide = choices(people, decisions, 3, 2, seed).group_by("person", "step", maintain_order=True)
    return wide.agg(
        pl.col("chosen").arg_max().alias("action"),
        *(pl.col(f"x{f}").get(o).alias(f"x{f}_{o}") for f in range(2) for o in range(3)),
    )


def folder_of(path: Path, people: int, decisions: int, files: int, seed: int = 0) -> Path:
    """Each file has a part of everyone's history, in random order, so that no file can be learned from alone."""
    path.mkdir(parents=True)
    world, rng = World(options=4), np.random.default_rng(seed)
    tastes = world.people(people, rng)
    for place, own in enumerate(np.array_split(rng.permutation(decisions), files)):
        table = world.log(tastes, len(own), rng).with_columns(pl.col("step").replace_strict(range(len(own)), own))
        table = table.with_columns(pl.col(pl.Float64).cast(pl.Float32)).sample(fraction=1, shuffle=True, seed=place)
        table.write_parquet(path / f"part-{place}.parquet", compression="lz4")
    return path
