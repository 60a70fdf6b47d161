import random

import pytest

from everycall.analyzer.passes.compare.nodes import Difference, differences
from everycall.analyzer.passes.compare.runs import compare
from everycall.analyzer.passes.dumps import Dumps
from everycall.analyzer.passes.model import Change, Graph, Model, Node, Vertex


def change(types, edges, attrs=(), context=()):
    """Created nodes from {key: type}. They have no names, so only their places can pair them."""
    nodes = {}
    for key, kind in types.items():
        role = "context" if key in context else "created"
        nodes[key] = Vertex.of("", Node(kind, attrs=dict(attrs).get(key, {})), role)
    users = {key: [user for source, user in edges if source == key] for key in types}
    return Change("Fold", "1", {"created": Graph(nodes, users)})


def between(ref, target):
    return differences(ref, target)["created"]


def test_an_inserted_node_is_the_only_difference():
    types = {"a": "Add", "b": "Add", "c": "Add"}
    longer = change(types | {"x": "Neg"}, ["ax", "xb", "bc"])
    assert between(change(types, ["ab", "bc"]), longer) == [Difference(None, "x")]


def test_a_node_with_another_input_names_both_inputs():
    types = {"a": "Add", "b": "Mul", "c": "Neg"}
    assert between(change(types, ["ab", "ac"]), change(types, ["ab", "bc"])) == [
        Difference("c", "c", inputs=(["a"], ["b"]))
    ]


def test_among_look_alikes_the_one_with_other_attributes_is_found():
    types = dict.fromkeys("abc", "Sum")
    ref = change(types, [], {"a": {"axis": 0}, "b": {"axis": 1}, "c": {"axis": 2}})
    target = change(types, [], {"a": {"axis": 2}, "b": {"axis": 0}, "c": {"keep": True}})
    assert between(ref, target) == [
        Difference("b", "c", {"axis": ("1", None), "keep": (None, "True")})
    ]


def test_context_does_not_count():
    ref, target = (change({"a": kind, "b": "Add"}, ["ab"], context="a") for kind in ("Neg", "Exp"))
    assert between(ref, target) == []


@pytest.mark.parametrize("seed", range(5))
def test_sub_graphs_that_do_not_match_always_have_a_node_to_show(seed):
    chance = random.Random(seed)

    def any_graph():
        keys = "".join(chance.sample("abcd", 4))
        edges = {"".join(chance.sample(keys, 2)) for _ in range(3)}
        return change({key: chance.choice(["Add"] * 5 + ["Mul"]) for key in keys}, sorted(edges))

    for _ in range(100):
        ref, target = any_graph(), any_graph()
        dumps = Dumps({"a": {"net": Model([ref])}, "b": {"net": Model([target])}}, [])
        assert between(ref, target) or not compare(dumps, "a", "b").differs
        assert not between(ref, ref)
