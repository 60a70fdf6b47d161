"""Finds act and actionlint, and fetches them into the cache if this machine has neither."""

import hashlib
import io
import platform
import shutil
import subprocess
import tarfile

import requests
from filelock import FileLock

from everycall.lib_scraping.environments.cache import cache_folder
from everycall.lib_scraping.errors import InputError

VERSIONS = {"act": "0.2.87", "actionlint": "1.7.12"}


def program(name):
    if on_path := shutil.which(name):
        return on_path
    prefix = cache_folder() / "programs" / f"{name}-{VERSIONS[name]}"
    prefix.parent.mkdir(parents=True, exist_ok=True)
    path, errors = prefix / "bin" / name, []
    with FileLock(f"{prefix}.lock"):
        for fetch in (_from_conda_forge, _from_its_release):
            if not path.exists():
                shutil.rmtree(prefix, ignore_errors=True)
                try:
                    fetch(name, path)
                except (OSError, ValueError, subprocess.SubprocessError) as error:
                    errors.append(str(error))
    if not path.exists():
        raise InputError(f"Install {name} {VERSIONS[name]} on PATH. Fetching it failed: {errors}")
    return str(path)


def _from_conda_forge(name, path):
    create = ["micromamba", "create", "--yes", "--quiet", "--prefix", path.parents[1]]
    subprocess.run([*create, "-c", "conda-forge", f"{name}={VERSIONS[name]}"], check=True)


def _from_its_release(name, path):
    version, system = VERSIONS[name], platform.system()
    is_arm = platform.machine() in ("aarch64", "arm64")
    if name == "act":
        project, checksums = "nektos/act", "checksums.txt"
        file = f"act_{system}_{'arm64' if is_arm else 'x86_64'}.tar.gz"
    else:
        project, checksums = "rhysd/actionlint", f"actionlint_{version}_checksums.txt"
        file = f"actionlint_{version}_{system.lower()}_{'arm64' if is_arm else 'amd64'}.tar.gz"
    release = f"https://github.com/{project}/releases/download/v{version}"
    unpack_release(release, file, checksums, path)


def unpack_release(release, file, checksums, path):
    content, listed = (requests.get(f"{release}/{n}", timeout=120) for n in (file, checksums))
    content.raise_for_status()
    if hashlib.sha256(content.content).hexdigest() not in listed.text:
        raise ValueError(f"{file} does not match {checksums}")
    with tarfile.open(fileobj=io.BytesIO(content.content)) as archive:
        binary = archive.extractfile(path.name).read()
    path.parent.mkdir(parents=True)
    path.write_bytes(binary)
    path.chmod(0o755)
