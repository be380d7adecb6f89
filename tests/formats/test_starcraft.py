"""Replays are not ours to ship, so games are staged from objects shaped like sc2reader's."""

from types import SimpleNamespace as Thing

import polars as pl
import pytest
import sc2reader

import penchant
from penchant import InputError
from penchant.formats.starcraft.classes import command_class, unit_class
from penchant.formats.starcraft.game import STATS


def staged(seed, accounts, human=True):
    one, two = players = [
        Thing(pid=seat + 1, is_human=human, toon_handle=account, play_race=race, result=result)
        for seat, (account, race, result) in enumerate(zip(accounts, ("Terran", "Zerg"), ("Win", "Loss"), strict=True))
    ]

    def unit(name, frame, serial, kind="", owner=1, x=0, y=0):
        return Thing(
            name=name,
            frame=frame,
            unit_id=serial,
            unit_id_index=serial,
            unit_type_name=kind,
            upkeep_pid=owner,
            x=x,
            y=y,
        )

    stats = dict.fromkeys(STATS.values(), 0)
    tracker = [
        unit("UnitBornEvent", 0, 1, "CommandCenter", 1, 80, 80),
        unit("UnitBornEvent", 0, 2, "Hatchery", 2, 10, 10),
        unit("UnitBornEvent", 0, 3, "MineralField", 0),
        Thing(name="PlayerStatsEvent", frame=22, pid=1, **stats | {"minerals_current": 50}),
        unit("UnitBornEvent", 23, 4, "Marine", 1, 80, 80),
        Thing(name="UnitPositionsEvent", frame=50, positions=[(4, (10, 45))]),
        unit("UnitDiedEvent", 70, 4),
    ]
    game = [
        Thing(name="BasicCommandEvent", frame=5, player=one, ability_name="TrainMarine"),
        Thing(name="GetControlGroupEvent", frame=22, player=one, control_group=3),
        Thing(name="TargetPointCommandEvent", frame=23, player=two, ability_name="FutureSpell"),
        Thing(name="GetControlGroupEvent", frame=24, player=Thing(), control_group=1),
        Thing(name="CommandManagerStateEvent", frame=50, player=one),
        Thing(name="UpdateTargetPointCommandEvent", frame=70, player=one, ability_name="Attack"),
        Thing(name="PlayerLeaveEvent", frame=120, player=two),
    ]
    description = {"map_size_x": 90, "map_size_y": 90, "random_value": seed}
    return Thing(
        players=players,
        teams=players,
        tracker_events=tracker,
        game_events=game,
        speed="Faster",
        frames=500,
        unix_timestamp=seed,
        map_hash="",
        raw_data={"replay.initData": {"game_description": description}},
    )


@pytest.fixture
def convert(tmp_path, monkeypatch):

    def converted(*replays, **keywords):
        """`None` stands for a file that sc2reader itself must read."""
        real = sc2reader.load_replay
        for number in range(len(replays)):
            (tmp_path / f"{number}.SC2Replay").write_text(str(number))
        monkeypatch.setattr(
            sc2reader, "load_replay", lambda file, **given: replays[int(file.read())] or real(file, **given)
        )
        return penchant.convert(tmp_path, **keywords)

    return converted


def test_each_step_has_what_was_done_in_it_and_only_what_was_known_before(convert):
    table = convert(staged(1, "ab"))
    one, two = table.partition_by("person")
    assert one["action"].to_list() == [["group_3", "make_light"], [], ["make_light"], [], []]
    assert two["action"].to_list() == [[], ["other"], [], [], []]
    assert one["minerals"].to_list() == [0, 50, 50, 50, 50]
    assert one["count_light"].to_list() == [0, 0, 1, 1, 0]
    assert (one["army_00"].to_list(), one["army_12"].to_list()) == ([0, 0, 1, 0, 0], [0, 0, 0, 1, 0])
    assert two["enemy_army_10"].to_list() == [0, 0, 0, 1, 0]
    assert table.select(pl.min("buildings_00", "enemy_buildings_22")).row(0) == (1, 1)
    assert (one["outcome"][0], two["outcome"][0]) == (1, 0)
    assert penchant.read(table).roles.several


def test_games_are_numbered_by_date_and_people_by_account(convert):
    table = convert(staged(9, "bc"), staged(1, "ab"), window=2.0)
    assert table.select("person", "episode", "step").rows() == [
        (*game, step) for game in ((1, 1), (2, 1), (2, 2), (3, 2)) for step in (0, 1)
    ]


@pytest.mark.parametrize(
    ("bad", "reason"), [(None, "damaged"), ("computer", "between two people"), ("copy", "copy of another")]
)
def test_a_bad_replay_is_skipped_with_its_reason(convert, bad, reason):
    with pytest.warns(UserWarning, match=f"1.SC2Replay: .*{reason}"):
        table = convert(staged(1, "ab"), bad and staged(1, "ab", human=bad == "copy"))
    assert table.height == 10


def test_a_folder_with_nothing_usable_is_an_error(convert):
    with pytest.raises(InputError, match="None of the 1"), pytest.warns(UserWarning, match="Skipped"):
        convert(None)


def test_names_that_begin_alike_fall_into_their_own_classes():
    abilities = (
        "BuildRoachWarren",
        "MorphRoach",
        "MorphToRavager",
        "BuildBarracksReactor",
        "BuildCreepTumor",
        "StopGenerateCreep",
    )
    classes = ["make_tech", "make_light", "morph_unit", "make_add_on", "spread_creep", "spread_creep"]
    assert [command_class(ability, False) for ability in abilities] == classes
    assert [unit_class(name) for name in ("AdeptPhaseShift", "SiegeTankSieged", "BanelingNest")] == [
        None,
        "heavy",
        "tech",
    ]
