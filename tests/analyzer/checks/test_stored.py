import pytest

from everycall.analyzer.checks import stored
from everycall.analyzer.checks.model import Checks
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.locks import owning


@pytest.mark.parametrize(
    ("text", "message"), [('{"format": 2}', "Upgrade everycall"), ('{"format": 1, "li', "damaged")]
)
def test_results_that_cannot_be_read_say_why(tmp_path, text, message):
    (tmp_path / Checks.file).write_text(text)
    with pytest.raises(InputError, match=message):
        stored.load(Checks, tmp_path)


def test_two_runs_of_one_task_cannot_share_a_folder_but_two_tasks_can(tmp_path):
    refused = pytest.raises(InputError, match="Another `everycall check`")
    with owning(tmp_path, "check"), owning(tmp_path, "ops"), refused, owning(tmp_path, "check"):
        pass
