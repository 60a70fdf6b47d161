"""A call is verified only if the body of what it returns runs too."""

import pytest

from tests.packages import Project

BODIES = """
@contextlib.contextmanager
def managed():
    step()
    yield
@contextlib.contextmanager
def managed_to_the_end():
    yield
    step()
@contextlib.asynccontextmanager
async def managed_later():
    step()
    yield
async def stream():
    while True: yield step()
async def opens_a_stream(): return stream()
async def opens_a_manager(): return managed()
class Guard:
    def __enter__(self): step()
    def __exit__(self, *_): pass
"""
NAMES = ["managed", "managed_to_the_end", "managed_later", "stream", "Guard"]
NAMES += ["opens_a_stream", "opens_a_manager"]


@pytest.fixture(scope="module")
def entries(everycall, tmp_path_factory):
    files = {
        "lazy/__init__.py": "",
        "lazy/sound.py": f"import contextlib\nfrom builtins import int as step\n{BODIES}",
        "lazy/broken.py": f"import contextlib\ndef step(): raise ValueError('always')\n{BODIES}",
    }
    return Project(everycall, tmp_path_factory.mktemp("lazy"), "lazy", files).scrape()


@pytest.mark.parametrize("name", NAMES)
def test_a_body_that_always_raises_is_not_verified(entries, name):
    assert entries[f"lazy.sound.{name}"]["status"] == "verified"
    assert entries[f"lazy.broken.{name}"]["error"] == "ValueError: always"
