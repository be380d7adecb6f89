import json
from typing import Any

import penchant
from penchant.cli.options import MARKS, SWITCHES, AsJson, LogPath, with_roles


@with_roles(MARKS, SWITCHES)
def inspect(log: LogPath, as_json: AsJson = False, **roles: Any) -> None:
    """Show how a log is understood: its layout, roles, types, people and anything suspicious."""
    result = penchant.inspect(log, **roles)
    print(json.dumps(result.to_dict(), indent=2) if as_json else result)
