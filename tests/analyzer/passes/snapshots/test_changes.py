import random

import pytest

from everycall.lib_scraping.errors import InputError
from everycall.passes import Node, diff


def graph(text):
    """From "x=input y=neg(x)"."""
    nodes = {}
    for word in text.split():
        name, _, call = word.partition("=")
        op, _, inputs = call.rstrip(")").partition("(")
        nodes[name] = Node(op, inputs.split(",") if inputs else [])
    return nodes


def names(graphs, role):
    return sorted(node.name for node in graphs["combined"].nodes.values() if node.role == role)


def random_graph(generator, size):
    nodes = {}
    for number in range(size):
        inputs = generator.choices(list(nodes), k=generator.randint(0, 2)) if nodes else []
        nodes[f"n{number}"] = Node(generator.choice("ab"), inputs)
    return nodes


def renumbered(generator, nodes):
    names = dict(zip(nodes, generator.sample(list(nodes), len(nodes)), strict=True))
    return {names[n]: Node(node.type, [names[i] for i in node.inputs]) for n, node in nodes.items()}


def test_a_fusion_has_its_neighbours_as_context():
    graphs = diff(
        graph("far=input x=neg(far) w=const m=mul(x,w) a=add(m,w) out=output(a)"),
        graph("far=input x=neg(far) w=const f=fma(x,w) out=output(f)"),
    )
    assert names(graphs, "eliminated") == ["a", "m"]
    assert names(graphs, "created") == ["f"]
    assert names(graphs, "context") == ["out", "w", "x"]
    created = graphs["created"]
    edges = {
        (created.nodes[source].name, created.nodes[target].name)
        for source, targets in created.edges.items()
        for target in targets
    }
    assert edges == {("x", "f"), ("w", "f"), ("f", "out")}


def test_a_removal_has_no_created_graph():
    graphs = diff(graph("x=input i=id(x) o=out(i)"), graph("x=input o=out(x)"))
    assert list(graphs) == ["combined", "eliminated"]


def test_renumbering_is_no_change():
    generator = random.Random(7)
    for _ in range(400):
        before = random_graph(generator, generator.randint(1, 25))
        assert diff(before, renumbered(generator, before)) == {}


def test_one_new_operator_is_found_among_renumbered_nodes():
    generator = random.Random(8)
    for _ in range(200):
        before = random_graph(generator, generator.randint(2, 25))
        victim = generator.choice(list(before))
        after = before | {victim: Node("new", before[victim].inputs)}
        created = diff(before, renumbered(generator, after))["created"].nodes.values()
        assert [node.type for node in created if node.role == "created"] == ["new"]


def test_names_that_shift_after_a_removal_do_not_mislead():
    graphs = diff(
        graph("x=input a=ca b=cb c=cc mul=mul(x,a) mul1=mul(mul,b) mul2=mul(mul1,c) o=out(mul2)"),
        graph("x=input b=cb c=cc mul=mul(x,b) mul1=mul(mul,c) o=out(mul1)"),
    )
    assert names(graphs, "eliminated") == ["a", "mul"]
    assert names(graphs, "created") == []


def test_swapped_operands_are_a_change():
    graphs = diff(graph("x=a y=b s=sub(x,y) o=out(s)"), graph("x=a y=b s=sub(y,x) o=out(s)"))
    assert names(graphs, "created") == names(graphs, "eliminated") == ["s"]


def test_a_moved_node_does_not_drag_its_users_along():
    graphs = diff(
        graph("x=input w=const k=scale c=conv(x,w) m=mul(c,k) o=out(m)"),
        graph("x=input w=const k=scale m=mul(w,k) c=conv(x,m) o=out(c)"),
    )
    assert names(graphs, "created") == names(graphs, "eliminated") == ["m"]


def test_an_attribute_is_a_change_and_a_refined_shape_is_not():
    before = {"x": Node("pool", attrs={"stride": 1}, shape="?")}
    assert diff(before, {"x": Node("pool", attrs={"stride": 1}, shape="[2]")}) == {}
    assert names(diff(before, {"x": Node("pool", attrs={"stride": 2})}), "created") == ["x"]


def test_a_loop_is_compared_like_any_graph():
    before = graph("x=input m=merge(x,n) a=add(m) n=next(a)")
    assert diff(before, graph("p=input q=merge(p,s) r=add(q) s=next(r)")) == {}
    assert names(diff(before, before | graph("a=mul(m)")), "eliminated") == ["a"]


def test_an_unknown_input_is_named():
    with pytest.raises(InputError, match="'y' takes 'x'"):
        diff({}, graph("y=neg(x)"))
