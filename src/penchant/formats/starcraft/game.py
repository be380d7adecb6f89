"""One replay: what each player did in each step, and how things stood before it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from penchant.formats.starcraft.classes import ACTIONS, ARMY, BUILDINGS, GROUPS, OTHER, UNITS, command_class, unit_class

FRAMES_A_SECOND = {"Slower": 9.6, "Slow": 12.8, "Normal": 16.0, "Fast": 19.2, "Faster": 22.4}
MOST_STEPS, SIDE = 100_000, 3
STATS = {
    "minerals": "minerals_current",
    "gas": "vespene_current",
    "mineral_income": "minerals_collection_rate",
    "gas_income": "vespene_collection_rate",
    "supply_used": "food_used",
    "supply_made": "food_made",
    "spent_in_progress": "resources_used_in_progress",
    "army_value": "minerals_used_active_forces",
    "value_lost": "resources_lost",
}
CELLS = [f"{row}{column}" for row in range(SIDE) for column in range(SIDE)]
COUNTS = [
    *(f"count_{kind}" for kind in UNITS),
    *(f"{layer}_{cell}" for layer in ("buildings", "army") for cell in CELLS),
]
OF_ENEMY = ("supply_used", "mineral_income", "army_value", "value_lost", "count_worker", "count_base")
COMMAND_EVENTS = {"BasicCommandEvent", "TargetPointCommandEvent", "TargetUnitCommandEvent", "DataCommandEvent"}
SETTING_EVENTS = {"SetControlGroupEvent", "AddToControlGroupEvent", "ControlGroupEvent"}
NUMBERS, COLUMNS = {name: i for i, name in enumerate(ACTIONS)}, {name: i for i, name in enumerate(COUNTS)}


class Side(NamedTuple):
    account: str
    race: str
    won: int | None
    actions: np.ndarray
    """(step, class): how often."""
    columns: dict[str, np.ndarray]


class Game(NamedTuple):
    time: int
    identity: tuple[Any, ...]
    sides: list[Side]


def game_or_reason(path: Path, window: float) -> Game | str:
    import sc2reader

    try:
        with path.open("rb") as file:
            replay = sc2reader.load_replay(file, load_level=4)
        if len(replay.players) != 2 or len(replay.teams) != 2 or not all(each.is_human for each in replay.players):
            return "it is not a game between two people"
        if not replay.tracker_events:
            return "it has no tracker events, which came with patch 2.0.8"
        return _game(replay, window * FRAMES_A_SECOND[replay.speed])
    except Exception as error:  # sc2reader raises many kinds for a damaged file or an unknown patch.
        return f"it is damaged or unsupported ({type(error).__name__}: {str(error.args[0] if error.args else '')[:80]})"


def _game(replay: Any, frames: float) -> Game | str:
    ids, description = [each.pid for each in replay.players], replay.raw_data["replay.initData"]["game_description"]
    left = [
        each.frame for each in replay.game_events if each.name == "PlayerLeaveEvent" and each.player in replay.players
    ]
    steps = int(min(left, default=replay.frames) // frames)
    if not 0 < steps <= MOST_STEPS:
        return f"it has {steps:,} whole steps, where there must be from 1 to {MOST_STEPS:,}"
    actions = np.zeros((2, steps + 1, len(ACTIONS)), np.int16)
    for side, frame, action in _actions(replay):
        actions[side, min(int(frame // frames), steps), NUMBERS[action]] += 1
    stats, counts = _standings(replay, ids, frames, steps, (description["map_size_x"], description["map_size_y"]))
    own = [dict(zip([*STATS, *COUNTS], [*stats[side].T, *counts[side].T], strict=True)) for side in (0, 1)]
    sides = []
    for side, player in enumerate(replay.players):
        enemy = {f"enemy_{name}": own[1 - side][name] for name in OF_ENEMY}
        enemy |= {f"enemy_{name}": counts[2 + side, :, COLUMNS[name]] for name in COUNTS[len(UNITS) :]}
        account = player.toon_handle or (
            f"{player.region}-{player.subregion}-{player.toon_id}" if player.toon_id else ""
        )
        won = {"Win": 1, "Loss": 0}.get(player.result)
        sides.append(Side(account, player.play_race, won, actions[side, :steps], own[side] | enemy))
    return Game(replay.unix_timestamp, (description["random_value"], replay.map_hash, steps), sides)


def _actions(replay: Any) -> Iterator[tuple[int, int, str]]:
    """A game event's `pid` is not its player's, and the subclasses of commands only aim one again."""
    sides, last = {id(player): side for side, player in enumerate(replay.players)}, [OTHER, OTHER]
    for event in replay.game_events:
        name = event.name
        if name == "CameraEvent" or (side := sides.get(id(event.player))) is None:
            continue
        if name in COMMAND_EVENTS:
            last[side] = command_class(event.ability_name or "", name == "TargetUnitCommandEvent")
        if name in COMMAND_EVENTS or name == "CommandManagerStateEvent":
            yield side, event.frame, last[side]
        elif name == "GetControlGroupEvent":
            yield side, event.frame, GROUPS[event.control_group]
        elif name in SETTING_EVENTS:
            yield side, event.frame, "set_group"
        elif name == "SelectionEvent" and event.new_unit_ids:
            yield side, event.frame, "select"


def _standings(replay: Any, ids: list[int], frames: float, steps: int, size: tuple[int, int]) -> tuple[np.ndarray, ...]:
    """Each side's latest statistics and counts before each step, then its enemy's counts as it faces them."""
    stats, updated = np.zeros((2, steps + 2, len(STATS)), np.float32), np.zeros((2, steps + 2), int)
    units: dict[int, tuple[int, str | None, int, int]] = {}
    serials: dict[int, int] = {}
    changes: list[tuple[int, ...]] = []

    def become(step: int, serial: int, unit: tuple[int, str | None, int, int] | None) -> None:
        for sign, own in ((-1, units.pop(serial, None)), (1, unit)):
            if own and own[1] and own[0] in ids:
                layer = 0 if own[1] in BUILDINGS else 1 if own[1] in ARMY else -1
                changes.append((ids.index(own[0]), step, sign, COLUMNS[f"count_{own[1]}"], layer, own[2], own[3]))
        if unit:
            units[serial] = unit

    for event in replay.tracker_events:
        # What happens during a step is known from the next. The game is set up in frame 0.
        name, step = event.name, min(int(event.frame // frames) + (event.frame > 0), steps + 1)
        if name == "PlayerStatsEvent" and event.pid in ids:
            side = ids.index(event.pid)
            stats[side, step], updated[side, step] = [getattr(event, field) for field in STATS.values()], step
        elif name in ("UnitBornEvent", "UnitInitEvent"):
            serials[event.unit_id_index] = event.unit_id
            become(step, event.unit_id, (event.upkeep_pid, unit_class(event.unit_type_name), event.x, event.y))
        elif name == "UnitDiedEvent":
            become(step, event.unit_id, None)
        elif name == "UnitTypeChangeEvent" and (unit := units.get(event.unit_id)):
            become(step, event.unit_id, (unit[0], unit_class(event.unit_type_name), *unit[2:]))
        elif name == "UnitOwnerChangeEvent" and (unit := units.get(event.unit_id)):
            become(step, event.unit_id, (event.upkeep_pid, *unit[1:]))
        elif name == "UnitPositionsEvent":
            for index, (x, y) in event.positions:
                if unit := units.get(serials.get(index, -1)):
                    become(step, serials[index], (*unit[:2], x, y))

    latest = np.maximum.accumulate(updated, axis=1)[:, :steps, None]
    return np.take_along_axis(stats, latest, axis=1), _counted(np.array(changes), steps, size)


def _counted(changes: np.ndarray, steps: int, size: tuple[int, int]) -> np.ndarray:
    """Each side's maps are turned so that it starts nearest cell 00."""
    side, step, sign, column, layer = changes[:, :5].T
    cells, counts = np.clip(changes[:, 5:] * SIDE // size, 0, SIDE - 1), np.zeros((4, steps + 2, len(COUNTS)), np.int16)
    np.add.at(counts, (side, step, column), sign)
    for viewer in (0, 1):
        home = changes[(side == viewer) & (column == COLUMNS["count_base"]), 5:][0]
        x, y = np.where(2 * home > size, SIDE - 1 - cells, cells).T
        place = (np.where(side == viewer, viewer, 2 + viewer), step, len(UNITS) + (layer * SIDE + y) * SIDE + x)
        np.add.at(counts, tuple(axis[layer >= 0] for axis in place), sign[layer >= 0])
    return counts.cumsum(axis=1, dtype=np.int16)[:, :steps]
