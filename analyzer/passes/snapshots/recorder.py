"""Collects the passes of one compilation, and stores them as dumps."""

import os
from pathlib import Path
from typing import Self

from everycall.analyzer.passes.dumps import write_model
from everycall.analyzer.passes.model import About, Change, Model, Snapshot
from everycall.analyzer.passes.snapshots.changes import diff, whole


class Recorder:
    """Records a pipeline, pass by pass, and writes it when the `with` block ends.

    The dumps replace any that were recorded for the same run and model. If the block raises,
    the passes up to that point are written, since they show the way to the failure.
    `note` is shown with the model: the compiler's version, say.
    """

    def __init__(
        self, dump_dir: str | os.PathLike[str], *, run: str, model: str, note: str = ""
    ) -> None:
        self._place = Path(dump_dir), run, model
        self._about = About(format=1, pipeline=[], note=note)
        self._first: Snapshot = {}
        self._last: Snapshot = {}
        self.changes: list[Change] = []

    def record(self, pass_name: str, before: Snapshot, after: Snapshot) -> bool:
        """Add one run of a pass, or one match of a pattern. Returns whether anything changed."""
        graphs = {} if before is after else diff(before, after)
        pipeline = self._about.pipeline
        if not pipeline:
            self._first = dict(before)
        self._last = dict(after)
        pipeline.append(pass_name)
        if graphs:
            self.changes.append(Change(pass_name, str(len(pipeline)), graphs))
        return bool(graphs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._about.pipeline:
            ends = {"input": whole(self._first), "output": whole(self._last)}
            write_model(
                *self._place, Model(self.changes, Change("Whole graph", "0", ends), self._about)
            )
