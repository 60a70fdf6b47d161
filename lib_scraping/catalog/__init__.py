"""Catalogs: the data model, and the files that hold it."""

from lib_scraping.catalog.folder import load, load_all, save
from lib_scraping.catalog.model import Call, Catalog, Entry, TensorInfo
from lib_scraping.catalog.select import select

__all__ = ["Call", "Catalog", "Entry", "TensorInfo", "load", "load_all", "save", "select"]
