"""`release/` holds dumps that version 0.1.0 recorded, and what its routes answered about them."""

import json
from pathlib import Path

import pytest
import requests

from everycall.analyzer.passes.dumps import Folder
from everycall.analyzer.passes.view.page import routes
from everycall.analyzer.web.server import Server

RELEASE = Path(__file__).with_name("release")
ANSWERS = json.loads((RELEASE / "answers.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def url():
    with Server(routes(Folder(RELEASE / "dumps"))) as server:
        yield server.url


def as_known(now, then):
    """An answer without the fields that came later. Graphviz may place nodes as it likes."""
    if isinstance(then, dict):
        return {key: as_known(now[key], then[key]) for key in then}
    if isinstance(then, list):
        return [as_known(*pair) for pair in zip(now, then, strict=True)]
    is_place = isinstance(then, float) or str(then)[:1] == "M"
    return then if is_place and type(now) is type(then) else now


@pytest.mark.parametrize("route", ANSWERS)
def test_its_routes_say_the_same_of_its_dumps(url, route):
    response = requests.get(url + route)
    assert as_known([response.status_code, response.json()], ANSWERS[route]) == ANSWERS[route]
