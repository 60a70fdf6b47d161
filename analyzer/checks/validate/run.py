"""Validates a catalog's chosen calls, and stores what it finds."""

import functools
from dataclasses import dataclass

from msgspec.structs import replace

from everycall.analyzer.checks import stored
from everycall.analyzer.checks.probe.validate import locate
from everycall.analyzer.checks.validate.comparison import compare, reach
from everycall.analyzer.checks.validate.model import PASSES, Validation
from everycall.analyzer.checks.validate.replaying import Observation, observe
from everycall.analyzer.checks.validate.static import static_graph
from everycall.analyzer.passes import record
from everycall.lib_scraping.calls.names import is_within
from everycall.lib_scraping.frameworks import BY_NAME
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.workers.session import Session, Settings
from everycall.lib_scraping.workers.worker import around_fatal_steps


@dataclass(frozen=True, kw_only=True)
class ValidateSettings(Settings):
    passes: bool = False


def validate(settings: ValidateSettings, observer: Observer) -> Validation:
    """The findings for the chosen calls. Those stored for other calls are kept."""
    with Session("validate", settings, observer) as session:
        compilers = {}
        for name in session.frameworks if settings.passes else ():
            if compiler := BY_NAME[name].compiler:
                compilers[name] = record.Settings(compiler, compiler, session.folder / PASSES)
            else:
                observer.note(f"Warning: everycall records no compiler's passes for {name}.")
        runtime = session.start(compiler.adapter for compiler in compilers.values())
        work = functools.partial(observe, compilers=compilers)
        seen = session.run(session.jobs, work, Observation, [runtime], settings.passes)

        # What a module only imports, or takes from elsewhere, would widen the graph to the
        # package around both, and make the share of functions run that package's.
        own = [entry for entry in session.entries if not entry.incidental] or session.entries
        located = functools.partial(locate, [entry.name for entry in own])
        places = around_fatal_steps(runtime.probe, settings.try_limit, located)
        modules = {module for module, _ in places.values()}
        inside = {module for module in modules if is_within(module, session.catalog.library)}
        static = static_graph(inside or modules, runtime.python, settings.out, observer.note)
        found = Validation(
            **stored.header(runtime),
            reach=reach(seen, static, {path: name for path, (_, name) in places.items()}),
            replays=[compare(each, static) for each in seen],
        )
        stored.save(
            _joined(session, stored.earlier(Validation, session, runtime), found), session.folder
        )
        return found


def _joined(session: Session, earlier: Validation | None, found: Validation) -> Validation:
    """One replay for each of the catalog's calls. A part run leaves a wider run's `reach`."""
    earlier = earlier or found
    known = {(replay.name, replay.code): replay for replay in (*earlier.replays, *found.replays)}
    keys = (
        (entry.name, call.program) for entry in session.catalog.verified for call in entry.calls
    )
    replays = [known[key] for key in keys if key in known]
    is_widest = found.reach.calls >= min(earlier.reach.calls, len(replays))
    return replace(found, replays=replays, reach=found.reach if is_widest else earlier.reach)
