import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from everycall.lib_scraping.llm.answers import code_in, gist
from everycall.lib_scraping.probe.examples.reduce import statements_of
from everycall.lib_scraping.probe.examples.written import Script

CALL = "textwrap.fill('a b', width=3)"


def calls_in(answer):
    look_up = {"fill": "textwrap.fill", "textwrap": "textwrap"}.get
    statements = statements_of(code_in(answer, "fill"))
    return Script(statements, "textwrap.fill", "function", look_up).whole()[:1]


@pytest.mark.parametrize(
    "answer",
    [
        CALL,
        "fill('a b', width=3)",
        f"  {CALL}\r\n",
        f"```python\n{CALL}\n```",
        f"```Python\r\n{CALL}\r\n```",
        f"```\n{CALL}\n```",
        f"~~~py\n{CALL}\n~~~",
        f"```python {CALL}```",
        f"```{CALL}```",
        f"Sure!\n\n```python\n{CALL}\n",
        f"1. Call it:\n   ```python\n   {CALL}\n   ```\nThat's all (really).",
        f"```bash\npip install x\n```\nThen:\n```python\n{CALL}\n```\n```output\nfill(1)\n```",
        "```python\nwidth = 3\n```\nand then\n```python\nfill('a b', width=width)\n```",
        f"<think>Maybe ```fill(1)``` or fill(2)?</think>\n{CALL}",
        f"fill(1) is wrong.\n</think>\n\n```python\n{CALL}\n```",
        f"You can use `{CALL}` for that.",
        f"Try {CALL}. It wraps (most) text.",
        f"**Answer:** {CALL}",
        "Here it is:\nimport textwrap as t\nn = 3\nt.fill('a b',\n    width=n)\nHope it helps!",
        "from textwrap import fill as f\ntext = 'a b'\nout = f(text, width=3)\nprint(out)",
        f"```pycon\n>>> {CALL}\n'a b'\n```",
        f"if __name__ == '__main__':\n    print({CALL})",
        f"def main():\n    {CALL}\n\nif __name__ == '__main__':\n    main()",
        "textwrap.fill(\u2018a b\u2019,\xa0width=3)",
        f'```json\n{{"code": "{CALL}"}}\n```',
        f'{{"call": "{CALL}"}}',
    ],
)
def test_the_call_is_found_however_it_is_dressed(answer):
    assert calls_in(answer) == [CALL]


@pytest.mark.parametrize("answer", ["", "I cannot help with that.", f"<think>Perhaps {CALL}"])
def test_an_answer_without_code_gives_none(answer):
    assert code_in(answer, "fill") == ""


def test_layout_and_comments_do_not_make_an_answer_new():
    assert gist("f( 1 )  # one") == gist("f(1)") != gist("f(2)")


PIECES = ["```", "python", "\n", "<think>", "</think>", "fill(", ")", "`", "'", ">>> ", "\0", "{"]


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=20).map("".join))
def test_any_text_is_read_and_no_reasoning_hides_the_answer(noise):
    gist(code_in(noise, "fill"))
    assert code_in(f"<think>{noise}</think>```python\n{CALL}\n```", "fill") == CALL
