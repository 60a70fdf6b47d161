import pytest

from tests.analyzer.checks.libraries import Library


@pytest.fixture(scope="session")
def make_library(everycall, frameworks_python, tmp_path_factory):
    def make(name, *more):
        return Library(everycall, tmp_path_factory.mktemp(name), frameworks_python, name, *more)

    return make
