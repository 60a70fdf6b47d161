"""Catalogs: the data model, and the files that hold it."""

from everycall.lib_scraping.catalog.folder import load, load_all, save
from everycall.lib_scraping.catalog.model import Catalog, Entry, Sample, TensorInfo, VerifiedCall
from everycall.lib_scraping.catalog.select import select

__all__ = [
    "Catalog",
    "Entry",
    "Sample",
    "TensorInfo",
    "VerifiedCall",
    "load",
    "load_all",
    "save",
    "select",
]
