"""The ten sets of real decisions. They are not part of the project: `PENCHANT_DATA` says where they are."""

import os
from pathlib import Path

import polars as pl

ROOT = Path(os.environ.get("PENCHANT_DATA", Path(__file__).parents[2] / "shared" / "data"))
CHOICES = ("electricity", "swissmetro", "cracker", "yogurt", "dutch_rail", "camera")
SEQUENCES = ("iowa_gambling", "two_step", "two_armed_bandit", "overcooked")
ALL = CHOICES + SEQUENCES
ROLES = ("person", "episode", "step", "option", "chosen", "action", "reward")


def path_of(name: str) -> Path:
    return ROOT / ("choices" if name in CHOICES else "sequences") / f"{name}.parquet"


def load(name: str) -> pl.DataFrame:
    table = pl.read_parquet(path_of(name))
    return table.sort(decision_key(table), maintain_order=True)


def decision_key(table: pl.DataFrame) -> list[str]:
    return [column for column in ("person", "episode", "step") if column in table.columns]


def feature_names(table: pl.DataFrame) -> list[str]:
    return [column for column in table.columns if column not in ROLES]


def copies_of(table: pl.DataFrame, rows: int) -> pl.DataFrame:
    """Repeat a table under new person ids until it has at least `rows` rows."""
    stride = table.select(pl.col("person").max()).item() + 1
    count = -(-rows // table.height)
    return pl.concat(table.with_columns(pl.col("person") + copy * stride) for copy in range(count))
