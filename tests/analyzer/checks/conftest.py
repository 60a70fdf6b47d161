import sys

import pytest

from tests.analyzer.checks.libraries import Library


@pytest.fixture(scope="session")
def make_library(everycall, frameworks_python, tmp_path_factory):
    def make(name, framework, *more):
        # A small environment is quicker to tell from others.
        python = sys.executable if framework == "numpy" else frameworks_python
        return Library(everycall, tmp_path_factory.mktemp(name), python, name, framework, *more)

    return make
