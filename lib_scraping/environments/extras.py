"""Packages that a backend needs, installed beside an environment so that its freeze stays true."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from everycall.lib_scraping.environments import pip_settings
from everycall.lib_scraping.environments.cache import place
from everycall.lib_scraping.environments.choose import Say
from everycall.lib_scraping.environments.requirements import parse_line
from everycall.lib_scraping.environments.uv import run_uv
from everycall.lib_scraping.fingerprints import digest


def beside(python: Path, packages: Sequence[str], say: Say) -> list[Path]:
    """The folder for the search path, if `python` lacks any. They fit the versions that it has."""
    if not packages:
        return []
    failure = f"Cannot install {', '.join(packages)}. Install them in {python} yourself. uv says:"
    listed = run_uv("pip", "list", "--format=freeze", f"--python={python}", failure=failure)
    installed = {parse_line(pin).name for pin in listed.splitlines()}
    if installed.issuperset(packages):
        return []
    folder = place("extras", digest(python, listed, packages)) / "site-packages"
    flags, variables = pip_settings.for_uv(pip_settings.read_pip_settings())

    def pip(*arguments: str, lines: Sequence[str]) -> str:
        command = "pip", *arguments, *flags, f"--python={python}"
        return run_uv(*command, text="\n".join(lines), variables=variables, failure=failure)

    with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=folder.parent) as draft:
        if not folder.exists():
            say(f"Installing {', '.join(packages)} in {folder}")
            (held := Path(draft, "held.txt")).write_text(listed)
            plain = "--no-header", "--no-annotate", f"--constraint={held.as_uri()}"
            pins = pip("compile", "-", *plain, lines=packages).splitlines()
            missing = [pin for pin in pins if parse_line(pin).name not in installed]
            target = Path(draft, folder.name)
            options = "--no-deps", "--compile-bytecode", f"--target={target}"
            pip("install", "--requirements=-", *options, lines=missing)
            target.rename(folder)
    return [folder]
