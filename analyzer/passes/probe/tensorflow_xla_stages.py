"""XLA under TensorFlow: as under jax, but it reads its flags only once in a process."""

import contextlib
import os
import tempfile
from collections.abc import Callable
from unittest import mock

from everycall.analyzer.passes.probe import hlo
from everycall.analyzer.passes.probe.stages import Attempt


def attempts(run: Callable[[], object]) -> list[Attempt]:
    with tempfile.TemporaryDirectory() as folder:
        with _flags(f"--xla_dump_to={folder} --xla_dump_hlo_pass_re=.*"):
            run()
        names = hlo.changing_passes(folder)
    return [Attempt(name, "without", needs_fresh_process=True) for name in names]


def arranged(attempt: Attempt) -> contextlib.AbstractContextManager[object]:
    return _flags(f"--xla_disable_hlo_passes='{hlo.as_option([attempt.stage])}'")


def _flags(flags: str) -> contextlib.AbstractContextManager[object]:
    return mock.patch.dict(os.environ, XLA_FLAGS=f"{os.environ.get('XLA_FLAGS', '')} {flags}")
