"""Talks to a language model: the client, the prompts, and the reading of its answers."""
