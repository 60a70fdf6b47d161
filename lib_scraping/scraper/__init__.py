"""The main job: from a library's name to its catalog. Start reading at `run.scrape`."""

from everycall.lib_scraping.scraper.run import Settings, scrape

__all__ = ["Settings", "scrape"]
