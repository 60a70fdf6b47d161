"""Repair rules. Each reads a failed try, and proposes calls if it recognises the complaint.

To add one, write it in the module for its subject and list it here.
"""

from collections.abc import Callable, Iterator

from lib_scraping.calls.model import Call
from lib_scraping.probe.search.failed_try import FailedTry
from lib_scraping.probe.search.repairs import (
    arguments,
    arithmetic,
    assertions,
    contents,
    dicts,
    kinds,
    objects,
    patterns,
    sizes,
    surroundings,
)

Rule = Callable[[FailedTry], Iterator[Call]]

RULES: tuple[Rule, ...] = (
    arguments.go_offline,
    arguments.stay_on_cpu,
    arguments.replace_broken,
    arguments.keep_setting,
    arguments.add_missing,
    arguments.add_keyword,
    arguments.drop_unexpected,
    arguments.pass_by_name,
    assertions.meet_assertion,
    surroundings.give_handle,
    objects.pack,
    surroundings.stay_in_folder,
    surroundings.make_file,
    surroundings.open_stream,
    patterns.size_axes,
    patterns.fit_pattern,
    objects.share_value,
    objects.use_checked_class,
    objects.set_attribute,
    objects.switch_to_evaluation,
    objects.name_a_member,
    kinds.return_a_module,
    kinds.pass_a_module,
    kinds.fit_callback,
    dicts.pass_a_dict,
    dicts.add_key,
    kinds.use_listed_choice,
    dicts.choose_in_dict,
    kinds.say_nothing,
    kinds.use_stated_value,
    kinds.use_stated_extension,
    sizes.meet_source_check,
    sizes.use_stated_shape,
    sizes.use_stated_rank,
    sizes.use_stated_size,
    arithmetic.fit_count,
    arithmetic.fit_product,
    arithmetic.fit_grid,
    arithmetic.round_up,
    arithmetic.close_gap,
    arithmetic.swap_shapes,
    contents.use_stated_dtype,
    contents.use_special_tensor,
    contents.refill,
    kinds.mend_field,
    kinds.use_stated_class,
    kinds.use_stated_type,
    objects.supply_attribute,
    sizes.use_stated_length,
    arguments.give_named_option,
    sizes.enlarge,
    objects.run_for_evaluation,
    sizes.drop_channels,
    sizes.make_settings_single,
    sizes.make_square,
    sizes.swap_numbers,
    contents.move_into_range,
    sizes.match_each_other,
)
