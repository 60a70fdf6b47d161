"""Finds the parameters of a callable: `read.signatures_of` tries each reader in turn."""
