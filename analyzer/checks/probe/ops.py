"""The probe's side of `ops`."""

from collections import Counter

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.frameworks.plain import Plain
from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.run import subjects
from everycall.lib_scraping.probe.run.subjects import EntryCall


def measure(source: EntryCall, framework: str | None) -> dict[str, int]:
    """The operators of an entry's last call, without those that make its inputs and weights."""
    subject = subjects.from_entry(source)
    mark("running")
    adapter, ran = frameworks.BY_NAME.get(framework or "", Plain()), Counter[str]()
    adapter.recording(lambda: subject.function(*subject.inputs), ran, set())
    return dict(sorted(ran.items()))


def operator_names(used: list[str]) -> list[str] | None:
    """Every operator of these frameworks, or None if one of them cannot list its own."""
    parts = [
        frameworks.BY_NAME[f].part("operators") for f in used if f in frameworks.having("operators")
    ]
    if not all(hasattr(part, "names") for part in parts):
        return None
    return [name for part in parts for name in part.names()]
