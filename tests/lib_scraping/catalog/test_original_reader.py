"""Every entry of a `.dil` runs after its star imports alone, as Ivy's scraper reads it."""

import subprocess
import sys
from types import SimpleNamespace

from everycall.lib_scraping.catalog import dil_file
from everycall.lib_scraping.catalog.model import Entry, VerifiedCall
from tests.packages import Project

READER = """
import pickle, sys
for calls in pickle.load(open(sys.argv[1], "rb")).values():
    for name, call in calls.items():
        scope = {}
        for module in call["imports"]:
            exec(f"from {module} import *", scope)
        print(name, eval(call["code"], scope), call["code"].startswith(name.split(".")[-1]))
"""

FILES = {
    "kit/__init__.py": """
        from kit._inside import left_out
        __all__ = ["listed", "takes"]
        def listed(): return "listed"
        def nowhere(): return "nowhere"
        def takes(key): return {"nowhere": "takes"}[key]
    """,
    "kit/_inside.py": "def left_out(): return 'left_out'",
    "kit/first.py": "def twin(key): return {'key': 'first'}[key]",
    "kit/second.py": "def twin(): return 'second'\ndef key(): return 'key'",
}


def test_every_entry_runs_and_calls_its_own_target(everycall, tmp_path):
    project = Project(everycall, tmp_path, "kit", FILES)
    (tmp_path / "hints").write_text("kit.takes(kit.nowhere())\nkit.first.twin(kit.second.key())")
    entries = project.scrape("--hints", tmp_path / "hints")
    command = [sys.executable, "-c", READER, project.out / "kit/kit_non_tensor.dil"]
    assert subprocess.check_output(command, cwd=project.source, text=True).splitlines() == [
        "kit.first.twin first True",
        "kit.left_out left_out True",
        "kit.listed listed True",
        "kit.second.key key True",
        "kit.second.twin second True",
        "kit.takes takes True",
    ]
    (call,) = entries["kit.left_out"]["calls"]
    assert call["setup"] == ["from kit import left_out"]
    (call,) = entries["kit.nowhere"]["calls"]
    assert (call["code"], call["unexported"]) == ("nowhere()", True)


def test_a_stored_call_that_is_named_in_full_stays_out_without_being_marked():
    calls = {
        "kit.sloppy.double": VerifiedCall(None, "kit.sloppy.double(3)", ("kit",)),
        "kit.listed": VerifiedCall(None, "listed()", ("kit",)),
    }
    entries = {
        name: Entry(name=name, kind="function", status="verified", calls=(call,))
        for name, call in calls.items()
    }
    _, stored = dil_file.encode(SimpleNamespace(entries=entries))
    assert [entry.name for entry in dil_file.decode(stored, "kit")] == ["kit.listed"]
