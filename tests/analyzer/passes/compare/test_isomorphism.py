import itertools
import random

import networkx as nx
import pytest

from everycall.analyzer.passes.compare.isomorphism import Classifier


def shuffled(generator, labels, edges):
    places = generator.sample(range(len(labels)), len(labels))
    moved = [label for _, label in sorted(zip(places, labels, strict=True))]
    return moved, [(places[source], places[target]) for source, target in edges]


def sparse(generator):
    size = generator.randint(1, 5)
    pairs = itertools.product(range(size), repeat=2)
    return generator.choices("aab", k=size), [pair for pair in pairs if generator.random() < 0.25]


def regular(generator):
    """Every node looks like every other, so refinement alone tells none of these apart."""
    size = generator.randint(6, 8)
    targets = [*generator.sample(range(size), size), *generator.sample(range(size), size)]
    return "a" * size, list(zip([*range(size)] * 2, targets, strict=True))


def as_networkx(labels, edges):
    graph = nx.DiGraph(edges)
    graph.add_nodes_from((node, {"label": label}) for node, label in enumerate(labels))
    return graph


def rings(*lengths):
    """Acyclic graphs whose sources and sinks alternate around rings, all under one hub."""
    labels, edges = ["hub"], []
    for length in lengths:
        start = len(labels)
        labels += ["source"] * length + ["sink"] * length
        for at in range(length):
            sinks = (start + length + at, start + length + (at + 1) % length)
            edges += [(0, start + at), *((start + at, sink) for sink in sinks)]
    return labels, edges


@pytest.mark.parametrize("make", [sparse, regular])
def test_classes_agree_with_networkx(make):
    generator = random.Random(1)
    graphs = [make(generator) for _ in range(60)]
    graphs += [shuffled(generator, *graph) for graph in graphs]
    classifier = Classifier()
    classified = [(classifier.classify(*graph), as_networkx(*graph)) for graph in graphs]
    for (a, left), (b, right) in itertools.combinations(classified, 2):
        assert (a == b) == nx.is_isomorphic(left, right, node_match=dict.__eq__)


def test_graphs_that_refinement_cannot_tell_apart_are_not_called_equal():
    generator, classifier = random.Random(2), Classifier()
    sixes = classifier.classify(*rings(*[6] * 20))
    assert classifier.classify(*shuffled(generator, *rings(*[6] * 20))) == sixes
    assert classifier.classify(*shuffled(generator, *rings(*[6] * 19, 3, 3))) != sixes


def test_one_changed_operator_among_many_disconnected_pairs_is_found():
    labels, edges = ["Const", "Add"] * 250, [(at, at + 1) for at in range(0, 500, 2)]
    classifier = Classifier()
    original = classifier.classify(labels, edges)
    assert classifier.classify(*shuffled(random.Random(3), labels, edges)) == original
    assert classifier.classify([*labels[:-1], "Mul"], edges) != original


def test_a_chain_longer_than_the_recursion_limit_is_classified():
    chain = "a" * 5000, list(itertools.pairwise(range(5000)))
    classifier = Classifier()
    assert classifier.classify(*chain) == classifier.classify(*shuffled(random.Random(4), *chain))
