"""Plants seven changes in checkouts of two libraries, and counts those that `diff --base` blames.

    python -m benchmarks.planted_changes PYTHON [-n N]

PYTHON has kornia 0.9.2 and optax 0.2.9. The edits were written from the source, before any sample
of these functions had been seen. jax has no float64 by default, so there a cast widens float16.
"""

import argparse
import contextlib
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from benchmarks.measure import measure

Edit = tuple[str, str, str]
"""In a function, the text to replace and its replacement."""

PLANTED: dict[str, dict[str, Edit]] = {
    "kornia.enhance": {
        "sign": ("invert", "(image) - image", "(image) - image.abs()"),
        "option": ("adjust_log", "(2**image - 1)", "(2**image + 1)"),
        "float64": (
            "add_weighted",
            "src1 * alpha",
            "(src1.float().double() if src1.dtype == torch.float64 else src1) * alpha",
        ),
        "batch": ("shift_rgb", "image + shift", "image[:1].expand_as(image) + shift"),
        "gradient": ("normalize_min_max", "(x_reshaped - x_min)", "(x_reshaped - x_min.detach())"),
        "keyword": ("adjust_gamma", "gain", "scale"),
        "default": ("adjust_sigmoid", "cutoff: float = 0.5", "cutoff: float = 0.4"),
    },
    "optax.losses": {
        "sign": ("perceptron_loss", "-predictor_outputs *", "-jnp.abs(predictor_outputs) *"),
        "option": ("sigmoid_focal_loss", "(1.0 - alpha) * (1.0", "alpha * (1.0"),
        "float16": ("log_cosh", ".astype(errors.dtype)", ".astype(jnp.float32)"),
        "batch": (
            "cosine_similarity",
            "b = targets",
            "b = targets[::-1] if targets.ndim > 1 else targets",
        ),
        "gradient": ("hinge_loss", "* targets", "* jax.lax.stop_gradient(targets)"),
        "keyword": ("smooth_labels", "alpha", "amount"),
        "default": ("huber_loss", "ArrayLike = 1.0", "ArrayLike = 1.5"),
    },
}
HARMLESS: dict[str, dict[str, Edit]] = {
    "kornia.enhance": {
        "a comment": ("adjust_log", "# truncate between", "# Keep within the"),
        "a refactoring": ("adjust_log", "img_adjust", "adjusted"),
    },
    "optax.losses": {
        "a comment": ("huber_loss", "# Same as", "# Equal to"),
        "a refactoring": (
            "huber_loss",
            "0.5 * quadratic**2 + delta * linear",
            "delta * linear + quadratic**2 / 2",
        ),
    },
}


def check_out(package: str, python: Path) -> None:
    """Make the current folder a repository with one commit, of the package as `python` has it."""
    where = f"import importlib.util as u; print(u.find_spec({package!r}).origin)"
    installed = Path(measure([python, "-c", where]).output).parent
    shutil.copytree(installed, package, ignore=shutil.ignore_patterns("__pycache__"))
    git = "git init -q; git add .; git -c user.name=a -c user.email=a@a.invalid commit -qm a"
    subprocess.run(git, shell=True, check=True)


def plant(package: Path, function: str, old: str, new: str) -> None:
    for file in package.rglob("*.py"):
        before, found, rest = file.read_text().partition(f"\ndef {function}(")
        body, following, after = rest.partition("\n\n\n")
        if old in body:
            file.write_text(before + found + body.replace(old, new) + following + after)
            return
    raise SystemExit(f"{function} has no {old!r}")


def blamed(library: str, edits: Iterable[Edit], options: list[str]) -> set[str]:
    subprocess.run(["git", "checkout", "--quiet", "."], check=True)
    for edit in edits:
        plant(Path(*library.split(".")), *edit)
    command = [sys.executable, "-m", "everycall", "diff", library, "--base", "HEAD", "--json"]
    cost = measure([*command, *options])
    print(f"  ({cost})")
    changes = json.loads(cost.output)["changes"]
    return {change.get("function", change["name"]).rpartition(".")[2] for change in changes}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path)
    parser.add_argument("-n", default="1")
    asked = parser.parse_args()
    python = asked.python.absolute()
    for library, edits in PLANTED.items():
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            check_out(library.partition(".")[0], python)
            options = ["--python", str(python), "-n", asked.n, "--out", "result"]
            found = blamed(library, edits.values(), options)
            missed = [kind for kind, edit in edits.items() if edit[0] not in found]
            print(f"{library}: {len(edits) - len(missed)} of {len(edits)} caught. Missed: {missed}")
            for kind, edit in HARMLESS[library].items():
                found = blamed(library, [edit], options)
                print(f"{library}: for {kind}, it blames {found or 'nothing'}")


if __name__ == "__main__":
    main()
