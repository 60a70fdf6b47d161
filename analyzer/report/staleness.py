"""Why a stored result is no longer about the catalog beside it. None means that it still is."""

from everycall.analyzer.checks import stored
from everycall.analyzer.checks.model import Check, Checks, Document, Failure, Findings
from everycall.lib_scraping.catalog import Catalog


def of_document(document: Document, catalog: Catalog) -> str | None:
    """A catalog that was read from a `.dil` knows neither its version nor its environment."""
    if catalog.version not in (None, document.version):
        return f"it is of version {document.version}, and the catalog is of {catalog.version}"
    if catalog.environment not in (None, document.environment):
        return "the library's code or the installed packages were not those of the catalog"
    if isinstance(document, Checks | Findings) and document.checker != stored.checker():
        return "it was checked by another release of everycall"
    return None


def of_check(check: Check, catalog: Catalog) -> str | None:
    if check.id is None:
        return "it does not record which call was checked"
    entry = catalog.entries.get(check.name)
    # A program is never a sample, and nor is a call that kills the process.
    if isinstance(check, Failure) and (check.steps or check.sample == "crash"):
        return None
    if entry is None or all(call.id != check.id for call in (*entry.calls, *entry.samples)):
        return "it is about a call that the catalog no longer has"
    return None
