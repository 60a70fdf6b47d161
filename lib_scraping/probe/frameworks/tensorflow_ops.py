"""Signatures from TensorFlow's op definitions, for the wrappers that are generated from them."""

from typing import Any

from lib_scraping.probe.signatures.model import Signature


def signatures(target: Any) -> list[Signature]:
    return []
