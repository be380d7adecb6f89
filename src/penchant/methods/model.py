"""A fitted model: what it predicts, whom it meets, and how it is saved."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Unpack, cast

import numpy as np
import polars as pl

from penchant import storage
from penchant.density import Density
from penchant.errors import InputError
from penchant.formats.tables import Table, arranged, read
from penchant.learning.chunks import NEW_EPISODE, SITUATION, Columns, Decisions, Shape
from penchant.learning.outcomes import Forecaster, Forecasting
from penchant.learning.running import Runner
from penchant.log import conforming
from penchant.log.encoding import Encoder
from penchant.log.log import Log
from penchant.log.roles import RoleKeywords, Roles
from penchant.methods.arrays import decisions_of
from penchant.methods.catalogue import method_named
from penchant.methods.contract import Method, Running
from penchant.methods.neural import NeuralMethod
from penchant.methods.people import People
from penchant.methods.person import Live, Person, by_part
from penchant.progress import Advance, part_of, showing, silent


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """What everyone shares. It stores nothing about any one person, and nothing changes it."""

    method: Method
    weights: Mapping[str, np.ndarray]
    encoder: Encoder
    roles: Roles
    actions: tuple[Any, ...]
    """The actions of a steps log, as they were typed."""
    forecaster: Forecaster | None = None

    def __repr__(self) -> str:
        return f"Model({self.method.name}, {self.roles.layout} layout, features {self.features})"

    @property
    def features(self) -> list[str]:
        """The columns that predictions need. Columns that were constant in training are not among them."""
        return sorted(column.name for column in self.encoder.columns)

    def predict(
        self,
        log: "Table | Log",
        *,
        people: storage.PathLike | None = None,
        save_people: storage.PathLike | None = None,
        progress: bool = True,
        **roles: Unpack[RoleKeywords],
    ) -> pl.DataFrame:
        """Each option's probability, given only that person's earlier decisions, and any `forecast` of the outcome.

        Everyone starts as a stranger, except those in the file `people`. The file `save_people`
        receives everyone as they stand at the end.
        """
        if save_people is not None:
            storage.check_writable(save_people)
        table, after = self.predict_carrying(log, people, save_people is not None, progress, roles)
        if save_people is not None and after is not None:
            after.save(save_people)
        return table

    def predict_carrying(
        self,
        table: "Table | Log",
        people: storage.PathLike | None,
        keep: bool,
        progress: bool,
        roles: Mapping[str, Any],
    ) -> tuple[pl.DataFrame, People | None]:
        """The table of `predict` and, if anyone is carried in or kept, the people afterwards."""
        known = self._people(people) if people is not None or keep else None
        log = self._read(table, roles, one_person=False)
        with showing("Predicting", progress) as advance:
            advance = part_of(advance, 0.5 if self.forecaster else 1)
            probabilities, after = self.replay(log, known, advance)
            keys = log.keys.with_columns(forecast=self.forecasts(log, known, advance)) if self.forecaster else log.keys
        return self._table(log, keys, probabilities), after

    def meet(self, history: "Table | Log | None" = None, **roles: Unpack[RoleKeywords]) -> Person:
        """A stranger or, given a log of one person's decisions, that person as they stand at its end."""
        if history is None or getattr(history, "shape", (1,))[0] == 0:
            return Person(self._live)
        log = self._read(history, roles, one_person=True)
        if len(log.people) > 1:
            raise InputError(
                f"{log.name}: a history is one person's, but this has {len(log.people):,}. Filter it first."
            )
        _, after = self.replay(log, self._people(None), silent)
        return Person(self._live, after.states[0] if after else None)

    def resume(self, path: storage.PathLike, person: object = None) -> Person:
        """Someone saved by `Person.save` or, given their id, by `predict`."""
        return Person(self._live, self._people(path).state_of(person, path))

    def save(self, path: storage.PathLike) -> None:
        storage.save(path, self._content)

    @classmethod
    def load(cls, path: storage.PathLike) -> "Model":
        with storage.opening(path, "model") as (settings, weights):
            sizes, shape = settings["sizes"], settings["sizes"]["shape"]
            shape = Shape(**shape | {part: Columns(**shape[part]) for part in ("situation", "option")})
            method = method_named(settings["method"])(**sizes | {"shape": shape})
            encoder, roles = Encoder.from_settings(settings["encoder"]), Roles.from_keywords(settings["roles"])
            forecaster = (saved := settings.get("forecaster")) and Forecaster(**saved | {"shape": shape})
            model = cls(method, weights, encoder, roles, tuple(settings["actions"]), forecaster)
            # Nothing may be asked for that is out of all proportion to what the file holds.
            room = 64 * sum(array.size for array in weights.values()) + 100_000
            if max(model._runner.state_size, shape.situation.vocabulary, shape.named, shape.widest) > room:
                raise ValueError("its sizes are too large for its weights")
            if shape.head + shape.row != SITUATION + 1 + len(encoder.columns):
                raise ValueError("its sizes do not fit its columns")
            return model

    def replay(self, log: Log, known: People | None, advance: Advance) -> tuple[np.ndarray, People | None]:
        """The probabilities of a log that has this model's columns and actions."""
        decisions, states = self._entering(log, known)
        probabilities = self._runner.replay(decisions, states, advance)
        if self.roles.compound:
            probabilities = by_part(probabilities.reshape(len(log), -1), self.actions).ravel()
        return probabilities, None if known is None or states is None else known.after(log, states)

    def density(self, figures: np.ndarray) -> Density:
        """From what `replay` gives for amounts."""
        return Density.of(figures, *self.encoder.amount_units)

    def forecasts(self, log: Log, known: People | None, advance: Advance) -> np.ndarray:
        """Before each decision: its episode's expected outcome."""
        assert self.forecaster is not None
        return self.forecaster.result(cast(Runner, self._runner).readings(*self._entering(log, known), advance)[:, 0])

    def _table(self, log: Log, keys: pl.DataFrame, predicted: np.ndarray) -> pl.DataFrame:
        rows = keys[np.repeat(np.arange(len(log), dtype=np.uint32), log.size)]
        rows = rows.with_columns(
            option=log.labels.gather(log.option if log.layout == "options" else log.option[log.offered()])
        )
        if self.roles.continuous:
            density = self.density(predicted)
            rows = rows.with_columns(mean=density.mean.ravel(), low=density.low.ravel(), high=density.high.ravel())
        else:
            rows = rows.with_columns(probability=predicted)
            rows = rows if log.answers is None else rows.filter(~np.isnan(log.answers))
        return rows.select(pl.exclude("forecast"), pl.col("^forecast$"))

    def _entering(self, log: Log, known: People | None) -> tuple[Decisions, np.ndarray | None]:
        decisions = decisions_of(log, self.encoder, self.method.shape)
        if known is None:
            return decisions, None
        states, same_episode = known.entering(log)
        decisions.heads[decisions.starts[same_episode], NEW_EPISODE] = 0
        return decisions, states

    def _read(self, table: "Table | Log", roles: Mapping[str, Any], one_person: bool) -> Log:
        if isinstance(table, Log):
            log = read(table, **roles)
        else:
            given = Roles.from_keywords(roles)
            parts = {**self.roles.parts, **given.parts}
            reading = replace(
                given, parts=parts, wide=given.wide or self.roles.wide, ignore=self.roles.ignore + given.ignore
            )
            source, _ = arranged(table, reading, known=True)
            log = conforming.build_like(source, self.roles, given, self.encoder, one_person)
        return conforming.conformed(log, self.roles, self.encoder, pl.Series(self.actions))

    def _people(self, path: storage.PathLike | None) -> People:
        nobody = People.nobody(self._fingerprint, self._runner.state_size)
        return nobody if path is None else nobody.opened(path)

    @cached_property
    def _runner(self) -> Running:
        if self.forecaster is None:
            return self.method.runner(dict(self.weights))
        return Runner(Forecasting(cast(NeuralMethod, self.method), self.forecaster), dict(self.weights))

    @cached_property
    def _live(self) -> Live:
        return Live(
            self._runner, self.forecaster, self.method.shape, self.encoder, self.roles, self.actions, self._people(None)
        )

    @cached_property
    def _content(self) -> bytes:
        settings = {
            "method": self.method.name,
            "sizes": asdict(self.method),
            "encoder": asdict(self.encoder),
            "roles": self.roles.keywords(),
            "actions": self.actions,
            "forecaster": self.forecaster and asdict(self.forecaster),
        }
        return storage.pack("model", settings, self.weights)

    @cached_property
    def _fingerprint(self) -> str:
        """Of the weights alone, so that it survives any later change to how settings are written."""
        return hashlib.sha256(b"".join(self.weights[name].tobytes() for name in sorted(self.weights))).hexdigest()[:32]
