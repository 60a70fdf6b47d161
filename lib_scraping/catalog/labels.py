"""Chooses samples by what they try, for those who do not support all of it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from everycall.lib_scraping.catalog.model import Sample
from everycall.lib_scraping.errors import InputError


@dataclass(frozen=True)
class Labels:
    """Each item may list several, with commas: labels, patterns, or words such as `complex`."""

    keep: Sequence[str] = ()
    leave_out: Sequence[str] = ()

    def __bool__(self) -> bool:
        return bool(self.keep or self.leave_out)

    def takes(self, sample: Sample) -> bool:
        is_kept = not self.keep or any(_has(sample, label) for label in _split(self.keep))
        return is_kept and not any(_has(sample, label) for label in _split(self.leave_out))

    def among(self, labels: Sequence[str]) -> list[str]:
        """Those that a new call may get, of some that exclude each other, as dtypes do."""
        kept = [each for each in labels if any(_is(each, word) for word in _split(self.keep))]
        unwanted = _split(self.leave_out)
        return [each for each in kept or labels if not any(_is(each, word) for word in unwanted)]

    def announce(self, samples: Sequence[Sample], say: Callable[[str], None]) -> None:
        """Say how many are left out. A mistyped label must not leave out all of them."""
        for label in _split([*self.keep, *self.leave_out]):
            if not any(_has(each, label) for each in samples):
                say(f"Warning: no sample has the label {label}.")
        taken = sum(map(self.takes, samples))
        if samples and not taken:
            raise InputError("--keep and --leave-out leave no sample. `everycall show` has labels.")
        if self:
            say(f"Their labels leave out {len(samples) - taken:,} of {len(samples):,} samples")


EVERY = Labels()


def _split(items: Iterable[str]) -> list[str]:
    return [label.strip().lower() for item in items for label in item.split(",") if label.strip()]


def _has(sample: Sample, wanted: str) -> bool:
    """A sample has the dtypes of all its tensors, though it is labelled only with what is new."""
    dtypes = (f"dtype:{tensor.dtype}" for tensor in (*sample.inputs, *sample.outputs))
    labels = (*sample.varies, *dtypes, *["refusal"] * bool(sample.raises))
    return any(_is(label, wanted) for label in labels)


def _is(label: str, wanted: str) -> bool:
    subject, _, value = label.lower().partition(":")
    words = (value, value.rstrip("0123456789"), value.partition("-")[0])
    return any(
        fnmatchcase(x, wanted) for word in words for x in (subject, word, f"{subject}:{word}")
    )
