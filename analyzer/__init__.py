"""Shows what calls do underneath: call graphs, compiler passes and profiler traces."""
