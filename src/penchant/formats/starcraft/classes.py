"""The classes of action and of unit that span the three races. Patterns match sc2reader's names, and the first wins."""

import re
from functools import cache

UNITS = {
    "worker": "SCV|Probe|Drone",
    "supply": "SupplyDepot|Pylon|Overlord(?!Cocoon)",
    "base": "CommandCenter|OrbitalCommand|PlanetaryFortress|Nexus|Hatchery|Lair|Hive",
    "gas": "Refinery|Assimilator|Extractor",
    "add_on": "(Barracks|Factory|Starport)?(Reactor|TechLab)",
    "production": "Barracks|Factory|Starport|Gateway|WarpGate|RoboticsFacility|Stargate|Nydus",
    "defence": "Bunker|MissileTurret|SensorTower|PhotonCannon|ShieldBattery|Sp(ine|ore)Crawler",
    "tech": "EngineeringBay|Armory|GhostAcademy|FusionCore|Forge|CyberneticsCore|TwilightCouncil|TemplarArchive|"
    "DarkShrine|RoboticsBay|FleetBeacon|SpawningPool|EvolutionChamber|RoachWarren|BanelingNest|HydraliskDen|"
    "LurkerDen|InfestationPit|(Greater)?Spire|UltraliskCavern",
    "queen": "Queen",
    "larva": "Larva",
    "light": "Marine|Marauder|Reaper|Ghost|Zealot|Stalker|Sentry|Adept(?!Phase)|(High|Dark)Templar|"
    "Zergling|Baneling|Roach",
    "heavy": "(Battle)?Hellion|Hellbat|WidowMine|SiegeTank|Cyclone|Thor|Immortal|Colossus|Disruptor(?!Phased)|Archon|"
    "Ravager|Hydralisk|Lurker|Infestor(?!Terran)|SwarmHost|Ultralisk",
    "air": "Medivac|Viking|Liberator|Raven|Banshee|Battlecruiser|Phoenix|Oracle(?!Stasis)|VoidRay|Tempest|Carrier|"
    "Mothership|WarpPrism|Observer|Mutalisk|Corruptor|BroodLord|Viper|Overseer",
}
BUILDINGS, ARMY = ("base", "gas", "add_on", "production", "defence", "tech"), ("queen", "light", "heavy", "air")

_MAKE = "(Train|Build|WarpIn|Morph)"
COMMANDS = {
    "attack": "(Battlecruiser)?Attack|ScanMove",
    "move": "(Battlecruiser)?(Move|Patrol)",
    "stop": "(Battlecruiser)?(Stop$|HoldPos|HoldFire)",
    "gather": "Gather|ReturnCargo",
    "rally": "Set.*Rally",
    "repair": ".*Repair$|QueenTransfusion",
    "cancel": "Cancel|Salvage|Halt",
    "morph_unit": "MorphTo|TrainBaneling|ArchonWarp",
    **{f"make_{kind}": f"{_MAKE}({names})" for kind, names in UNITS.items() if kind != "larva"},
    "upgrade_base": "UpgradeTo|TransformTo",
    "research": "Research|Upgrade|Evolve",
    # sc2reader 1.9 calls Chrono Boost NexusMassRecall in patch 4.10.
    "boost_economy": "SpawnLarva|CalldownMULE|ExtraSupplies|ChronoBoost|NexusMassRecall",
    "spread_creep": "(Build)?CreepTumor|(Stop)?GenerateCreep",
    "scout": "ScannerSweep|Revelation|SpawnChangeling|Hallucinat",
    "transport": "Load|Unload",
    "move_building": "Lift|Land|(Lower|Raise)SupplyDepot|(Upr|R)oot",
    "change_mode": ".*Mode$|(Unb|B)urrow|LiberatorA[AG]|OracleWeapon|.*Cloak|.*Decloak|(Observer|Overseer).*Morphto",
    "speed_up": "UseStimpack|MedivacSpeedBoost|Blink|Adept.*PhaseShift|Hyperjump|TacticalJump|.*Recall|Charge",
    "cast": "RavagerCorrosiveBile|KD8Charge|ForceField|GuardianShield|Psionic|Feedback|Prismatic|Graviton|Purification|"
    "BuildAutoTurret|.*Stasis|Raven|Seeker|EMP|.*Snipe|.*Nuke|TacticalNuc|Yamato|LockOn|Fungal|.*Neural|.*Infested|"
    "Viper|Abduct|BlindingCloud|Consume|Contaminate|Caustic|.*Locust|Explode|Temporal|TimeWarp",
}
OTHER, RIGHT_CLICKS = "other", ("right_click_ground", "right_click_unit")
GROUPS = tuple(f"group_{number}" for number in range(10))
CONTROLS = (*GROUPS, "set_group", "select")
ACTIONS = (*CONTROLS, *RIGHT_CLICKS, *COMMANDS, OTHER)


@cache
def unit_class(name: str) -> str | None:
    return next((kind for kind, pattern in UNITS.items() if re.match(pattern, name)), None)


@cache
def command_class(ability: str, on_unit: bool) -> str:
    if ability == "RightClick":
        return RIGHT_CLICKS[on_unit]
    return next((kind for kind, pattern in COMMANDS.items() if re.match(pattern, ability)), OTHER)
