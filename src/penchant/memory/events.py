"""Whatever form events arrive in, as runs of columns."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

from penchant.errors import InputError
from penchant.memory.episode import Episode, Parents, parents_of
from penchant.memory.network import Network
from penchant.memory.vocabulary import Columns

Events = Any
"""A dict, an `Episode`, a certain `Network`, a list of those, or a polars or pandas frame."""

MOST_VARIABLES = 10_000


class Run(NamedTuple):
    """Events with the same edges. A gap is None."""

    columns: Columns
    parents: Parents
    length: int

    @classmethod
    def of(cls, episode: Episode) -> "Run":
        return cls({name: [value] for name, value in episode.values.items()}, parents_of(episode.edges), 1)

    def certain(self) -> Columns:
        """Without the values of a lone cue that are given as likelihoods."""
        if self.length > 1:
            return self.columns or {"": [None] * self.length}
        return {name: [None] if isinstance(own[0], Mapping) else own for name, own in self.columns.items()}


def is_single(events: Events) -> bool:
    return isinstance(events, Mapping | Episode | Network)


def runs_of(events: Events, parents: Parents) -> Iterator[Run | Episode]:
    """An episode with typed variables comes by itself, since it must be matched. Dicts and frames get `parents`."""
    for run in _runs(events, parents):
        if len(run.values if isinstance(run, Episode) else run.columns) > MOST_VARIABLES:
            raise InputError(f"An event may have at most {MOST_VARIABLES:,} variables.")
        yield run


def _runs(events: Events, parents: Parents) -> Iterator[Run | Episode]:
    if hasattr(events, "columns"):
        from penchant.formats.tables import open_table

        frame = open_table(events).table
        if frame.height:
            yield Run(frame.to_dict(as_series=False), parents, frame.height)
        return
    if not is_single(events) and (isinstance(events, str | bytes) or not isinstance(events, Iterable)):
        raise InputError(f"Events are dicts, episodes or a frame, and {events!r:.60} is none of these.")
    for plain, some in groupby([events] if is_single(events) else events, lambda event: isinstance(event, Mapping)):
        alike = list(some)
        yield from _of_dicts(alike, parents) if plain else map(_of_network, alike)


def _of_dicts(dicts: list[Mapping[str, Any]], parents: Parents) -> Iterator[Run]:
    """Dicts with few keys in common are halved until their columns are of a bounded size."""
    names = dict.fromkeys(name for event in dicts for name in event)
    if len(dicts) > 1 and (len(names) > MOST_VARIABLES or len(names) * len(dicts) > 4 * sum(map(len, dicts))):
        yield from _of_dicts(dicts[: len(dicts) // 2], parents)
        yield from _of_dicts(dicts[len(dicts) // 2 :], parents)
    else:
        yield Run({name: [event.get(name) for event in dicts] for name in names}, parents, len(dicts))


def _of_network(event: Any) -> Run | Episode:
    episode = event.as_episode() if isinstance(event, Network) else event
    if not isinstance(episode, Episode):
        raise InputError(f"An event is a dict or an Episode, and {event!r:.60} is neither.")
    return episode if episode.types else Run.of(episode)
