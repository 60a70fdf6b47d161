"""The process that `loading.read_apart` starts: a path in, its outcome out as MessagePack."""

import signal
import sys
from pathlib import Path

import msgspec

from everycall.analyzer.traces import loading

# Ctrl-C and a parent that is gone both end it without a word.
for signal_number in (signal.SIGINT, signal.SIGPIPE):
    signal.signal(signal_number, signal.SIG_DFL)
loading.configure_logging()
sys.stdout.buffer.write(msgspec.msgpack.encode(loading.read(Path(sys.argv[1]))))
