"""Puts a call that works into the catalog's form, and proves it in that form."""
