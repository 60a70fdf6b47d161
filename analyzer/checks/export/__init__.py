"""`everycall tests`: a catalog's calls and samples as pytest files."""
