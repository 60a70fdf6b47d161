"""A library's folder of results, and the results folder that holds them all."""

from pathlib import Path

from msgspec.structs import replace

from everycall.lib_scraping.catalog import dil_file, json_file
from everycall.lib_scraping.catalog.model import Catalog, Entry
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_bytes, remove_drafts, replace_files

CATALOG = "catalog.json"
REQUIREMENTS = "requirements.txt"
MAX_FILE_BYTES = 512 << 20


def save(catalog: Catalog, requirements: str, folder: Path) -> None:
    """Write the four files. If one cannot be written, the old ones all stay."""
    with_tensors, without = dil_file.encode(catalog)
    # After a kill between two of these, the catalog is the one to be read, and has its freeze.
    contents = {
        folder / REQUIREMENTS: requirements.encode(),
        folder / CATALOG: json_file.encode(catalog),
        folder / f"{catalog.library}.dil": with_tensors,
        folder / f"{catalog.library}_non_tensor.dil": without,
    }
    remove_drafts(*contents)
    replace_files(contents)


def load(path: Path) -> Catalog:
    """Read a library's folder, its `catalog.json`, or a bare `.dil`."""
    if (path / CATALOG).is_file():
        path /= CATALOG
    if path.is_dir():
        if files := sorted(path.glob("*.dil")):
            return _from_dil(files)
        raise InputError(f"There is no catalog in {path}. `everycall scrape LIBRARY` makes one.")
    if path.suffix.lower() == ".json":
        return json_file.decode(read_bytes(path, MAX_FILE_BYTES), str(path))
    return _from_dil([path])


def holds_catalog(folder: Path) -> bool:
    return (folder / CATALOG).is_file() or any(folder.glob("*.dil"))


def load_all(out: Path, library: str = "*") -> list[Catalog]:
    """The catalogs in a results folder: all, or those of a library and its sub-packages."""
    folders = {*out.glob(library), *out.glob(f"{library}.*")}
    return [load(folder) for folder in sorted(folders) if holds_catalog(folder)]


def _from_dil(files: list[Path]) -> Catalog:
    entries: dict[str, Entry] = {}
    for file in files:
        for entry in dil_file.decode(read_bytes(file, MAX_FILE_BYTES), str(file)):
            earlier = entries[entry.name].calls if entry.name in entries else ()
            entries[entry.name] = replace(entry, calls=earlier + entry.calls)
    return Catalog(library=files[0].stem.removesuffix("_non_tensor"), entries=entries)
