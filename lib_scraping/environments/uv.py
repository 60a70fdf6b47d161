"""Runs uv."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from uv import find_uv_bin

from everycall.lib_scraping.errors import InputError

# Installing runs other people's build scripts.
_SECRETS = ("EVERYCALL_LLM_KEY", "GITHUB_TOKEN", "GH_TOKEN")


def run_uv(
    *arguments: str | Path, failure: str, text: str = "", variables: Mapping[str, str] | None = None
) -> str:
    """What uv prints. If it fails, an `InputError` gives `failure` and uv's own explanation."""
    inherited = {name: value for name, value in os.environ.items() if name not in _SECRETS}
    done = subprocess.run(
        # uv would obey the `[tool.uv]` table or the `uv.toml` of whatever project the user is in.
        # `--no-config` would lose their personal settings too, such as a mirror.
        [find_uv_bin(), "--color=never", "--no-progress", "--project=/", *arguments],
        input=text,
        env={**inherited, "GIT_TERMINAL_PROMPT": "0", **(variables or {})},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode:
        lines = [line for line in done.stderr.splitlines() if not line.startswith("Using Python")]
        raise InputError("\n".join([failure, *lines[-20:]]))
    return done.stdout
