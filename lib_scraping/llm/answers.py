"""Finds the code in what a model writes."""

import ast
import json
import re
import textwrap

from everycall.lib_scraping.calls import syntax

MAX_ANSWER_LENGTH = 20_000

_THOUGHTS = "think|thinking|thought|reasoning"
_FENCE = re.compile(r"(?:```+|~~~+)(.*?)(?:```+|~~~+|\Z)", re.DOTALL)
_LABEL = re.compile(r"\A[ \t]*([\w+-]*)[ \t]*\n|\A[ \t]*(?:python3?|py)[ \t]+", re.IGNORECASE)
_MAIN = "main$|test|example|demo|run$"
_NOT_CODE = ("bash", "sh", "shell", "console", "output")


def without_reasoning(answer: str) -> str:
    """Some servers leave out the opening tag, and an answer that was cut lacks the closing one."""
    after = re.split(rf"</(?:{_THOUGHTS})>", answer, flags=re.IGNORECASE)[-1]
    before = re.split(rf"<(?:{_THOUGHTS})>", after, flags=re.IGNORECASE)[0]
    return before.replace("\r\n", "\n").strip("\n")[:MAX_ANSWER_LENGTH].rstrip()


def code_in(answer: str, word: str) -> str:
    """The Python in an answer that should call `word`, or an empty string."""
    text = _out_of_json(without_reasoning(answer))
    blocks = [_unlabelled(block) for block in _FENCE.findall(text)]
    code = "\n".join(_plain(_out_of_json(block)) for block in blocks if block.strip())
    if not _parses(code := code or _plain(text)):
        return code if blocks else _among_prose(code, word)
    return _out_of_main(code)


def gist(code: str) -> str:
    """What two answers share if they differ only in layout and comments."""
    return ast.dump(syntax.module(code)) if _parses(code) else "".join(code.split())


def _unlabelled(block: str) -> str:
    label = _LABEL.match(block)
    if label and (label[1] or "").lower() in _NOT_CODE:
        return ""
    return block[label.end() :] if label else block


def _out_of_json(text: str) -> str:
    try:
        match json.loads(text):
            case {"code": str(code)} | {"call": str(code)} | {"answer": str(code)}:
                return code
    except (ValueError, RecursionError):
        pass
    return text


def _plain(code: str) -> str:
    """Without the prompts and output of a session, and the typography of a chat."""
    code = textwrap.dedent(code.replace("\xa0", " ")).strip("\n")
    if re.search(r"^>>> ", code, re.MULTILINE):
        code = "\n".join(re.findall(r"^(?:>>>|\.\.\.) (.*)", code, re.MULTILINE))
    straight = code.translate(str.maketrans("\u201c\u201d\u2018\u2019\u2212", "\"\"''-"))
    return code.rstrip() if _parses(code) else straight.rstrip()


def _out_of_main(code: str) -> str:
    """A careful model puts its example in a function, and calls that."""
    statements = syntax.module(code).body
    flat: list[ast.stmt] = []
    mains: dict[str, list[ast.stmt]] = {}
    for statement in statements:
        match statement:
            case ast.If(test, body) if ast.unparse(test) == "__name__ == '__main__'":
                flat += body
            case ast.FunctionDef(name, ast.arguments(args=[]), body) if re.match(_MAIN, name):
                mains[f"{name}()"] = [
                    ast.Expr(each.value) if isinstance(each, ast.Return) and each.value else each
                    for each in body
                ]
            case _:
                flat.append(statement)
    flat = [each for statement in flat for each in _called_by(statement, mains) or [statement]]
    flat += [each for body in mains.values() if body[0] not in flat for each in body]
    return code if flat == statements else "\n".join(map(ast.unparse, flat))


def _called_by(statement: ast.stmt, bodies: dict[str, list[ast.stmt]]) -> list[ast.stmt]:
    calls = (ast.unparse(node) for node in ast.walk(statement) if isinstance(node, ast.Call))
    return next((bodies[call] for call in calls if call in bodies), [])


def _among_prose(text: str, word: str) -> str:
    """The lines as they are, of which the probe skips the prose, then the calls in sentences."""
    found = [span for span in re.findall(r"`([^`\n]+)`", text) if _is_statement(span)]
    for line in text.splitlines():
        start = re.search(rf"(?<![\w.])(\w+\.)*{re.escape(word)}\(", line[:2000])
        if start and not _parses(line.strip()) and not any(word in span for span in found):
            rest = text[text.index(line) + start.start() :][:2000]
            calls = (rest[: close.end()] for close in re.finditer(r"\)(?![(.]\w|\()", rest))
            call = next(filter(_parses, calls), "")
            found += [call] * (bool(call) and f"\n{call}\n" not in f"\n{text}\n")
    has_code = any(_is_statement(line.strip()) for line in text.splitlines())
    return "\n".join([text] * has_code + found)


def _is_statement(code: str) -> bool:
    return bool(re.search(r"[(=]|^(import|from) ", code)) and _parses(code)


def _parses(code: str) -> bool:
    try:
        ast.dump(syntax.module(code))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True
