"""The main job: from a library's name to its catalog. Start reading at `run.scrape`."""

from lib_scraping.scraper.run import scrape
from lib_scraping.scraper.settings import Observer, Settings

__all__ = ["Observer", "Settings", "scrape"]
