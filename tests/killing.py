"""Runs a command, and kills it just before its Nth change to a folder."""

import os
import signal
import sys

from everycall.cli import main
from tests.commands import forks

_CHANGES = ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "shutil.rmtree")


def run(arguments, out, variables, kill_at=None):
    """The exit code, and how many changes the command began."""
    changes = forks.Value("i", 0, lock=False)
    given = [str(argument) for argument in (*arguments, "--out", out)]
    process = forks.Process(target=_run, args=(given, str(out), variables, kill_at, changes))
    process.start()
    process.join()
    return process.exitcode, changes.value


def _run(arguments, out, variables, kill_at, changes):
    def count(event, details):
        writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in _CHANGES) and str(details[0]).startswith(out):
            if changes.value == kill_at:
                os.kill(os.getpid(), signal.SIGKILL)
            changes.value += 1

    os.environ.update(variables)
    sys.addaudithook(count)
    main(arguments)
