"""Searches for a call: guesses from what is declared, then repairs from what goes wrong."""
