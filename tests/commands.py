"""Runs the command in a process of its own, forked from one that has made its imports already.

Those cost more than most of the tests' commands do.
"""

import importlib
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from everycall.cli import main
from everycall.lib_scraping import files, fingerprints

_IMPORTED_LATE = (
    *("everycall.cli._project", "everycall.cli._vary_view", "everycall.cli._verdict"),
    *("everycall.checks", "everycall.analyzer.checks.commit.run", "rich.progress", "pytest"),
    *("everycall.analyzer.checks.export.run", "everycall.analyzer.checks.audit.run"),
)
for _module in _IMPORTED_LATE:
    importlib.import_module(_module)
fingerprints.own_code()
files.decode(b"which loads the tables of encodings")

forks = multiprocessing.get_context("forkserver")
forks.set_forkserver_preload([__name__])

_started = set()


def run(arguments, cwd, variables, timeout):
    """Like `subprocess.run` of `python -m everycall`, with its output as text.

    That is what runs the first use of each command, so that its own imports are tested too, and
    any use with a variable that Python reads as it starts.
    """
    command = [sys.executable, "-m", "everycall", *arguments]
    changed = {name for name, _ in variables.items() - os.environ.items()} - {"PYTHONPATH"}
    if (word := tuple(arguments[:1])) not in _started or any("PYTHON" in x for x in changed):
        _started.add(word)
        return subprocess.run(
            command, cwd=cwd, env=variables, capture_output=True, text=True, timeout=timeout
        )
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "stdout"), Path(folder, "stderr")
        process = forks.Process(target=_run, args=(arguments, cwd, variables, outputs))
        process.start()
        process.join(timeout)
        if process.is_alive():
            process.kill()
            raise subprocess.TimeoutExpired(command, timeout)
        printed = (file.read_text() for file in outputs)
        return subprocess.CompletedProcess(command, process.exitcode, *printed)


def _run(arguments, cwd, variables, outputs):
    for descriptor, file in enumerate(outputs, 1):
        os.dup2(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    os.chdir(cwd or ".")
    os.environ.clear()
    os.environ.update(variables)
    tempfile.tempdir = None
    sys.argv[1:] = arguments
    sys.path[:0] = map(os.path.abspath, [".", *variables["PYTHONPATH"].split(os.pathsep)])
    main(arguments)
