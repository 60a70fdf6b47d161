"""Fuzz one of our parsers with atheris, under caps on time and memory.

    python -m tests.fuzz READER [libFuzzer's flags, such as -max_total_time=60]

The input of a finding is written to the current folder. Add it to `test_readers.py`.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["everycall"]):
    from tests.fuzz.readers import READERS

CAPS = ["-timeout=5", "-rss_limit_mb=1024", "-max_len=4096", "-max_total_time=60"]
# Patterns are matched in C, where the fuzzer cannot see which characters matter.
WORDS = [*"\n\r\t\0\"'\\()[]{}#~*:,.", "\ufeff", "\\ud800", "1e999", "null", "9" * 30, "²", "..."]

if len(sys.argv) < 2 or sys.argv[1] not in READERS:
    sys.exit(f"{__doc__}\nThe readers are: {', '.join(READERS)}")
function, seeds = READERS[sys.argv[1]]
warnings.simplefilter("ignore")
corpus = Path(tempfile.mkdtemp(prefix="everycall-corpus-"))
for number, seed in enumerate(seeds):
    (corpus / f"seed{number}").write_bytes(seed)
escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in WORDS)
(corpus / "words").write_text("".join(f'"{word}"\n' for word in escaped))
atheris.Setup([sys.argv[0], *CAPS, f"-dict={corpus}/words", *sys.argv[2:], str(corpus)], function)
atheris.Fuzz()
