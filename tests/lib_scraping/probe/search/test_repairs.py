"""Each rule, against an error that a real library gives."""

import random

import pytest

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.program import Program, Step, receiver_step
from everycall.lib_scraping.calls.signature import Parameter, Signature, Type
from everycall.lib_scraping.calls.values import Code, Tensor
from everycall.lib_scraping.probe.discover.index import Index
from everycall.lib_scraping.probe.run.runner import Outcome
from everycall.lib_scraping.probe.search.failed_try import FailedTry
from everycall.lib_scraping.probe.search.guess.objects import ObjectMaker
from everycall.lib_scraping.probe.search.guess.values import Guesser
from everycall.lib_scraping.probe.search.mutations import mutations
from everycall.lib_scraping.probe.search.repairs import (
    RULES,
    WAYS_AROUND,
    arguments,
    contents,
    files,
    kinds,
    lengths,
    sizes,
)

TORCH = frameworks.BY_NAME["torch"]
X, IMAGE = Tensor((2, 3)), Tensor((1, 3, 8, 8))
LEFT_OUT = object()


def clue_for(message, given, error=None, stage=0):
    parameters = (Parameter(name, required=v is not LEFT_OUT) for name, v in given.items())
    passed = {name: value for name, value in given.items() if value is not LEFT_OUT}
    call = Program((Step("f", Signature(tuple(parameters)), passed),))
    index = Index(["random.Random"], {}, {}, {"gauss": ["random.Random"]})
    guesser = Guesser(TORCH, ObjectMaker(index, lambda name: f"{name}()"), "f")
    outcome = Outcome(call, "", error or ValueError(), stage=stage)
    outcome.given = {(0, name): v for name, v in passed.items() if not isinstance(v, Code)}
    return FailedTry(outcome, message, guesser)


CASES = [
    (
        sizes.fit_grid,
        "ValueError: The input gives a 4x4 token grid, but the stages are built for the 28x28 grid",
        {"x": IMAGE},
        "f(torch.rand(1, 3, 56, 56))",
    ),
    (
        sizes.swap_shapes,
        "RuntimeError: Expected size for first two dimensions to be: [1, 3] but got: [3, 8].",
        {"theta": Tensor((3, 8, 8))},
        "f(torch.rand(1, 3, 3))",
    ),
    (
        sizes.make_settings_single,
        "RuntimeError: a Tensor with 6 elements cannot be converted to Scalar",
        {"x": X, "scale": X, "enabled": X},
        "f(torch.rand(2, 3), torch.rand(1), torch.rand(1))",
    ),
    (
        kinds.use_stated_value,
        "ValueError: steps must be [8,16,32]",
        {"steps": [2]},
        "f([8, 16, 32])",
    ),
    (
        lengths.use_stated_length,
        "InvalidArgumentError: Sliding window ksize field must specify 4 dimensions",
        {"input": IMAGE, "ksize": 2},
        "f(torch.rand(1, 3, 8, 8), (1, 2, 2, 1))",
    ),
    (
        sizes.use_stated_rank,
        "InvalidArgumentError: input 1 (0-based) must have shape [], not [2,3] [Op:RngSkip]",
        {"resource": X, "alg": X},
        "f(torch.rand(2, 3), torch.tensor(0.5))",
    ),
    (
        sizes.round_up,
        "ValueError: Input image shape must be divisible by 16 (got torch.Size([1, 3, 8, 8])).",
        {"x": IMAGE},
        "f(torch.rand(1, 3, 16, 16))",
    ),
    (
        lengths.use_stated_length,
        "IndexError: index 3 is out of bounds for axis 0 with size 2",
        {"lhs_shape": (8, 8), "rhs_shape": (8, 8), "strides": (1, 1)},
        "f((8, 8, 8, 8), (8, 8, 8, 8), (1, 1))",
    ),
    (
        contents.use_stated_dtype,
        "RuntimeError: expected scalar type Char but found Float",
        {"x": X},
        "f(torch.randint(0, 2, (2, 3), dtype=torch.int8))",
    ),
    (
        kinds.use_stated_type,
        "TypeError: 'int' object is not iterable",
        {"sizes": 2},
        "f((2, 2))",
    ),
    (
        kinds.fit_callback,
        "TypeError: solve returned a value of type <class 'function'>, which is not a valid type",
        {"solve": Code("lambda x, y: x")},
        "f(lambda x, y: y)",
    ),
    (
        kinds.add_key,
        "KeyError: 'd_model'",
        {"config": {"coarse": {}}},
        "f({'coarse': {'d_model': 3}})",
    ),
    (
        kinds.fit_callback,
        "ValueError: not enough values to unpack (expected 3, got 2)",
        {"run": Code("lambda x: (x, x)")},
        "f(lambda x: (x, x, x))",
    ),
    (
        kinds.use_listed_choice,
        "ValueError: Device cpu can address the following memory kinds: device, pinned_host. "
        "Got memory kind: example",
        {"kind": "example"},
        "f('device')",
    ),
    (
        sizes.swap_numbers,
        "RuntimeError: running_mean should contain 33 elements not 100",
        {"norm": Code("torch.nn.BatchNorm2d(100)")},
        "f(torch.nn.BatchNorm2d(33))",
    ),
    (
        files.use_stated_extension,
        "TypeError: Input filename must be a str or os.PathLike[str] with the .ply extension.",
        {"filename": "example.txt"},
        "f('example.ply')",
    ),
    (
        arguments.go_offline,
        "the sandbox refused urllib.Request",
        {"x": X, "weights": "DEFAULT"},
        "f(torch.rand(2, 3), None)",
    ),
    (
        arguments.add_missing,
        "TypeError: update_fn() missing 1 required keyword-only argument: 'value_fn'",
        {},
        "f(value_fn=lambda x: x.sum())",
    ),
    (
        arguments.drop_unexpected,
        "TypeError: f() got an unexpected keyword argument 'p'",
        {"x": 1, "p": 1.0},
        "f(1)",
    ),
    (
        arguments.give_named_option,
        "RuntimeError: torch.clamp: At least one of 'min' or 'max' must not be None",
        {"input": X, "min": LEFT_OUT},
        "f(torch.rand(2, 3), min=0)",
    ),
    (
        kinds.fit_callback,
        "TypeError: <lambda>() takes 1 positional argument but 2 were given",
        {"body": Code("lambda x: x")},
        "f(lambda x, y: x)",
    ),
    (kinds.add_key, "KeyError: 'image0'", {"data": {}}, "f({'image0': torch.rand(1, 3, 8, 8)})"),
    (
        kinds.use_listed_choice,
        "InvalidArgumentError: Value for attr 'padding' of \"x\" is not in the list of allowed "
        'values: "SAME", "VALID"',
        {"padding": "x"},
        "f('SAME')",
    ),
    (
        kinds.use_stated_type,
        "RuntimeError: set_num_interop_threads expects an int, but got Tensor",
        {"x": X},
        "f(2)",
    ),
    (
        kinds.supply_attribute,
        "AttributeError: 'Tensor' object has no attribute 'gauss'",
        {"x": X},
        "f(random.Random())",
    ),
    (
        sizes.use_stated_shape,
        "ValueError: Input size must have a shape of (*, 4, H, W). Got torch.Size([2, 3])",
        {"image": X},
        "f(torch.rand(1, 4, 8, 8))",
    ),
    (
        sizes.use_stated_shape,
        "ValueError: Input M must be a Bx2x3 tensor. Got torch.Size([2, 3])",
        {"M": X},
        "f(torch.rand(1, 2, 3))",
    ),
    (
        sizes.use_stated_rank,
        "ValueError: expected 5D input (got 2D input)",
        {"input": X},
        "f(torch.rand(1, 3, 8, 8, 8))",
    ),
    (
        sizes.use_stated_size,
        "RuntimeError: grid_sampler(): expected grid to have size 2 in last dimension, but got "
        "grid with sizes [1, 3, 8, 8]",
        {"grid": IMAGE},
        "f(torch.rand(1, 3, 8, 2))",
    ),
    (
        lengths.use_stated_length,
        "InvalidArgumentError: Length for attr 'strides' of 2 must be at least minimum 5",
        {"strides": (1, 1)},
        "f((1, 1, 1, 1, 1))",
    ),
    (
        sizes.enlarge,
        "RuntimeError: Calculated output size: (256x0x0). Output size is too small",
        {"x": IMAGE},
        "f(torch.rand(1, 3, 32, 32))",
    ),
    (
        sizes.swap_numbers,
        "RuntimeError: mat1 and mat2 shapes cannot be multiplied (2x3 and 64x10)",
        {"x": X},
        "f(torch.rand(2, 64))",
    ),
    (
        sizes.match_each_other,
        "ValueError: pred and target shapes must be the same",
        {"pred": X, "target": IMAGE},
        "f(torch.rand(2, 3), torch.rand(2, 3))",
    ),
    (
        contents.use_stated_dtype,
        "RuntimeError: expected scalar type Long but found Float",
        {"target": Tensor((2,))},
        "f(torch.tensor([0, 1]))",
    ),
    (
        contents.use_special_tensor,
        "RuntimeError: indices expected sparse coordinate tensor layout but got Strided",
        {"x": X},
        "f(torch.rand(2, 3).to_sparse())",
    ),
    (
        contents.refill,
        "_LinAlgError: The factorization could not be completed because the input is not "
        "positive-definite",
        {"A": X},
        "f(torch.eye(3))",
    ),
    (
        contents.move_into_range,
        "BaseError: Kernel size must be an odd integer bigger than 0. Gotcha 2",
        {"kernel_size": (2, 2)},
        "f((3, 3))",
    ),
]


@pytest.mark.parametrize(
    ("rule", "message", "given", "mended"), CASES, ids=[case[0].__name__ for case in CASES]
)
def test_a_rule_answers_its_error_within_a_few_tries(rule, message, given, mended):
    assert rule in (*RULES, *WAYS_AROUND)
    proposed = dict.fromkeys(call.code(TORCH) for call in rule(clue_for(message, given)))
    assert mended in list(proposed)[:4]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (sizes.use_stated_rank, "RuntimeError: expected scalar type Long but found Float"),
        (
            sizes.use_stated_shape,
            "RuntimeError: Given groups=1, weight of size [64, 1, 7, 7], expected input[2, 3, 8, 8]"
            " to have 1 channels, but got 3 channels instead",
        ),
    ],
)
def test_a_rule_spends_no_try_on_words_that_only_look_like_its_own(rule, message):
    assert not list(rule(clue_for(message, {"x": IMAGE})))


def test_a_receiver_that_has_no_other_guess_stays():
    receiver = receiver_step(Parameter("self", type=Type("choice", detail=())), Code("Mesh"))
    failed = clue_for("TypeError: size() missing 1 required positional argument: 'self'", {})
    failed.call = Program((receiver, Step(".size", Signature(()), {})))
    failed.parameters = failed.call.parameters()
    assert next(arguments.add_missing(failed)).code(TORCH) == "Mesh.size()"


def failing(function, *values):
    try:
        function(*values)
    except Exception as error:
        return error
    raise AssertionError("it was meant to fail")


def test_a_silent_check_is_read_from_the_source():
    def project(weights, points):
        if points.shape[-1] != 7:
            raise ValueError

    given = {"weights": Tensor((4,)), "points": X}
    failed = clue_for("ValueError: ", given, failing(project, *given.values()))
    assert next(sizes.meet_source_check(failed)).code(TORCH) == "f(torch.rand(4), torch.rand(2, 7))"


def test_choices_are_read_from_the_table_that_was_indexed():
    def kernel(kind):
        kernels = {"cartesian": 1, "polar": 2}
        return kernels[kind]

    failed = clue_for("KeyError: 'example'", {"kind": "example"}, failing(kernel, "example"))
    assert next(kinds.use_listed_choice(failed)).code(TORCH) == "f('cartesian')"


@pytest.mark.parametrize("seed", range(3))
def test_no_message_breaks_a_rule_or_a_mutation(seed):
    rng = random.Random(seed)
    words = " ".join(case[1] for case in CASES).split()
    values = [
        X,
        IMAGE,
        Tensor(()),
        [X, X],
        (),
        (1, 2),
        [[0]],
        {},
        {"a": X},
        0,
        0.5,
        "a",
        None,
        True,
    ]
    for _ in range(25):
        given = dict(zip(("x", "shape", "dim"), rng.sample(values, 3), strict=True))
        stage = rng.randrange(2)  # a lazy result fails after the last step
        failed = clue_for(" ".join(rng.choices(words, k=25)), given, stage=stage)
        calls = [call for rule in RULES for call in rule(failed)]
        for call in calls + [call for _, call in mutations(failed)][:60]:
            compile(call.code(TORCH), "", "eval")
