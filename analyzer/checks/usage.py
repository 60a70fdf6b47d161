"""Records the operators that each of a catalog's calls runs."""

from analyzer.checks import stored
from analyzer.checks.jobs import Job
from analyzer.checks.model import Operators, Usage
from analyzer.checks.runtime import Seat
from analyzer.checks.session import Observer, Session, Settings
from lib_scraping.workers import CallError, DiedError


def record_operators(settings: Settings, observer: Observer) -> Operators:
    """The chosen calls' operators. The stored ones keep those of the other calls too."""
    with Session("ops", settings, observer) as session:
        runtime = session.start()
        usages = session.run(session.jobs, _measure, Usage, [runtime])
        earlier = session.earlier(Operators, runtime)
        others = {entry.name for entry in session.catalog.verified} - {u.name for u in usages}
        kept = [usage for usage in earlier.usages if usage.name in others] if earlier else []
        everything = sorted(kept + usages, key=lambda usage: usage.name)
        stored.save(Operators(**session.header(runtime), usages=everything), session.folder)
        return Operators(**session.header(runtime), usages=usages)


def _measure(job: Job, seat: Seat) -> Usage:
    try:
        function = "analyzer.checks.probe.usage:measure"
        operators = seat.call(function, source=job.source, framework=job.framework)
    except (CallError, DiedError) as error:
        return Usage(name=job.name, framework=job.framework, error=str(error))
    return Usage(name=job.name, framework=job.framework, operators=operators)
