"""Shows a language model the lines that no sample reaches, and asks it for a call that does."""

from everycall.lib_scraping.calls.names import last_part
from everycall.lib_scraping.catalog.samples import Varied, reached
from everycall.lib_scraping.llm import answers, prompts
from everycall.lib_scraping.llm.client import Client, Message, UnansweredError
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.probe.messages import Snippet
from everycall.lib_scraping.probe.vary import files
from everycall.lib_scraping.vary.entry import Sampler, joined

_ROUNDS = 4


def reach_further(
    found: Varied, sampler: Sampler, client: Client, observer: Observer
) -> tuple[Varied, bool]:
    """With the model's calls that reach a new line, and whether it has had its whole turn."""
    name = sampler.entry.name
    for _ in range(_ROUNDS):
        if not (source := sampler.prover.call(files.marked_source, name, found.lines)):
            break
        question = prompts.unreached_lines(name, sampler.call.snippet, source)
        observer.query(name, question)
        messages = [
            Message(role="system", content=prompts.RULES),
            Message(role="user", content=question),
        ]
        try:
            answer = answers.without_reasoning(client.ask(messages))
        except UnansweredError:
            return found, False
        observer.answer(name, answer)
        before = found.lines
        for proposal in sampler.adopt(
            Snippet(answers.code_in(answer, last_part(name)), "llm", False)
        ):
            if reached([found.lines, proposal.lines]) != found.lines:
                found = joined([found, sampler.proved([proposal])])
        if found.lines == before:  # the same question would get the same answer
            break
    return found, True
