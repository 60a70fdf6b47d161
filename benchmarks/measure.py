"""Run a command, and print what it and all its descendants cost together.

python -m benchmarks.measure everycall scrape torch -n 2
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    output: str
    wall: float
    cpu: float
    mebibytes: int
    """The most that the processes held at one time, with shared pages counted once."""

    def __str__(self) -> str:
        return f"{self.wall:.1f} s, {self.cpu:.1f} CPU s, {self.mebibytes:,} MiB"


def measure(command: Sequence[object]) -> Cost:
    """Several threads may measure at once."""
    began, peak = time.monotonic(), 0
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen([str(part) for part in command], stdout=output)
        with ThreadPoolExecutor(1) as waiting:
            ended = waiting.submit(os.wait4, process.pid, 0)
            while not ended.done():
                peak = max(peak, sum(map(_kibibytes, family(process.pid))))
                wait([ended], 3)
        _, status, used = ended.result()
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 1, 3):  # 1 only tells of findings, and 3 of a time limit
            raise SystemExit(f"{command} exited with {process.returncode}")
        cpu = used.ru_utime + used.ru_stime
        output.seek(0)
        return Cost(output.read(), time.monotonic() - began, cpu, peak >> 10)


def family(root: int) -> Iterator[int]:
    children: dict[int, list[int]] = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            parent = int((process / "stat").read_text().rpartition(")")[2].split()[1])
            children.setdefault(parent, []).append(int(process.name))
    pending = [root]
    while pending:
        yield (pid := pending.pop())
        pending += children.get(pid, [])


def _kibibytes(pid: int) -> int:
    with contextlib.suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("\nPss:")[1].split()[0])
    return 0


if __name__ == "__main__":
    cost = measure(sys.argv[1:])
    print(f"{cost.output}{cost}")
