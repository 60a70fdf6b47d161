"""The scheduled scrape of every library, as steps that may each run on a machine of their own.

In order: `plan`, `jobs` (freeze each library, scrape each shard), `assemble`, `summary`. The steps
hand each other files through a `workspace`. `store` keeps results on GitHub between runs.
"""
