"""Which column of a table plays which part."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypedDict

from penchant.errors import InputError, listed, suggestion
from penchant.log import proposals

PARTS = ("person", "episode", "step", "option", "chosen", "action", "reward", "available", "outcome", "weight")
MARKS = ("ignore", "categorical", "increasing", "decreasing")
READING = ("wide", "join", "sheet")
SWITCHES = ("several", "continuous", "compound")
OPTIONS_ONLY = ("option", "chosen")


class RoleKeywords(TypedDict, total=False):
    """The keywords by which users name their columns."""

    person: str | None
    episode: str | None
    step: str | None
    option: str | None
    chosen: str | None
    action: str | None
    reward: str | None
    available: str | None
    outcome: str | None
    weight: str | None
    wide: str | Sequence[str] | None
    join: Any
    sheet: str | None
    ignore: str | Sequence[str] | None
    categorical: str | Sequence[str] | None
    increasing: str | Sequence[str] | None
    decreasing: str | Sequence[str] | None
    several: bool
    continuous: bool
    compound: bool


def plain(name: str) -> str:
    """Headers match whatever their letter case and surrounding spaces."""
    return name.strip().casefold()


def find(name: str, columns: Sequence[str]) -> str | None:
    if name in columns:
        return name
    matches = [column for column in columns if plain(column) == plain(name)]
    return matches[0] if len(matches) == 1 else None


@dataclass(frozen=True)
class Roles:
    """`parts` maps a part, such as person, to its column. The other fields mark feature columns."""

    parts: Mapping[str, str] = field(default_factory=dict)
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    increasing: tuple[str, ...] = ()
    decreasing: tuple[str, ...] = ()
    several: bool = False
    """Whether a decision may take any number of its options."""
    continuous: bool = False
    compound: bool = False
    """Whether an action has a label for each of several parts. Such a log is learned as one of several actions."""
    wide: tuple[str, ...] = ()
    """The options of a wide table, each as `OPTION` or `CODE=OPTION`."""
    join: tuple[Any, ...] = ()
    """Tables of further facts. Like `sheet`, it belongs to one reading, and a model does not remember it."""
    sheet: str | None = None

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> "Roles":
        for name in keywords.keys() - {*PARTS, *MARKS, *SWITCHES, *READING}:
            raise TypeError(f"Unknown keyword {name!r}.{suggestion(name, PARTS + MARKS + SWITCHES + READING)}")
        given = {name: value for name, value in keywords.items() if name != "join" and value}
        join = () if keywords.get("join") is None else keywords["join"]
        marks: dict[str, Any] = {
            mark: (given[mark],) if isinstance(given[mark], str) else tuple(given[mark])
            for mark in (*MARKS, "wide")
            if mark in given
        }
        switches: dict[str, Any] = {switch: switch in given for switch in SWITCHES}
        return cls(
            {part: given[part] for part in PARTS if part in given},
            **marks,
            **switches,
            join=tuple(join) if isinstance(join, list | tuple) else (join,),
            sheet=given.get("sheet"),
        )

    def keywords(self) -> dict[str, Any]:
        return {**self.parts, **{mark: list(getattr(self, mark)) for mark in (*MARKS, "wide")}, **self.switches}

    @property
    def switches(self) -> dict[str, Any]:
        return {switch: getattr(self, switch) for switch in SWITCHES}

    @property
    def kind(self) -> str:
        """What an answer is: `one` of the options, `several`, or `amounts`."""
        return "amounts" if self.continuous else "several" if self.several or self.compound else "one"

    @property
    def layout(self) -> str:
        return "options" if "chosen" in self.parts else "steps"

    def features(self, columns: Iterable[str]) -> list[str]:
        taken = {*self.parts.values(), *self.ignore}
        return [column for column in columns if column not in taken]

    def resolve(self, columns: Sequence[str], source: str) -> "Roles":
        """Spell every name as the table does, and give columns with a part's own name that part."""

        def column_for(name: str, flag: str) -> str:
            column = find(name, columns)
            if column is None:
                raise InputError(
                    f"{source}: there is no column {name!r} for --{flag}.{suggestion(name, columns)} "
                    f"The columns are {listed(columns)}."
                )
            return column

        marks: dict[str, Any] = {mark: tuple(column_for(name, mark) for name in getattr(self, mark)) for mark in MARKS}
        parts = {part: column_for(name, part) for part, name in self.parts.items()}
        claimed = {*parts.values(), *marks["ignore"]}
        free = [column for column in columns if column not in claimed]
        # A column called weight is more often a feature than a survey weight.
        by_name = {part: column for part in PARTS[:-1] if part not in parts and (column := find(part, free))}
        has_options = "chosen" in parts or ("chosen" in by_name and "action" not in parts)
        parts |= {p: c for p, c in by_name.items() if p not in (("action",) if has_options else OPTIONS_ONLY)}
        resolved = replace(self, parts=parts, **marks, join=(), sheet=None)
        resolved._check(columns, source)
        return resolved

    def _check(self, columns: Sequence[str], source: str) -> None:
        if "chosen" not in self.parts and "action" not in self.parts:
            raise InputError(
                f"{source}: no column says what was decided. Name the 0/1 column of a table with a row per option "
                f"with --chosen, or the action of a table with a row per decision with --action. "
                f"The columns are {listed(columns)}.{proposals.advice(columns, self.parts)}"
            )
        if "action" in self.parts and self.parts.keys() & OPTIONS_ONLY:
            raise InputError(
                f"{source}: --action is for a row per decision; --option and --chosen are for a row per "
                "option. Give one kind."
            )
        if sum(self.switches.values()) > 1 or (self.layout == "options" and (self.continuous or self.compound)):
            raise InputError(
                f"{source}: give one of --several, --continuous and --compound. The last two need --action."
            )
        if self.layout == "options" and "step" not in self.parts:
            raise InputError(
                f"{source}: there is no column 'step' to say which rows form one decision. "
                "Name it with --step. If each row is a whole decision, name the options with --wide. "
                f"The columns are {listed(columns)}.{proposals.advice(columns, self.parts)}"
            )
        uses = [*self.parts.items(), *((mark, name) for mark in MARKS for name in set(getattr(self, mark)))]
        first_use: dict[str, str] = {}
        for use, name in uses:
            if first_use.setdefault(name, use) != use:
                raise InputError(f"{source}: column {name!r} is both --{first_use[name]} and --{use}. Keep one.")
