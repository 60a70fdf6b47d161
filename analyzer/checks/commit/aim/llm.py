"""Shows a language model an edit, and asks it for a call that tells the two versions apart."""

import ast
import difflib
import textwrap
from collections.abc import Sequence

from everycall.analyzer.checks.commit.aim.targets import running
from everycall.analyzer.checks.commit.causes import Replayed, is_shown
from everycall.analyzer.checks.commit.edits import Edit
from everycall.analyzer.checks.commit.scope import Scope
from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.names import last_part
from everycall.lib_scraping.catalog.jobs import Job
from everycall.lib_scraping.llm import answers, prompts
from everycall.lib_scraping.llm.client import Client, Message, UnansweredError
from everycall.lib_scraping.observer import Observer

_MOST_QUESTIONS, _LINES_AROUND = 20, 25


def questions(edits: Sequence[Edit], scope: Scope, done: Replayed) -> list[tuple[Edit, Job]]:
    """The edits for which no call has shown a change, each with a call of its nearest API."""
    plain, found = {job.name: job for job, _ in done if not job.is_sample}, []
    for edit, ran, reaching in zip(edits, running(edits, scope, done), scope.reaching, strict=True):
        jobs = [plain[name] for name in (*ran, *reaching) if name in plain]
        if edit.is_direct and edit.new and jobs and not is_shown(edit, done):
            found.append((edit, jobs[0]))
    return found[:_MOST_QUESTIONS]


def hint_for(edit: Edit, job: Job, client: Client, observer: Observer) -> str:
    """The answer as the text of a hint, and so to be proved as one. Empty if it holds no call."""
    before, after = (side.code.splitlines() if side else [] for side in edit.sides)
    patch = "\n".join([*difflib.unified_diff(before, after, n=_LINES_AROUND, lineterm="")][2:])
    question = prompts.telling_apart(job.name, job.call.snippet, edit.name, patch)
    observer.query(job.name, question)
    messages = [
        Message(role="system", content=prompts.RULES),
        Message(role="user", content=question),
    ]
    try:
        answer = answers.without_reasoning(client.ask(messages))
        observer.answer(job.name, answer)
        statements = syntax.module(answers.code_in(answer, last_part(job.name))).body
    except (UnansweredError, SyntaxError):
        return ""
    while statements and not any(isinstance(node, ast.Call) for node in ast.walk(statements[-1])):
        statements.pop()
    code = "\n".join(map(ast.unparse, statements))
    return code and f"{job.name}:\n{textwrap.indent(code, '    ')}\n"
