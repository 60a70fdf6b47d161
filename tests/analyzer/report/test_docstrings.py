import pytest

from everycall.analyzer.report.docstrings import readable


@pytest.mark.parametrize(
    ("docstring", "shown"),
    [
        ("Compute the loss :cite:`lin2018focal`.", "Compute the loss."),
        ("As in :cite:p:`a,b`, or [1]_.", "As in, or."),
        ("See :py:class:`~torch.nn.Conv2d`\n  and :func:`a.b`.", "See <Conv2d> and <a.b>."),
        ("Read :ref:`the notes <notes-label>`.", "Read the notes."),
        ("If :math:`0 <x> y` and ``a`b``, or `c`.", "If <0 <x> y> and <a`b>, or <c>."),
        ("`Adam <https://a.example>`_, [Lion](https://b.example), **fast**", "Adam, Lion, fast"),
        ("f(*args, **kwargs) -> x**2 + y**2, a[i]_j", "f(*args, **kwargs) -> x**2 + y**2, a[i]_j"),
        ("Blur it.\n.. image:: _static/blur.png\n   :width: 9", "Blur it."),
        ("Cut short in :attr:`inp", "Cut short in <inp>"),
    ],
)
def test_markup_becomes_text_and_code(docstring, shown):
    pieces = (f"<{text}>" if is_code else text for text, is_code in readable(docstring))
    assert "".join(pieces) == shown
