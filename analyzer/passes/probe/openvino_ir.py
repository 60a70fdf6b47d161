"""Reads OpenVINO's IR, an XML file with the weights beside it, into a snapshot."""

import io
import zlib
from collections import defaultdict
from xml.etree import ElementTree

from everycall.analyzer.passes.probe.timeline import Node


def model_name(xml: bytes) -> str:
    """The model's name, without reading the rest."""
    _, net = next(ElementTree.iterparse(io.BytesIO(xml), ["start"]))
    return str(net.get("name"))


def parse(xml: bytes, weights: bytes) -> list[Node]:
    """The top-level graph. Layer ids are dealt out anew in each file, so nodes go by name."""
    net = ElementTree.fromstring(xml)
    layers = net.findall("layers/layer")
    names: dict[str, str] = {}
    taken = set()
    for layer in layers:
        name = layer.attrib["name"]
        names[layer.attrib["id"]] = f"{name}#{layer.attrib['id']}" if name in taken else name
        taken.add(name)
    inputs = defaultdict(list)
    for edge in sorted(net.findall("edges/edge"), key=lambda edge: int(edge.attrib["to-port"])):
        inputs[edge.attrib["to-layer"]].append(names[edge.attrib["from-layer"]])
    return [
        Node(
            names[layer.attrib["id"]],
            layer.attrib["type"],
            tuple(inputs[layer.attrib["id"]]),
            _attributes(layer, memoryview(weights)),
            ", ".join(map(_shape, layer.findall("output/port"))) or None,
        )
        for layer in layers
    ]


def _attributes(layer: ElementTree.Element, weights: memoryview) -> tuple[tuple[str, str], ...]:
    attrs = {"version": layer.get("version", "")}
    for data in layer.findall("data"):
        attrs |= data.attrib
    if layer.get("type") == "Const":
        # Where a constant lies in the file changes whenever an earlier one does.
        start, size = int(attrs.pop("offset")), int(attrs.pop("size"))
        attrs["checksum"] = f"{zlib.crc32(weights[start : start + size]):08x}"
    if layer.get("type") in ("Const", "Parameter"):
        attrs.pop("shape", None)
    return tuple(attrs.items())


def _shape(port: ElementTree.Element) -> str:
    sizes = ("?" if dim.text == "-1" else str(dim.text) for dim in port.findall("dim"))
    return f"{port.get('precision', '').lower()}[{', '.join(sizes)}]"
