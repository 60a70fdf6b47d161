"""Records the operators that each of a catalog's calls runs."""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from everycall.analyzer.checks import stored
from everycall.analyzer.checks.model import Operators, Usage
from everycall.analyzer.checks.ops.ranking import unknown
from everycall.analyzer.checks.probe.ops import measure, operator_names
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.catalog.jobs import Job
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.workers import CallError, DiedError, Worker
from everycall.lib_scraping.workers.session import Session, Settings

_NAMES_SHOWN = 10


def record_operators(
    settings: Settings, observer: Observer, supported: Collection[str] = ()
) -> Operators:
    """The chosen calls' operators. A call that is stored for this environment is not run again.

    The observer is warned of names in `supported` that stand for no operator.
    """
    with Session("ops", settings, observer) as session:
        for lack in filter(None, (frameworks.lack(f, "operators") for f in session.frameworks)):
            observer.note(f"Warning: {lack}")
        runtime = session.start()
        earlier = stored.earlier(Operators, session, runtime)
        known = {(u.name, u.code): u for u in earlier.usages if not u.error} if earlier else {}
        jobs = [job for job in session.jobs if not job.raises]
        pending = [job for job in jobs if (job.name, job.call.program) not in known]
        known |= {(u.name, u.code): u for u in session.run(pending, _measure, Usage, [runtime])}

        def of(keys: Iterable[tuple[str, str]]) -> Operators:
            return Operators(
                **stored.header(runtime), usages=[known[k] for k in keys if k in known]
            )

        # The file's readers count on one row for each of the catalog's calls.
        entries = session.catalog.verified
        stored.save(of((e.name, call.program) for e in entries for call in e.calls), session.folder)
        if unused := unknown(supported, {o for u in known.values() for o in u.operators}):
            with Worker(runtime.probe) as worker:
                existing = worker.call(operator_names, session.frameworks)
            if existing is not None and (names := unknown(unused, existing)):
                listed = ", ".join(names[:_NAMES_SHOWN]) + ", ..." * (len(names) > _NAMES_SHOWN)
                observer.note(f"Warning: no operator is known by these names: {listed}")
        return of((job.name, job.call.program) for job in jobs)


def _measure(job: Job, worker: Worker) -> Usage:
    usage = Usage(name=job.name, framework=job.framework, code=job.call.program)
    try:
        operators = worker.call(measure, job.source, job.framework)
    except (CallError, DiedError) as error:
        return replace(usage, error=str(error))
    return replace(usage, operators=operators)
