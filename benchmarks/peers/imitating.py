"""Calls to `imitation_bc.py`, in the Python that IMITATION_PYTHON names."""

import json
import os
import subprocess
from functools import cache
from pathlib import Path
from typing import Any


def available() -> bool:
    return "IMITATION_PYTHON" in os.environ


def ask(name: str, *arguments: Any) -> Any:
    server = _server()
    print(json.dumps([name, arguments]), file=server.stdin, flush=True)
    return json.loads(server.stdout.readline())


@cache
def _server() -> subprocess.Popen:
    command = [os.environ["IMITATION_PYTHON"], "-P", "-W", "ignore", Path(__file__).with_name("imitation_bc.py")]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
