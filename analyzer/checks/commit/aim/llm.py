"""Shows a language model an edit, and asks it for a call that tells the two versions apart."""

import ast
import difflib
import textwrap

from everycall.analyzer.checks.commit.edits import Edit
from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.names import last_part
from everycall.lib_scraping.catalog.jobs import Job
from everycall.lib_scraping.llm import answers, prompts
from everycall.lib_scraping.llm.client import Client, Message, UnansweredError
from everycall.lib_scraping.observer import Observer

_LINES_AROUND = 25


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
