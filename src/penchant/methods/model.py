"""A fitted model: what it predicts, whom it meets, and how it is saved."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import Any, Unpack, cast

import numpy as np
import polars as pl

from penchant import storage
from penchant.density import Density
from penchant.errors import InputError, listed
from penchant.formats import tables
from penchant.formats.tables import Table, arranged, read
from penchant.learning.chunks import NEW_EPISODE, SITUATION, Columns, Decisions, Shape
from penchant.learning.outcomes import Forecaster, Forecasting
from penchant.learning.running import Runner
from penchant.log import conforming
from penchant.log.encoding import Encoder, Number, Text
from penchant.log.log import Log
from penchant.log.roles import RoleKeywords, Roles
from penchant.methods.arrays import decisions_of
from penchant.methods.catalogue import method_named
from penchant.methods.contract import Method, Running
from penchant.methods.neural import NeuralMethod
from penchant.methods.people import People
from penchant.methods.person import Live, Person, by_part
from penchant.methods.predicting import Prediction, PredictKeywords
from penchant.methods.roster import Roster
from penchant.progress import Advance, showing, silent
from penchant.text import Section, Shown
from penchant.workers import workers

FEATURES_SHOWN = 30


@dataclass(frozen=True, repr=False, eq=False)
class Model(Shown):
    """What everyone shares. Nothing changes it, and it holds no one person's decisions or tastes."""

    method: Method
    weights: Mapping[str, np.ndarray]
    encoder: Encoder
    roles: Roles
    actions: tuple[Any, ...]
    """The actions of a steps log, as they were typed."""
    forecaster: Forecaster | None = None
    roster: Roster | None = None

    def __getstate__(self) -> dict[str, Any]:
        """What another process is sent. Compiled code stays behind."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def sections(self) -> list[Section]:
        roster, encoder = self.roster, self.encoder
        fitted = f" It was fitted on {roster.decisions:,} decisions by {roster.people:,} people." if roster else ""
        labels = self.actions or encoder.identity.labels
        rows = [
            [
                column.name,
                "situation" if column in encoder.situation.columns else "option",
                listed(column.labels, 4) if isinstance(column, Text) else _extent(column),
            ]
            for column in encoder.columns[:FEATURES_SHOWN]
        ]
        return [
            f"A {self.method.name!r} model of the {self.roles.layout} layout, where "
            f"{conforming.KINDS[self.roles.kind]}.{fitted}",
            *([f"{'Actions' if self.actions else 'Named options'}: {listed(labels)}."] if labels else []),
            *([[["feature", "describes", "values"], *rows]] if rows else []),
            *([f"And {more:,} more features."] if (more := len(encoder.columns) - len(rows)) else []),
        ]

    @property
    def features(self) -> list[str]:
        """The columns that predictions need. Columns that were constant in training are not among them."""
        return sorted(column.name for column in self.encoder.columns)

    def predict(self, log: "Table | Log", **keywords: Unpack[PredictKeywords]) -> pl.DataFrame:
        """Each option's probability, given only that person's earlier decisions, and any `forecast` of the outcome.

        Everyone starts as a stranger, except those in the file `people`. The file `save_people` receives everyone as
        they stand at the end.
        """
        return cast(pl.DataFrame, self._predict(log, None, **keywords))

    def write_predictions(
        self, log: "Table | Log", output: storage.PathLike, **keywords: Unpack[PredictKeywords]
    ) -> int:
        """The table of `predict`, which need not fit in memory. Return how many rows it has."""
        tables.check_writable(output)
        return cast(int, self._predict(log, output, **keywords))

    def _predict(
        self,
        log: "Table | Log",
        output: storage.PathLike | None,
        people: storage.PathLike | None = None,
        save_people: storage.PathLike | None = None,
        cluster: str | None = None,
        scratch: storage.PathLike | None = None,
        progress: bool = True,
        **roles: Unpack[RoleKeywords],
    ) -> pl.DataFrame | int:
        if save_people is not None:
            storage.check_writable(save_people)
        known = self._people(people) if people is not None or save_people is not None else None
        with workers(cluster) as spread, showing("Predicting", progress) as advance:
            result, after = Prediction(self, known, roles).run(
                log, output, scratch, spread if cluster else None, advance
            )
        # People move on last, so that a run that fails can be repeated without counting its decisions twice.
        if save_people is not None and known is not None:
            known.updated(after).save(save_people)
        return result

    def meet(self, history: "Table | Log | None" = None, **roles: Unpack[RoleKeywords]) -> Person:
        """A stranger or, given a log of one person's decisions, that person as they stand at its end."""
        if history is None or getattr(history, "shape", (1,))[0] == 0:
            return Person(self)
        log = self.read(history, roles, one_person=True)
        if len(log.people) > 1:
            raise InputError(
                f"{log.name}: a history is one person's, but this has {len(log.people):,}. Filter it first."
            )
        _, after = self.replay(log, self._people(None), silent)
        return Person(self, after.states[0] if after else None)

    def resume(self, path: storage.PathLike, person: object = None) -> Person:
        """Someone saved by `Person.save` or, given their id, by `predict`."""
        return Person(self, self._people(path).state_of(person, path))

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
            roster = (saved := settings.get("roster")) and Roster(int(saved[0]), int(saved[1]), weights.pop("roster"))
            model = cls(method, weights, encoder, roles, tuple(settings["actions"]), forecaster, roster)
            # Nothing may be asked for that is out of all proportion to what the file holds.
            room = 64 * sum(array.size for array in weights.values()) + 100_000
            if max(model.runner.state_size, shape.situation.vocabulary, shape.named, shape.widest) > room:
                raise ValueError("its sizes are too large for its weights")
            if shape.head + shape.row != SITUATION + 1 + len(encoder.columns):
                raise ValueError("its sizes do not fit its columns")
            return model

    def replay(self, log: Log, known: People | None, advance: Advance) -> tuple[np.ndarray, People | None]:
        """The probabilities of a log that has this model's columns and actions."""
        decisions, states = self._entering(log, known)
        probabilities = self.chances(decisions, states, advance)
        return probabilities, None if known is None or states is None else known.of_log(log, states)

    def chances(self, decisions: Decisions, states: np.ndarray | None, advance: Advance) -> np.ndarray:
        """As `Running.replay`, with the labels of each part of a compound action summing to 1."""
        chances = self.runner.replay(decisions, states, advance)
        return by_part(chances.reshape(-1, len(self.actions)), self.actions).ravel() if self.roles.compound else chances

    def beliefs(self, states: np.ndarray) -> dict[str, np.ndarray]:
        """What the method believes of the people in these states, by name."""
        if not isinstance(self.runner, Runner) or not self.runner.state_size:
            return {}
        nothing = Decisions.of_vectors(self.method.shape, [self.live.blank(1)])
        nothing = replace(nothing, starts=np.zeros(len(states), int), lengths=np.ones(len(states), int))
        figures = self.runner.readings(nothing, states.copy(), silent)[:, bool(self.forecaster) :]
        return dict(zip(cast(NeuralMethod, self.method).names_of_reading(figures.shape[1]), figures.T, strict=True))

    def density(self, figures: np.ndarray) -> Density:
        """From what `replay` gives for amounts."""
        return Density.of(figures, *self.encoder.amount_units)

    def forecasts(self, log: Log, known: People | None, advance: Advance) -> np.ndarray:
        """Before each decision: its episode's expected outcome."""
        assert self.forecaster is not None
        return self.forecaster.result(cast(Runner, self.runner).readings(*self._entering(log, known), advance)[:, 0])

    def _entering(self, log: Log, known: People | None) -> tuple[Decisions, np.ndarray | None]:
        decisions = decisions_of(log, self.encoder, self.method.shape)
        if known is None:
            return decisions, None
        states, same_episode = known.entering(log)
        decisions.heads[decisions.starts[same_episode], NEW_EPISODE] = 0
        return decisions, states

    def read(
        self, table: "Table | Log", roles: Mapping[str, Any], one_person: bool = False, weighted: bool = False
    ) -> Log:
        """A log, read as the one that this model was fitted on was. Survey weights are read only if `weighted`."""
        if isinstance(table, Log):
            log = read(table, **roles)
        else:
            given = Roles.from_keywords(roles)
            parts = {**self.roles.parts, **given.parts}
            reading = replace(
                given, parts=parts, wide=given.wide or self.roles.wide, ignore=self.roles.ignore + given.ignore
            )
            source, _ = arranged(table, reading, known=True)
            log = conforming.build_like(source, self.roles, given, self.encoder, one_person, weighted)
        return conforming.conformed(log, self.roles, self.encoder, pl.Series(self.actions))

    def _people(self, path: storage.PathLike | None) -> People:
        nobody = People.nobody(self._fingerprint, self.runner.state_size)
        return nobody if path is None else nobody.opened(path)

    @cached_property
    def runner(self) -> Running:
        if self.forecaster is None:
            return self.method.runner(dict(self.weights))
        return Runner(Forecasting(cast(NeuralMethod, self.method), self.forecaster), dict(self.weights))

    @cached_property
    def live(self) -> Live:
        return Live(
            self.runner, self.forecaster, self.method.shape, self.encoder, self.roles, self.actions, self._people(None)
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
            "roster": self.roster and (self.roster.people, self.roster.decisions),
        }
        return storage.pack(
            "model", settings, {**self.weights, **({"roster": self.roster.words} if self.roster else {})}
        )

    @cached_property
    def _fingerprint(self) -> str:
        """Of the weights alone, so that it survives any later change to how settings are written."""
        return hashlib.sha256(b"".join(self.weights[name].tobytes() for name in sorted(self.weights))).hexdigest()[:32]


def _extent(column: Number) -> str:
    reach = 1.28 * abs(column.scale)
    return (
        "two values"
        if column.binary
        else f"mostly {round(column.centre - reach, 9):.3g} to {column.centre + reach:.3g}"
    )
