"""The `everycall` command.

Each public module here is one sub-command, held in its `command` attribute. `--help` imports them
all, so they import what does the work inside their functions.
"""

import atexit
import gc
import importlib
import os
import pkgutil
import signal
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

import click

from everycall.cli import _streams
from everycall.lib_scraping.errors import EverycallError, InputError, StoppedError, explained

_USING_A_LIBRARY = ("scrape", "vary", "check", "audit", "diff", "tests", "ops", "validate")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = pkgutil.iter_modules(__path__)
        return sorted(module.name for module in modules if not module.name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if name in _USING_A_LIBRARY and command and not {"-h", "--help"} & {*rest}:
            from everycall.cli import _project
            from everycall.lib_scraping.environments import upkeep
            from everycall.lib_scraping.workers.command import one_command

            ctx.default_map = {name: _project.defaults(name, command, _USING_A_LIBRARY)}
            upkeep.trim()
            ctx.with_resource(one_command())
        return name, command, rest


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="everycall")
def everycall() -> None:
    """A verified, runnable call for every API of a Python ML library.

    \b
    Example:
      everycall scrape optax
      everycall show optax.adam
    """


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run one command and exit with its documented code."""
    if sys.platform == "win32":
        _fail(InputError("everycall needs Linux or macOS. On Windows, run it inside WSL."))
    _streams.protect()
    # Collections during the imports and at exit find little, and slow a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Being told to terminate is the same as Ctrl-C: the work is saved, and can be resumed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        code = everycall.main(arguments, prog_name="everycall", standalone_mode=False)
        _streams.check_stdout()
        sys.exit(code or 0)
    except click.ClickException as error:
        error.show()
        sys.exit(InputError.exit_code)
    except click.Abort:
        _fail(StoppedError("Interrupted."))
    except (InputError, StoppedError) as error:
        _fail(error)
    except Exception as error:
        if os.environ.get("EVERYCALL_TRACEBACK"):
            traceback.print_exc()
        _fail(explained(error))


def _fail(error: EverycallError) -> NoReturn:
    click.echo(error if isinstance(error, StoppedError) else f"Error: {error}", err=True)
    sys.exit(error.exit_code)
