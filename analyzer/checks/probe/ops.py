"""The probe's side of `ops`."""

from analyzer.checks.probe.operators import recording
from lib_scraping.probe.host.channel import mark
from lib_scraping.probe.run import subjects
from lib_scraping.probe.run.subjects import EntryCall


def measure(source: EntryCall, framework: str | None) -> dict[str, int]:
    """The operators of an entry's last call, without those that make its inputs and weights."""
    subject = subjects.from_entry(*source)
    mark("running")
    with recording(framework) as ran:
        subject.function(*subject.inputs)
    return dict(sorted(ran.items()))
