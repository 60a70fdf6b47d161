"""Code that names everything in full becomes a catalog's code, or is refused."""

import pytest

from everycall.lib_scraping.frameworks.plain import Plain
from everycall.lib_scraping.probe.verify.publish import publish


def test_full_names_become_short_ones_and_imports():
    found = publish("json.dumps", "function", "json.dumps(math.floor(2.5))", Plain())
    assert (found.code, list(found.imports)) == ("dumps(floor(2.5))", ["json", "math"])


def test_a_name_that_an_example_left_undefined_costs_only_that_call():
    with pytest.raises(ValueError, match="name 'fun' is not defined"):
        publish("json.dumps", "function", "json.dumps(fun)", Plain())


def test_a_name_that_the_librarys_star_import_would_hide_keeps_its_module():
    found = publish("cmath.exp", "function", "cmath.exp(math.log(2))", Plain())
    assert (found.code, found.imports) == ("exp(math.log(2))", ("cmath", "math"))
