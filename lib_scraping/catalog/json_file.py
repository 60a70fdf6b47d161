"""`catalog.json`, which holds everything."""

import msgspec
from msgspec.structs import replace

from everycall.lib_scraping import documents
from everycall.lib_scraping.catalog.model import FORMAT, Catalog
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import decode as decode_text


def encode(catalog: Catalog) -> bytes:
    document = msgspec.to_builtins(catalog)
    document["entries"] = {
        name: {key: value for key, value in entry.items() if _is_worth_writing(key, value)}
        for name, entry in sorted(document["entries"].items())
    }
    return documents.encode(document)


def _is_worth_writing(key: str, value: object) -> bool:
    return key == "aliases" or (key not in ("name", "samples") and bool(value))


def decode(data: bytes, origin: str) -> Catalog:
    try:
        catalog = documents.decode(decode_text(data), Catalog, FORMAT, origin)
    except ValueError as error:
        raise InputError(f"{origin} is not a catalog: {error}.") from None
    for name, entry in catalog.entries.items():
        if (entry.status == "verified") != bool(entry.calls):
            raise InputError(f"{origin} is not a catalog: {name} has calls only if it is verified.")
    named = {name: replace(entry, name=name) for name, entry in catalog.entries.items()}
    return replace(catalog, entries=named)
