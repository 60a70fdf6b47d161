"""From a graph before and after a pass to the sub-graphs that it changed."""
