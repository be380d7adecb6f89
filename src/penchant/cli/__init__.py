"""The command line. Each command imports its heavy parts only when it runs."""

import _thread
import atexit
import gc
import io
import os
import sys
import threading
import warnings
from typing import Annotated

import typer

import penchant
from penchant.cli import (
    clone,
    convert,
    demo,
    evaluate,
    fit,
    inspect,
    play,
    predict,
    profile,
    questions,
    report,
    simulate,
)
from penchant.errors import InputError
from penchant.text import printable

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    demo.demo,
    inspect.inspect,
    fit.fit,
    predict.predict,
    evaluate.evaluate,
    profile.profile,
    report.report,
    questions.what_if,
    questions.sample,
    questions.recognise,
    questions.changes,
    questions.ask,
    simulate.simulate,
    clone.clone,
    play.play,
    convert.convert,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"penchant {penchant.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Learn how each person decides, and predict a newcomer from their first few decisions."""


def _repeat_lost_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a garbage-collection callback, and JAX installs one."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.01, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(lost)


def main(arguments: list[str] | None = None) -> None:
    sys.unraisablehook = _repeat_lost_interrupt
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Importing and tracing make many lasting objects. Searching them for cycles took a quarter of a small fit.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # Noting the source line of every operation takes a good part of the time to prepare compiled code.
    os.environ.setdefault("JAX_TRACEBACK_IN_LOCATIONS_LIMIT", "0")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(f"Warning: {printable(str(message))}", file=sys.stderr)
        try:
            app(arguments, prog_name="penchant")
        except InputError as error:
            print(f"Error: {printable(str(error))}", file=sys.stderr)
            sys.exit(2)
