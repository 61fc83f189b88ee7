"""The forms of `--expect`, with NumPy as the judge of what each means."""

import random

import numpy as np
import pytest

from command import EXAMPLES, cubesim, refusal, report

# It only copies `answer` to `c`, so that NumPy can play the kernel.
COPIES_ANSWER = ("kernel k(a: f32[3, 6, 40], b: f32[40, 8], w: f32[8, 40], v: f32[40], bias: f32[8], "
                 """answer: f32[3, 6, 8], c: f32[3, 6, 8], n: int = 1) {
  vector {
    if subblock == 0 {
      load ub[0]:f32[18, 8] <- answer[0]:f32[18, 8]
      barrier all
      store c[0]:f32[18, 8] <- ub[0]:f32[18, 8]
    }
  }
}""")
SHAPES = {"a": (3, 6, 40), "b": (40, 8), "w": (8, 40), "v": (40,), "bias": (8,), "c": (3, 6, 8)}

IN_PLACE = """kernel k(a: f16[16, 16], b: f16[16, 16], wrong: int = 0) {
  load l1[512 * wrong]:f16[16, 16] <- a[0, 0]
  load l1[512 - 512 * wrong]:f16[16, 16] <- b[0, 0]
  barrier all
  move l0a[0]:f16[16, 16] <- l1[0]:f16[16, 16]
  move l0b[0]:f16[16, 16] <- l1[512]:f16[16, 16]
  barrier all
  mmad l0c[0]:f32[16, 16] <- l0a[0]:f16[16, 16], l0b[0]:f16[16, 16] init
  barrier all
  fixpipe a[0, 0] <- l0c[0]:f32[16, 16]
}"""


@pytest.fixture
def arrays(tmp_path):
    rng = np.random.default_rng(1)
    values = {name: rng.integers(-9, 10, shape).astype(np.float32) for name, shape in SHAPES.items()}
    for name, array in values.items():
        np.save(tmp_path / f"{name}.npy", array)
    (tmp_path / "k.tile").write_text(COPIES_ANSWER)
    return values


def judge(folder, expectation, answer, status):
    np.save(folder / "answer.npy", answer)
    given = [f"--arg={name}={name}.npy" for name in [*SHAPES, "answer"]]
    return report("run", "k.tile", *given, "--expect", expectation, status=status, cwd=folder)["verification"]


def check_against_numpy(folder, arrays, target, value):
    names = {**arrays, "matmul": np.matmul, "relu": lambda x: np.maximum(x, 0)}
    answer, inside = arrays["c"].copy(), np.zeros(SHAPES["c"], bool)
    exec(f"c{target}[...] = value", {"c": answer, "value": eval(value, names)})
    exec(f"c{target}[...] = True", {"c": inside})
    answer[~inside] = 777
    assert judge(folder, f"c{target}={value}", answer, 0)["compared"] == inside.sum()
    last = tuple(np.argwhere(inside)[-1].tolist())
    answer[last] += 1
    check = judge(folder, f"c{target}={value}", answer, 1)
    assert check["mismatches"] == 1 and check["first_mismatch"].startswith(f"c{list(last)} is")


@pytest.mark.parametrize("target, value", [
    ("", "matmul(a,b)+bias"),
    ("", "relu( 0.5 * matmul(a, w.T) - bias )"),
    ("", "c + matmul(a, b) / 4"),
    ("", "-matmul(a,b)*2e-1 + 3*(c - 1) + matmul(a, w.T)"),
    ("", "relu(c) + bias"),
    ("[1, 0:4, :]", "matmul(a[2, -4:, :], b)"),
    ("[:, :, 2:5]", "matmul(a[:, :, 8:], b[8:, ::3]) + bias[:3]"),
    ("[0].T", "matmul(w, a[1].T)"),
    ("[:, :, 0]", "matmul(a, v)"),
    ("[2, 3]", "matmul(v, b) + bias[::-1]"),
    ("[1:]", "0"),
])
def test_an_expression_means_what_it_does_in_numpy(tmp_path, arrays, target, value):
    check_against_numpy(tmp_path, arrays, target, value)


def test_random_slices_are_numpys(tmp_path, arrays):
    rng = random.Random(2)
    checked = 0
    while checked < 12:
        ends = [rng.choice(["", rng.randint(-10, 10)]) for _ in range(2)]
        part = f"{ends[0]}:{ends[1]}:{rng.choice(['', 1, 2, -1, -3])}"
        if eval(f"range(8)[{part}]"):
            check_against_numpy(tmp_path, arrays, f"[:, :, {part}]", f"matmul(a, b[:, {part}]) + bias[{part}]")
            checked += 1


@pytest.mark.parametrize("expectation, column, words", [
    ("c=matmul(a,w)", 3, "write matmul(a, w.T)"),
    ("c=matmul(a,b.T)", 3, "write matmul(a, b)"),
    ("c=matmul(a,b", 13, "expected ')' but found the end"),
    ("c=matmul(2*a,b)", 11, "put any factor or sum outside"),
    ("c=matmul(a,x)", 12, "no argument 'x'"),
    ("c=a@b", 4, "matmul(a, b)"),
    ("c=a*b", 4, "only a number can multiply"),
    ("c=matmul(a,b)/0", 14, "no finite factor"),
    ("c=gelu(a)", 3, "no function 'gelu'"),
    ("c=matmul(a,b)+v", 14, "3x6x8 and the right is 40"),
    ("c=matmul(a,b)[0]", 14, "only an argument takes a slice"),
    ("c=n*c", 4, "only a number"),
    ("c=c+n", 5, "'n' is a scalar"),
    ("c[3]=0", 3, "3 elements"),
    ("c[2:2]=0", 3, "empty"),
    ("c[::0]=0", 3, "step of 0"),
    ("c[0:n]=0", 5, "with numbers"),
    ("c[0,0,0,0]=0", 9, "at most 3"),
    ("c[0]=matmul(a,b)", 1, "c[0] is 6x8, but the right side is 3x6x8"),
    ("c=c+matmul(a[0],b)", 5, "whole result's shape"),
    ("c=" + "(" * 5000 + "c" + ")" * 5000, 36, "limit of 32"),
    ("c=c" + "+c" * 5000, 131, "limit of 64"),
], ids=lambda value: str(value)[:24])
def test_a_bad_expression_gets_its_column_and_a_cure(tmp_path, arrays, expectation, column, words):
    message = refusal("run", "k.tile", "--expect", expectation, cwd=tmp_path)
    assert f"column {column}:" in message and words in message


def test_operands_are_taken_as_they_were_before_the_run(tmp_path):
    (tmp_path / "k.tile").write_text(IN_PLACE)
    cubesim("run", tmp_path / "k.tile", "--expect", "a=matmul(a,b)")
    wrong = report("run", tmp_path / "k.tile", "--arg", "wrong=1", "--expect", "a=matmul(a,b)", status=1)
    assert wrong["verification"]["mismatches"] > 200


def test_a_stated_tolerance_takes_the_place_of_the_bound():
    run = ["run", EXAMPLES / "tiny.tile", "--expect"]
    cubesim(*run, "c=1.01*matmul(a,b)", status=1)
    cubesim(*run, "c=1.01*matmul(a,b)", "--rtol", 0.02, "--atol", 1e-4)
    cubesim(*run, "c=matmul(a,b)", "--rtol", 0, status=1)
    assert "barely checked" in report(*run, "c=matmul(b,a)", "--atol", 1000)["notes"][0]


def test_a_comparison_that_cannot_tell_is_inconclusive(tmp_path):
    np.save(tmp_path / "zeros.npy", np.zeros((16, 16)))
    run = ["run", EXAMPLES / "tiny.tile", "--expect", "c=matmul(a,b)"]
    output = cubesim(*run, "--arg", "a=zeros.npy", status=1, cwd=tmp_path).stdout
    assert "INCONCLUSIVE" in output and "leave out the data of a" in output and "PASS" not in output

    (tmp_path / "s.yaml").write_text(f"""cases:
      - {{program: {EXAMPLES}/tiny.tile, args: {{a: zeros.npy}}, expect: {{c: "matmul(a, b)"}}}}""")
    assert "inconclusive" in cubesim("check", "s.yaml", status=1, cwd=tmp_path).stdout

    # An empty kernel would pass if the answer were there from the start.
    np.save(tmp_path / "ones.npy", np.ones((16, 16)))
    np.save(tmp_path / "answer.npy", np.full((16, 16), 16.0))
    given = ["--arg", "a=ones.npy", "--arg", "b=ones.npy", "--arg", "c=answer.npy"]
    assert "already in place" in report(*run, *given, status=1, cwd=tmp_path)["verification"]["inconclusive"]


@pytest.mark.parametrize("m, k", [(0, 8), (8, 0)])
def test_an_empty_product_leaves_nothing_in_doubt(tmp_path, m, k):
    cubesim("matmul", "--m", m, "--n", 8, "--k", k, "--emit", tmp_path / "p.tile")
    assert report("run", tmp_path / "p.tile", "--expect", "out=matmul(a,b)")["verification"]["compared"] == m * 8


@pytest.mark.parametrize("flags, right, wrong", [
    ("--dtype f32 --hf32 rint", "matmul(a,b)", "matmul(a[:,1:],b[1:])"),
    ("--chip kirin9030 --bias 48 --relu", "relu(matmul(a,b)+bias)", "relu(matmul(a,b))"),
    ("--dtype bf16 --alpha 0.3 --beta 2 --c 40x48", "0.3*matmul(a,b)+2*c", "0.3*matmul(a,b)+1.99*c"),
    ("--dtype s8 --bias 48", "matmul(a,b)+bias", "matmul(a,b)+bias+1"),
    ("--dtype s8 --out-dtype s8 --quant-scale 0.0003 --quant-offset 5", "0.0003*matmul(a,b)+5", "0.0003*matmul(a,b)+4"),
    ("--out-dtype f32 --split-k 4", "matmul(a,b)", "1.001*matmul(a,b)"),
])
def test_our_own_programs_meet_their_formulas(tmp_path, flags, right, wrong):
    cubesim("matmul", "--m", 40, "--n", 48, "--k", 1000, *flags.split(), "--emit", tmp_path / "p.tile")
    cubesim("run", tmp_path / "p.tile", "--expect", f"out={right}")
    assert report("run", tmp_path / "p.tile", "--expect", f"out={wrong}", status=1)["verification"]["mismatches"] > 0


@pytest.mark.parametrize("name, dtype, value", [("s64", np.int64, -2**53 - 1), ("u64", np.uint64, 2**64 - 1)])
def test_files_of_64_bit_integers_compare_exactly(tmp_path, name, dtype, value):
    (tmp_path / "k.tile").write_text(f"kernel k(a: {name}[2, 4]) {{\n}}")
    np.save(tmp_path / "a.npy", np.full((2, 4), value, dtype))
    np.save(tmp_path / "row.npy", np.full(4, value, dtype))
    np.save(tmp_path / "near.npy", np.full((2, 4), value - 1, dtype))
    run = ["run", "k.tile", "--arg", "a=a.npy", "--expect"]
    cubesim(*run, "a=a.npy", "--expect", "a[1]=row.npy", cwd=tmp_path)
    cubesim(*run, "a=near.npy", "--atol", 1, cwd=tmp_path)
    check = report(*run, "a=near.npy", status=1, cwd=tmp_path)["verification"]
    assert check["first_mismatch"] == f"a[0, 0] is {value} but should be {value - 1}"
