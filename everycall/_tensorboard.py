"""TensorBoard's entry point. It lies here so that `everycall` is imported before `analyzer`."""

from everycall.analyzer.traces.plugin import TracesLoader

__all__ = ["TracesLoader"]
