import itertools

import pytest

from everycall.analyzer.web.layout import lay_out, text_size


def overlap(a, b):
    return abs(a.x - b.x) * 2 < a.width + b.width and abs(a.y - b.y) * 2 < a.height + b.height


@pytest.mark.parametrize(("direction", "axis"), [("TB", "y"), ("LR", "x")])
@pytest.mark.parametrize("length", [4, 150], ids=["graphviz", "rows"])
def test_edges_run_one_way_between_boxes_that_do_not_overlap(direction, axis, length):
    names = [f"n{number}" for number in range(length)]
    edges = [*itertools.pairwise(names), *((names[0], name) for name in names[2:]), ("n0", "leaf")]
    layout = lay_out({name: text_size(name) for name in [*names, "leaf"]}, edges, direction)

    assert [(edge.source, edge.target) for edge in layout.edges] == edges
    for source, target in edges:
        assert getattr(layout.nodes[source], axis) < getattr(layout.nodes[target], axis)
    boxes = layout.nodes.values()
    assert not any(overlap(a, b) for a, b in itertools.combinations(boxes, 2))
    assert all(0 < box.x < layout.width and 0 < box.y < layout.height for box in boxes)


def test_any_name_cycle_or_repeated_edge_is_placed():
    a, b = '"]; } <b>\\', "\0\n"
    layout = lay_out({a: (40, 20), b: (40, 20)}, [(a, b), (a, b), (b, a), (a, a)])
    assert [(edge.source, edge.target) for edge in layout.edges] == [(a, b), (b, a), (a, a)]


def test_an_empty_graph_has_an_empty_layout():
    assert lay_out({}, []).nodes == {}
