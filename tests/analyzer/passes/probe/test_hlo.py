from everycall.analyzer.passes.probe.hlo import parse

MODULE = """HloModule jit_f, entry_computation_layout={(f32[2]{0})->f32[]}

FileNames
1 "model.py"

%NAME (a: f32[], b: f32[]) -> f32[] {
  FIRST
  SECOND
  ROOT %sum = f32[] add(%a, %b), metadata={op_name="jit(f)/add" stack_frame_id=5}
}

%branch (p: f32[2]) -> (f32[2], f32[2]) {
  %p = f32[2]{0} parameter(0)
  ROOT %pair = (f32[2]{0}, /*index=1*/f32[2]{0}) tuple(%p, /*index=1*/%p)
}

ENTRY %main (x: f32[2]) -> f32[] {
  %x = f32[2]{0} parameter(0), metadata={op_name="a, (b"}
  %zero = f32[] constant(0)
  %called = (f32[2]{0}, f32[2]{0}) call(%x), to_apply=%branch, backend_config={"a":"}, "}
  ROOT %total = f32[] reduce(%x, %zero), dimensions={0}, to_apply=%NAME
}
"""
A, B = "%a = f32[] parameter(0)", "%b = f32[] parameter(1)"


def module(name, first, second):
    return MODULE.replace("NAME", name).replace("FIRST", first).replace("SECOND", second)


def test_control_flow_is_part_of_the_graph_and_a_reducer_is_an_attribute():
    nodes = {node.name: node for node in parse(module("adder", A, B))}
    assert {name: node.inputs for name, node in nodes.items()} == {
        "x": (),
        "zero": (),
        "called": ("x", "pair"),
        "total": ("x", "zero"),
        "p": (),
        "pair": ("p", "p"),
        "(result)": ("total",),
    }
    assert dict(nodes["called"].attrs)["backend_config"] == '{"a":"}, "}'
    assert dict(nodes["pair"].attrs) == {"shape": "(f32[2]{0}, f32[2]{0})"}
    assert dict(nodes["total"].attrs)["to_apply"].endswith("v2 = f32[] add(v0, v1)")


def test_renaming_or_scheduling_a_reducer_changes_nothing():
    assert parse(module("adder", A, B)) == parse(module("adder.clone.1", B, A))
