"""A folder of replays, on all cores."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from penchant.errors import InputError, extra
from penchant.formats.starcraft.classes import ACTIONS, CONTROLS, OTHER
from penchant.formats.starcraft.game import Game, Side, game_or_reason
from penchant.progress import Advance
from penchant.workers import Spread

SUFFIX, SHORTEST_WINDOW = ".sc2replay", 0.1


def replays_in(path: Path) -> list[Path]:
    """macOS leaves files that begin with `._` beside others on some disks."""
    found = path.rglob("*") if path.is_dir() else [path]
    return sorted(each for each in found if each.suffix.lower() == SUFFIX and not each.name.startswith("._"))


def table_of(paths: list[Path], window: float, advance: Advance, spread: Spread) -> tuple[pl.DataFrame, str]:
    """The log and a summary. Games are numbered by date, people by their first game, and bad replays are skipped."""
    extra("sc2reader", "starcraft")
    if not SHORTEST_WINDOW <= window < np.inf:
        raise InputError(f"--window is {window}. It must be at least {SHORTEST_WINDOW} seconds.")
    games: dict[tuple[object, ...], Game] = {}
    work = partial(_parsed, window=window, share=1 / len(paths))
    for path, game in zip(paths, spread(work, [path.resolve() for path in paths], advance), strict=True):
        if isinstance(game, str) or game.identity in games:
            warnings.warn(
                f"Skipped {path}: {game if isinstance(game, str) else 'it is a copy of another'}.", stacklevel=3
            )
        else:
            games[game.identity] = game
    if not games:
        raise InputError(f"None of the {len(paths):,} replays can be used.")
    people: dict[object, int] = {}
    tables, totals = [], np.zeros(len(ACTIONS))
    for number, game in enumerate(sorted(games.values(), key=lambda game: game.time), 1):
        for seat, side in enumerate(game.sides):
            person = people.setdefault(side.account or (number, seat), len(people) + 1)
            tables.append(_steps(side, game.sides[1 - seat].race, person, number, window))
            totals += side.actions.sum(axis=0)
    commands, unknown = totals[len(CONTROLS) :].sum(), totals[ACTIONS.index(OTHER)]
    summary = (
        f"Read {len(games):,} of {len(paths):,} replays, with {len(people):,} people. "
        f"Of {commands:,.0f} commands, {unknown:,.0f} ({unknown / max(commands, 1):.2%}) are of the class {OTHER!r}."
    )
    return pl.concat(tables).sort("person", "episode", "step"), summary


def _parsed(path: Path, advance: Advance, window: float, share: float) -> Game | str:
    game = game_or_reason(path, window)
    advance(share)
    return game


def _steps(side: Side, enemy_race: str, person: int, episode: int, window: float) -> pl.DataFrame:
    step, done = np.arange(len(side.actions)), np.nonzero(side.actions)
    actions = (
        pl.DataFrame({"step": done[0], "action": pl.Series(ACTIONS).gather(done[1])}).group_by("step").agg("action")
    )
    return (
        pl.DataFrame({"step": step, "seconds": step * window, **side.columns})
        .join(actions, on="step", how="left")
        .select(
            pl.lit(person).alias("person"),
            pl.lit(episode).alias("episode"),
            "step",
            pl.col("action").fill_null([]),
            pl.lit(side.won, pl.Int8).alias("outcome"),
            pl.lit(side.race).alias("race"),
            pl.lit(enemy_race).alias("enemy_race"),
            pl.exclude("step", "action"),
        )
    )
