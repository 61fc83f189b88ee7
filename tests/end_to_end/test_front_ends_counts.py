"""What the front ends must not drop: calls, trips of loops, algorithms, operands, keys and documents."""

import json
import operator
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from command import cubesim, refusal

MATRIX = "tensor<16x16xf16>"
DOT = f"stablehlo.dot_general %x, %x, contracting_dims = [1] x [0] : ({MATRIX}, {MATRIX}) -> {MATRIX}"
FLOPS = 2 * 16**3
TESTS = {"LT": operator.lt, "LE": operator.le, "GT": operator.gt, "GE": operator.ge, "NE": operator.ne}


@pytest.fixture
def sweep(tmp_path):
    """Returns the sweep's report and its notes."""
    def run(name, text, *flags):
        (tmp_path / name).write_text(text)
        done = cubesim("sweep", name, "--json", "-", *flags, cwd=tmp_path)
        return json.loads(done.stdout), done.stderr
    return run


def counts(answer):
    return {row["name"]: row["count"] for row in answer["rows"]}


def usual_loop(first, limit, step, direction, body=f"%d = {DOT}", counter="%i"):
    return f"""%first = stablehlo.constant dense<{first}> : tensor<i32>
      %limit = stablehlo.constant dense<{limit}> : tensor<i32>
      %r:2 = stablehlo.while({counter}_end = %limit, {counter} = %first) : tensor<i32>, tensor<i32>
      cond {{
        %t = stablehlo.compare {direction}, {counter}, {counter}_end, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %t : tensor<i1>
      }} do {{
        {body}
        %step = stablehlo.constant dense<{step}> : tensor<i32>
        %next = stablehlo.add {counter}, %step : tensor<i32>
        stablehlo.return {counter}_end, %next : tensor<i32>, tensor<i32>
      }}"""


def function(body, name="main"):
    return f"func.func @{name}(%x: {MATRIX}, %n: tensor<i32>) {{\n{body}\nreturn\n}}\n"


def generic_module(first, limit, step, direction):
    def constant(value):
        return f'"stablehlo.constant"() <{{value = dense<{value}> : tensor<i32>}}> : () -> tensor<i32>'
    return f""""builtin.module"() ({{
      "func.func"() <{{function_type = () -> (), sym_name = "layer"}}> ({{
      ^bb0(%x: {MATRIX}):
        %d = "stablehlo.dot"(%x, %x) : ({MATRIX}, {MATRIX}) -> {MATRIX}
        "func.return"() : () -> ()
      }}) : () -> ()
      "func.func"() <{{function_type = () -> (), sym_name = "main"}}> ({{
      ^bb0(%x: {MATRIX}):
        %first = {constant(first)}
        %step = {constant(step)}
        %r = "stablehlo.while"(%first) ({{
        ^bb0(%i: tensor<i32>):
          %limit = {constant(limit)}
          %t = "stablehlo.compare"(%i, %limit) <{{comparison_direction = #stablehlo<comparison_direction {direction}>}}>
            : (tensor<i32>, tensor<i32>) -> tensor<i1>
          "stablehlo.return"(%t) : (tensor<i1>) -> ()
        }}, {{
        ^bb0(%j: tensor<i32>):
          "func.call"(%x) <{{callee = @layer}}> : ({MATRIX}) -> ()
          %next = "stablehlo.add"(%step, %j) : (tensor<i32>, tensor<i32>) -> tensor<i32>
          "stablehlo.return"(%next) : (tensor<i32>) -> ()
        }}) : (tensor<i32>) -> tensor<i32>
        "func.return"() : () -> ()
      }}) : () -> ()
    }}) : () -> ()"""


def hlo_module(first, limit, step, direction, config=""):
    return f"""HloModule m, entry_computation_layout={{(f16[16,16]{{1,0}})->s32[]}}
    %fused (x: f16[16,16]) -> f16[16,16] {{
      %x = f16[16,16]{{1,0}} parameter(0)
      ROOT %d = f16[16,16]{{1,0}} dot(%x, %x), lhs_contracting_dims={{1}}, rhs_contracting_dims={{0}}
    }}
    body.1 {{
      p = (f16[16,16], s32[]) parameter(0)
      x = f16[16,16] get-tuple-element(p), index=0
      i = s32[] get-tuple-element(p), index=1
      step = s32[] constant({step})
      next = s32[] add(i, step)
      y = f16[16,16] fusion(x), kind=kOutput, calls=%fused
      ROOT t = (f16[16,16], s32[]) tuple(y, next)
    }}
    test.2 {{
      p = (f16[16,16], s32[]) parameter(0)
      i = s32[] get-tuple-element(p), index=1
      limit = s32[] {"parameter(1)" if limit is None else f"constant({limit})"}
      ROOT t = pred[] compare(i, limit), direction={direction}
    }}
    ENTRY %main (x: f16[16,16]) -> (f16[16,16], s32[]) {{
      x = f16[16,16] parameter(0)
      first = s32[] constant({first})
      start = (f16[16,16], s32[]) tuple(x, first)
      ROOT w = (f16[16,16], s32[]) while(start), condition=test.2, body=body.1{config}
    }}"""


@pytest.mark.parametrize("name, write", [("usual.mlir", lambda *loop: function(usual_loop(*loop))),
                                         ("generic.mlir", generic_module), ("m.hlo", hlo_module)],
                         ids=["usual", "generic", "hlo"])
def test_trip_counts_are_those_of_running_the_loop(sweep, name, write):
    rng = random.Random(name)
    for direction in [*TESTS] * 5:
        first, limit, step = rng.randint(-9, 9), rng.randint(-9, 9), rng.choice([1, 1, 2, 3, -1, -1, -2])
        trips = next((n for n in range(50) if not TESTS[direction](first + n * step, limit)), None)
        answer, notes = sweep(name, write(first, limit, step, direction), "--timing-only")
        expected = 1 if trips is None else trips
        assert [row["count"] for row in answer["rows"]] == [expected]
        assert answer["summary"]["flops"] == expected * FLOPS
        assert ("trip count was not found" in notes) == (trips is None)


def test_calls_and_nested_loops_multiply(sweep):
    call = f'call @"<lambda>"(%x, %n) : ({MATRIX}, tensor<i32>) -> ()\n'
    inner = usual_loop(0, 4, 1, "LT", call * 2, "%j")
    text = function(usual_loop(0, 3, 1, "LT", inner) + "\n" + call) + function(f"%d = {DOT}", '"<lambda>"')
    answer, notes = sweep("f.mlir", text, "--out", "r.npy")
    assert counts(answer) == {"<lambda>/d": 25} and "once" not in notes
    row, total = answer["rows"][0], answer["summary"]
    assert (total["cycles"], total["traffic"]["gm_to_l1"]) == (25 * row["cycles"], 25 * row["traffic"]["gm_to_l1"])
    assert total["time_us"] == pytest.approx(25 * row["time_us"])


def test_hlo_may_state_a_trip_count(sweep):
    stated = ', backend_config={"known_trip_count":{"n":"7"}}'
    assert counts(sweep("m.hlo", hlo_module(0, None, 1, "LT", stated))[0]) == {"d": 7}
    assert "m.hlo:25: this loop's trip count was not found" in sweep("m.hlo", hlo_module(0, None, 1, "LT"))[1]


@pytest.mark.parametrize("body, names, note", [
    (usual_loop(0, 9, 1, "LT").replace("= %limit", "= %n"), ["main/d"], "f.mlir:4: this loop's trip count"),
    (usual_loop(0, 2**31 - 1, 1, "LT"), ["main/d"], "more often than the limit"),
    (f"%d = {DOT}\ncall @main(%x, %n) : () -> ()", ["main/d"], "calls itself"),
    (f'"stablehlo.case"(%n) ({{\n%d = {DOT}\n}}, {{\n%d = {DOT}\n}}) : () -> ()', ["main/d", "main/d#2"],
     "only one of these branches"),
], ids=["unknown limit", "too many", "recursion", "branches"])
def test_a_count_that_cannot_be_found_has_a_note(sweep, body, names, note):
    answer, notes = sweep("f.mlir", function(body))
    assert counts(answer) == dict.fromkeys(names, 1)
    assert notes.count(note) == 1


def hlo_dot(operand, result, attributes=""):
    return f"""HloModule m
    ENTRY e {{
      x = {operand}[16,16] parameter(0)
      ROOT d = {result}[16,16] dot(x, x), lhs_contracting_dims={{1}}, rhs_contracting_dims={{0}}{attributes}
    }}"""


def stablehlo_dot(precision, passes):
    algorithm = (f", algorithm = <lhs_precision_type = {precision}, rhs_precision_type = {precision}, "
                 f"accumulation_type = f32, num_primitive_operations = {passes}> :")
    return function("%d = " + DOT.replace("f16", "f32").replace(" :", algorithm))


@pytest.mark.parametrize("name, text, kept", [
    ("f.mlir", stablehlo_dot("bf16", 1), 1), ("f.mlir", stablehlo_dot("f16", 1), 1 + 2**-10),
    ("f.mlir", stablehlo_dot("bf16", 3), None), ("m.hlo", hlo_dot("f32", "f32", ", algorithm=dot_bf16_bf16_f32"), 1),
    ("m.hlo", hlo_dot("f32", "f32", ", algorithm=dot_tf32_tf32_f32_x3"), None)], ids=range(5))
def test_an_algorithm_is_followed_or_noted(tmp_path, sweep, name, text, kept):
    value = 1 + 2**-10 + 2**-15
    np.save(tmp_path / "a.npy", np.full((16, 16), value))
    np.save(tmp_path / "b.npy", np.eye(16))
    _, notes = sweep(name, text, "--a", "a.npy", "--b", "b.npy", "--out", "r.npy")
    assert_array_equal(np.load(tmp_path / "r.npy"), kept or value)
    assert ("is not followed" in notes) == (kept is None)


def test_a_result_that_needs_a_scale_gets_one_of_1(tmp_path, sweep):
    np.save(tmp_path / "a.npy", np.full((16, 16), 1.5))
    sweep("m.hlo", hlo_dot("f8e4m3fn", "f8e4m3fn"), "--chip", "950pr", "--a", "a.npy", "--b", "a.npy", "--out", "r.npy")
    assert_array_equal(np.load(tmp_path / "r.npy"), 36)


def tensile(sizes="Exact: [16, 16, 32]", settings="", keys=""):
    return f"""GlobalParameters: {{DataInitTypeAlpha: 1, DataInitTypeBeta: 0, {settings}}}
BenchmarkProblems:
- - {{OperationType: GEMM, DataType: s, {keys}}}
  - BenchmarkFinalParameters:
    - ProblemSizes:
      - {sizes}
"""


@pytest.mark.parametrize("sizes, keys, names", [
    ("Range: [[16, 16, 32]]", "", ["16x16x16", "32x32x32"]),
    ("Range: [[4], [8, 16]]", "Batched: True", ["4x8x4x4", "4x16x4x4"])])
def test_a_short_range_copies_its_first_index(sweep, sizes, keys, names):
    assert [name.split("_")[-1] for name in counts(sweep("t.yaml", tensile(sizes, keys=keys))[0])] == names


@pytest.mark.parametrize("settings, value", [
    ("DataInitTypeAB: 2", 128), ("DataInitTypeAB: 2, DataInitTypeA: 1, DataInitTypeB: -1", 64)])
def test_a_and_b_default_to_their_shared_setting(tmp_path, sweep, settings, value):
    sweep("t.yaml", tensile(settings=settings), "--out", "r.npy")
    assert_array_equal(np.load(tmp_path / "r.npy"), value)


def test_a_key_that_is_not_read_has_a_note(sweep):
    _, notes = sweep("t.yaml", tensile(keys="TransposA: True"))
    assert "line 3: the key TransposA is not read; did you mean 'TransposeA'?" in notes


@pytest.mark.parametrize("verb, document", [("sweep", tensile()), ("check", "cases:\n" + "- {m: 8, n: 8, k: 8}\n" * 5)],
                         ids=["tensile", "suite"])
def test_a_second_yaml_document_is_refused(tmp_path, verb, document):
    path = tmp_path / "f.yaml"
    path.write_text(f"---\n{document}---\n# nothing\n...\n")
    cubesim(verb, path)
    path.write_text(f"{document}---\n---\n{document}")
    assert "f.yaml:8: a second YAML document" in refusal(verb, path)
    path.write_text(",")
    assert "f.yaml:1:" in refusal(verb, path)
