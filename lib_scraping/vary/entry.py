"""Gets one entry's samples from a worker, and has each of them proved in another."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import msgspec

from everycall.lib_scraping.catalog.model import Entry, Sample, VerifiedCall, stored_form
from everycall.lib_scraping.catalog.samples import Varied, reached
from everycall.lib_scraping.probe.messages import LLM, Candidate, Proof, PublicCallable, Snippet
from everycall.lib_scraping.probe.vary import files, tasks
from everycall.lib_scraping.probe.vary.tasks import Proposal, Start
from everycall.lib_scraping.workers import CallError, DiedError, Probe, Worker
from everycall.lib_scraping.workers.worker import around_fatal_steps


@dataclass(frozen=True)
class Sampler:
    """For one call of an entry."""

    entry: Entry
    call: VerifiedCall
    framework: str | None
    probe: Probe
    prover: Worker
    try_limit: float

    @property
    def start(self) -> Start:
        target = PublicCallable(self.entry.name, self.entry.kind, self.entry.aliases)
        _, _, code, preamble = self.call.for_probe(self.entry.name, self.entry.kind)
        return Start(target, self.framework, "\n".join([*preamble, code]))

    def vary(self, given: Sequence[Snippet], keeps_all: bool) -> Varied:
        """In a fresh worker, where no cache that another entry has filled can hide a branch."""
        if self.call.inside:
            return Varied(problem=f"its call works only inside {self.call.inside}")
        try:
            found = around_fatal_steps(
                self.probe, self.try_limit, partial(tasks.vary, self.start, given, keeps_all)
            )
        except (CallError, DiedError) as error:
            return Varied(problem=f"it could not be varied: {error}")
        own = Varied(lines=found.lines, problem=found.problem, sources=found.sources)
        return joined([own, self.proved(found.proposals)])

    def still_stand(self, earlier: Varied) -> bool:
        """Whether this call's samples are proved just as they were, and their files unchanged."""
        samples = [each for each in earlier.samples if each.framework == self.call.framework]
        try:
            sources = self.prover.call(files.digests, [*earlier.sources])
        except (CallError, DiedError):
            return False
        proposals = list(map(_proposed_again, samples))
        return sources == earlier.sources and self.proved(proposals).samples == samples

    def adopt(self, answer: Snippet) -> list[Proposal]:
        try:
            return around_fatal_steps(
                self.probe, self.try_limit, partial(tasks.adopt, self.start, answer)
            )
        except (CallError, DiedError):
            return []

    def proved(self, proposals: Sequence[Proposal]) -> Varied:
        samples, crashes, lines = [], [], []
        new: dict[str, Proposal] = {}
        for proposal in (each for each in proposals if each.call.code != self.call.program):
            new.setdefault(proposal.call.code, proposal)  # a hint comes first, and keeps its source
        together = self._proofs([p for p in new.values() if _may_share_a_call(p)])
        for code, proposal in new.items():
            try:
                facts = together.get(code) or self._proof(proposal)
                if facts and not proposal.has_crashed:
                    samples.append(self._sample(proposal, facts))
                    lines.append(proposal.lines)
            except DiedError as death:
                crashes += [self._sample(proposal, proposal.facts)] * (death.reason == "crashed")
            except CallError:
                continue
        return Varied(samples=samples, crashes=crashes, lines=reached(lines))

    def _proofs(self, proposals: Sequence[Proposal]) -> dict[str, Proof | None]:
        """In one call, which is cheaper. Whatever it does not prove gets a call of its own."""
        try:
            proofs = self.prover.call_once(tasks.prove, self.start.target, proposals)
        except (CallError, DiedError):
            return {}
        self.prover.calls += len(proposals)  # each leaves its compiled code in memory
        return {each.call.code: proof for each, proof in zip(proposals, proofs, strict=True)}

    def _proof(self, proposal: Proposal) -> Proof | None:
        """A model's call gets a process of its own, so that no other answer can help it."""
        with Worker(self.probe, self.try_limit) as alone:
            prover = alone if proposal.call.source == LLM else self.prover
            prove = partial(prover.call_once, tasks.prove, self.start.target, [proposal])
            return prover.confirmed(prove, lambda proofs: not proofs[0])[0]

    def _sample(self, proposal: Proposal, facts: Proof) -> Sample:
        about: dict[str, object] = {"name": self.entry.name, "framework": self.call.framework}
        about |= {"varies": proposal.varies, "raises": proposal.raises}
        fields = {**msgspec.to_builtins(facts), **stored_form(proposal.call), **about}
        return msgspec.convert(fields, Sample)


def _proposed_again(sample: Sample) -> Proposal:
    call = Candidate(sample.program, sample.preamble, sample.imports, sample.source, sample.rules)
    facts = msgspec.convert(msgspec.to_builtins(sample), Proof)
    return Proposal(call, list(sample.varies), sample.raises, facts, {}, has_crashed=False)


def _may_share_a_call(proposal: Proposal) -> bool:
    return proposal.call.source != LLM and not proposal.has_crashed


def joined(parts: Sequence[Varied]) -> Varied:
    return Varied(
        samples=list({s.id: s for part in parts for s in part.samples}.values()),
        crashes=[crash for part in parts for crash in part.crashes],
        lines=reached(part.lines for part in parts),
        sources={file: own for part in parts for file, own in part.sources.items()},
        problem=next((part.problem for part in parts if part.problem), ""),
    )
