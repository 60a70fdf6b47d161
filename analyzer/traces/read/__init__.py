"""From files on disk to a tree of operators for each thread."""
