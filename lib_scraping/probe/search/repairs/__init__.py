"""Repair rules. Each reads a failed try, and proposes calls if it recognises the complaint.

To add one, write it in the module for its subject, list it here, and see what
`benchmarks/rules.py` says that it gains in libraries other than the one that you wrote it for.
"""

from collections.abc import Callable, Iterator

from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.probe.search.failed_try import FailedTry
from everycall.lib_scraping.probe.search.repairs import (
    arguments,
    contents,
    files,
    kinds,
    lengths,
    sizes,
)

Rule = Callable[[FailedTry], Iterator[Program]]

RULES: tuple[Rule, ...] = (
    arguments.replace_broken,
    arguments.add_missing,
    arguments.drop_unexpected,
    contents.pack,
    files.make_file,
    kinds.fit_callback,
    kinds.add_key,
    kinds.use_listed_choice,
    kinds.choose_in_dict,
    kinds.use_stated_value,
    files.use_stated_extension,
    sizes.meet_source_check,
    sizes.use_stated_shape,
    sizes.use_stated_rank,
    sizes.use_stated_size,
    sizes.fit_grid,
    sizes.round_up,
    sizes.swap_shapes,
    contents.use_stated_dtype,
    contents.use_special_tensor,
    contents.refill,
    kinds.use_stated_type,
    kinds.supply_attribute,
    lengths.use_stated_length,
    arguments.give_named_option,
    sizes.enlarge,
    arguments.run_for_evaluation,
    sizes.make_settings_single,
    sizes.swap_numbers,
    contents.move_into_range,
    sizes.match_each_other,
)

WAYS_AROUND: tuple[Rule, ...] = (arguments.go_offline, arguments.try_other_options)
"""For an error about the machine, such as a missing GPU or network."""
