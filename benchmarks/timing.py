"""Time and peak memory of calls and of whole processes, on Linux."""

import os
import re
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path

PEAK = "import atexit, runpy, sys; atexit.register(lambda: print(open('/proc/self/status').read(), file=sys.stderr)); "


def seconds(call: Callable[[], object], number: int = 1, repeat: int = 3) -> float:
    return min(timeit.repeat(call, number=number, repeat=repeat)) / number


def command(module: str, *arguments: object, **environment: str) -> tuple[float, float]:
    """Seconds and megabytes. The process reports its own peak, since the system's count includes its parent's."""
    program, start = PEAK + f"runpy.run_module({module!r}, run_name='__main__')", time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", program, *map(str, arguments)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return time.perf_counter() - start, _peak(done.stderr)


def call(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds, and the most megabytes that this process held beyond what it had. Quick work is timed again, warm."""
    Path("/proc/self/clear_refs").write_text("5")
    before, took = _peak(Path("/proc/self/status").read_text()), seconds(work, repeat=1)
    peak = _peak(Path("/proc/self/status").read_text()) - before
    return seconds(work, repeat=1) if took < 12 else took, peak


def _peak(status: str) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[-1]) * 1024 / 1e6
