"""Results as versioned JSON files, beside the catalog that they came from."""

from pathlib import Path
from typing import Any, TypeVar

from everycall.analyzer.checks.model import FORMAT, Document
from everycall.lib_scraping import documents
from everycall.lib_scraping.catalog.folder import MAX_FILE_BYTES
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_text, remove_drafts, replace_files
from everycall.lib_scraping.fingerprints import code_in, digest, rules
from everycall.lib_scraping.workers.runner import Runner
from everycall.lib_scraping.workers.runtime import Runtime

Stored = TypeVar("Stored", bound=Document)


def checker() -> str:
    """Changes with any code that takes part in a verdict."""
    return digest(rules(), code_in(Path(__file__).parent))


def header(runtime: Runtime) -> dict[str, Any]:
    """The fields that a result begins with, if later runs are to add to it."""
    return runtime.header | {"checker": checker()}


def save(document: Document, folder: Path) -> None:
    remove_drafts(folder / document.file)
    replace_files({folder / document.file: documents.encode(document)})


def earlier(kind: type[Stored], runner: Runner, runtime: Runtime) -> Stored | None:
    """The stored results if they are of the same code, theirs and ours, for a run to add to."""
    try:
        document = load(kind, runner.folder)
    except InputError as error:
        runner.observer.note(f"The stored results will be replaced. {error}")
        return None
    if document and document.environment != runtime.environment:
        runner.observer.note(f"{kind.file} is about other code or packages, and will be replaced.")
        return None
    if document and document.checker != checker():
        runner.observer.note(f"{kind.file} is from another everycall, and will be replaced.")
        return None
    return document


def load(kind: type[Stored], folder: Path) -> Stored | None:
    """A library folder's results of one kind, or None if it has none."""
    path = folder / kind.file
    if not path.exists():
        return None
    try:
        return documents.decode(read_text(path, MAX_FILE_BYTES), kind, FORMAT, path)
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}. Delete it, and run again.") from None
