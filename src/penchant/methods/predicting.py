"""Predictions as a table, whether a log is whole, in pieces for a cluster, or in shards on disk."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from penchant import storage
from penchant.formats import tables
from penchant.formats.shards import Shards, sharded
from penchant.log.log import Log
from penchant.log.roles import RoleKeywords
from penchant.methods.people import People
from penchant.progress import Advance, part_of
from penchant.workers import Spread, in_a_few_threads

if TYPE_CHECKING:
    from penchant.methods.model import Model

PIECE_DECISIONS = 200_000


class PredictKeywords(RoleKeywords, total=False):
    people: storage.PathLike | None
    save_people: storage.PathLike | None
    cluster: str | None
    scratch: storage.PathLike | None
    progress: bool


@dataclass(frozen=True)
class Prediction:
    model: "Model"
    known: People | None
    roles: Mapping[str, Any]

    def run(
        self,
        log: "tables.Table | Log",
        output: storage.PathLike | None,
        scratch: storage.PathLike | None,
        spread: Spread | None,
        advance: Advance,
    ) -> tuple[pl.DataFrame | int, list[People]]:
        """The table, or how many rows were written to `output`. And the log's people, if any are `known`."""
        naming = {"person": self.roles.get("person") or self.model.roles.parts.get("person")}
        with sharded(log, naming, spread or in_a_few_threads, part_of(advance, 0.2), scratch) as shards:
            if shards:
                done = (spread or in_a_few_threads)(
                    partial(self._of_shard, shards), shards.numbers, part_of(advance, 0.8)
                )
            elif spread:
                pieces = _pieces(self.model.read(log, self.roles))
                done = spread(self._of_log, pieces, part_of(advance, 1 / len(pieces)))
            else:
                done = [self._of_log(self.model.read(log, self.roles), advance)]
            table = pl.concat([part.lazy() for part, _, _ in done], how="vertical_relaxed", parallel=False)
            after = [people for _, _, people in done if people]
            if output is None:
                return (table.sort("person", maintain_order=True) if shards else table).collect(), after
            tables.write(table, output)
            return sum(rows for _, rows, _ in done), after

    def _of_shard(self, shards: Shards, shard: int, advance: Advance) -> tuple[pl.LazyFrame, int, People | None]:
        log = self.model.read(shards.source(shard), self.roles)
        table, rows, after = self._of_log(log, part_of(advance, 1 / len(shards.numbers)))
        with storage.replacing(path := shards.folder / f"predicted-{shard}.parquet") as draft:
            table.write_parquet(draft, compression="lz4")
        return pl.scan_parquet(path, glob=False), rows, after

    def _of_log(self, log: Log, advance: Advance) -> tuple[pl.DataFrame, int, People | None]:
        model, keys = self.model, log.keys
        if model.forecaster:
            keys = keys.with_columns(forecast=model.forecasts(log, self.known, advance := part_of(advance, 0.5)))
        predicted, after = model.replay(log, self.known, advance)
        rows = keys[np.repeat(np.arange(len(log), dtype=np.uint32), log.size)]
        rows = rows.with_columns(
            option=log.labels.gather(log.option if log.layout == "options" else log.option[log.offered()])
        )
        if model.roles.continuous:
            density = model.density(predicted)
            rows = rows.with_columns(mean=density.mean.ravel(), low=density.low.ravel(), high=density.high.ravel())
        else:
            rows = rows.with_columns(probability=predicted)
            rows = rows if log.answers is None else rows.filter(~np.isnan(log.answers))
        return rows.select(pl.exclude("forecast"), pl.col("^forecast$")), rows.height, after


def _pieces(log: Log) -> list[Log]:
    piece = (np.flatnonzero(log.new_person) // PIECE_DECISIONS)[log.person]
    return [log.take(piece == each) for each in np.unique(piece)]
