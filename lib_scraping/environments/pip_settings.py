"""Carries the user's pip settings over to uv, which reads none of them."""

import configparser
import math
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_text

# Variables, not flags, so that a password in an index URL stays off the command line.
_VARIABLES = {
    "index-url": "UV_INDEX_URL",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "trusted-host": "UV_INSECURE_HOST",
    "cert": "SSL_CERT_FILE",
    "client-cert": "SSL_CLIENT_CERT",
    "proxy": "ALL_PROXY",
    "timeout": "UV_HTTP_TIMEOUT",
    "default-timeout": "UV_HTTP_TIMEOUT",
}
_LISTS = ("find-links", "constraint")
_SOURCES = ("index-url", "extra-index-url", "find-links", "no-index")


def read_pip_settings() -> dict[str, str]:
    """What `pip install` would use: its configuration files in order, then `PIP_*` variables."""
    parser = configparser.RawConfigParser(strict=False)
    for path in _configuration_files():
        try:
            parser.read_string(read_text(path), str(path))
        except configparser.Error as error:
            raise InputError(f"Cannot read pip's settings: {error.message}") from None
    found = [
        item for name in ("global", "install") if name in parser for item in parser.items(name)
    ]
    found += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {name.lower().replace("_", "-").lstrip("-"): value for name, value in found if value}


def is_on(settings: Mapping[str, str], name: str) -> bool:
    return settings.get(name, "").lower() in ("1", "true", "t", "yes", "y", "on")


def names_own_sources(settings: Mapping[str, str]) -> bool:
    """Whether the user has said where packages come from, to pip or to uv."""
    for_uv = ("INDEX", "INDEX_URL", "DEFAULT_INDEX", "FIND_LINKS", "TORCH_BACKEND", "OFFLINE")
    return any(name in settings for name in _SOURCES) or any(
        f"UV_{name}" in os.environ for name in for_uv
    )


def for_uv(settings: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """The flags and the environment variables under which uv does as pip would."""
    flags = [f"--{name}={item}" for name in _LISTS for item in settings.get(name, "").split()]
    for name, flag in (("no-index", "--no-index"), ("pre", "--prerelease=allow")):
        if is_on(settings, name):
            flags.append(flag)
    for name in ("no-binary", "only-binary"):
        flags += [f"--{name}={item}" for item in settings.get(name, "").replace(",", " ").split()]
    variables = {
        variable: " ".join(settings[name].split())
        for name, variable in _VARIABLES.items()
        if name in settings and (variable not in os.environ or name == "cert")
    }
    if "UV_HTTP_TIMEOUT" in variables:
        variables["UV_HTTP_TIMEOUT"] = _whole_seconds(variables["UV_HTTP_TIMEOUT"])
    # pip takes the best version from all its indexes; uv stops at the first that has the name.
    variables["UV_INDEX_STRATEGY"] = os.environ.get("UV_INDEX_STRATEGY", "unsafe-best-match")
    return flags, variables


def _whole_seconds(text: str) -> str:
    try:
        return str(max(1, math.ceil(float(text))))
    except (ValueError, OverflowError):
        raise InputError(f"pip's timeout setting is {text!r}, not a number of seconds.") from None


def _configuration_files() -> list[Path]:
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return []
    home = Path.home()
    system = os.environ.get("XDG_CONFIG_DIRS", "/etc/xdg").split(os.pathsep)
    folders = [
        *(Path(folder, "pip") for folder in system),
        Path("/Library/Application Support/pip"),
        Path("/etc"),
        home / ".pip",
        home / "Library/Application Support/pip",
        Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "pip"),
        Path(sys.prefix),
    ]
    files = [folder / "pip.conf" for folder in folders] + ([Path(chosen)] if chosen else [])
    return [file for file in files if os.path.isfile(file)]  # noqa: PTH113 (it never raises)
