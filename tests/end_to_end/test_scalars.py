"""The scalar unit's arithmetic against NumPy and Python's integers, and what depends on values."""

import numpy as np
import pytest

from command import cubesim, refusal, report

SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1.0, -1.0, 65504.0, 65520.0, 2.0**-25, 1e-45, 3.5e38, 2.5, -2.5]


def run(tmp_path, body, outputs, **arrays):
    """Runs `body` for each i. The arguments are vectors; `outputs` gives each result's type."""
    count = len(next(iter(arrays.values())))
    types = {name: array.dtype.name for name, array in arrays.items()} | outputs
    declared = ", ".join(f"{name}: {kind}[{count}]" for name, kind in types.items())
    source = tmp_path / "k.tile"
    source.write_text(f"kernel k({declared}) per_vector_core {{\nfor i in 0 to {count} {{\n{body}\n}}\n}}\n")
    for name, array in arrays.items():
        np.save(tmp_path / f"{name}.npy", array)
    given = [f"--arg={name}={name}.npy" for name in arrays] + [f"--save={name}={name}.npy" for name in outputs]
    results = []
    # Each form of the program must give the same bits.
    for program, emitted in (("k.tile", "k.pb"), ("k.pb", "printed.tile"), ("printed.tile", "again.pb")):
        assert not report("run", program, *given, "--emit", emitted, cwd=tmp_path).get("findings")
        results.append({name: np.load(tmp_path / f"{name}.npy") for name in outputs})
    assert all(one[name].tobytes() == results[0][name].tobytes() for one in results for name in outputs)
    return results[0]


def assert_same(got, wanted, what):
    np.testing.assert_array_equal(got, wanted, what)
    if wanted.dtype.kind == "f":
        assert np.array_equal(np.signbit(got[wanted == 0]), np.signbit(wanted[wanted == 0])), what


@pytest.mark.parametrize("kind, name", [(np.float64, "f64"), (np.float32, "f32"), (np.float16, "f16")])
def test_rounded_arithmetic_is_that_of_the_type(kind, name, tmp_path):
    random = np.random.default_rng(1)
    with np.errstate(all="ignore"):
        drawn = random.normal(size=(2, 300)) * 10.0 ** random.integers(-6, 6, (2, 300))
        a = np.concatenate([np.repeat(SPECIAL, len(SPECIAL)), drawn[0]]).astype(kind)
        b = np.concatenate([np.tile(SPECIAL, len(SPECIAL)), drawn[1]]).astype(kind)
        zeros = (a == 0) & (b == 0)
        wanted = {"x + y": a + b, "x - y": a - b, "x * y": a * b, "x / y": a / b, "x % y": np.fmod(a, b), "-x": -a,
                  "sqrt(x)": np.sqrt(a), "x < y": a < b, "x <= y": a <= b, "x > y": a > b, "x >= y": a >= b,
                  "x == y": a == b, "x != y": a != b, "x == x": a == a, "x - x": a - a, "x * 0": a * 0, "x + 0": a + 0,
                  "select(x < 1, x, 2)": np.where(a < 1, a, 2), "min(x, inf)": a, "x + nan": a + np.nan,
                  "min(x, y)": np.where(zeros, -(-a - b), np.minimum(a, b)),
                  "max(x, y)": np.where(zeros, a + b, np.maximum(a, b))}
    body = "read x <- a[i]\nread y <- b[i]\n"
    body += "\n".join(f"write r{n}[i] <- {name}({text})" for n, text in enumerate(wanted))
    got = run(tmp_path, body, {f"r{n}": "f64" for n in range(len(wanted))}, a=a, b=b)
    for n, (text, values) in enumerate(wanted.items()):
        assert_same(got[f"r{n}"], values.astype(np.float64), text)


def nearest(integer, digits):
    """Rounds to that many binary digits, ties to even."""
    unit = 1 << max(abs(integer).bit_length() - digits, 0)
    whole, rest = divmod(integer, unit)
    return float((whole + (2 * rest > unit or (2 * rest == unit and whole % 2 == 1))) * unit)


def test_integers_wrap_and_round_once(tmp_path):
    # Just past a tie of f32 and of bf16: rounding to f64 first would make each a tie.
    edges = [0, -1, 2**63 - 1, -2**63, 2**60 + 2**36 + 1, -2**60 - 2**36 - 1, 2**60 + 2**52 + 1, 2**60 + 2**36, 257]
    drawn = np.random.default_rng(2).integers(-2**62, 2**62, 55)
    values = edges + [int(one) >> shift for shift, one in enumerate(drawn)]
    body = """read x <- a[i]
              write single[i] <- f32(x)
              write brain[i] <- bf16(x)
              write sign[i] <- signed(x, i + 1)
              write zeros[i] <- unsigned(x, i + 1)
              write narrow[i] <- x"""
    outputs = dict(single="f64", brain="f64", sign="s64", zeros="u64", narrow="s16")
    got = run(tmp_path, body, outputs, a=np.array(values))
    assert got["single"].tolist() == [nearest(one, 24) for one in values]
    assert got["brain"].tolist() == [nearest(one, 8) for one in values]
    assert got["zeros"].tolist() == [one % 2 ** (i + 1) for i, one in enumerate(values)]
    assert got["sign"].tolist() == [(one + 2**i) % 2 ** (i + 1) - 2**i for i, one in enumerate(values)]
    assert got["narrow"].tolist() == [(one + 2**15) % 2**16 - 2**15 for one in values]


def test_int_goes_toward_zero_and_saturates(tmp_path):
    a = np.array([2.9, -2.9, -0.5, 2.0**62, 2.0**63, -1e30, np.inf, np.nan])
    got = run(tmp_path, "read x <- a[i]\nwrite r[i] <- int(x)", {"r": "s64"}, a=a)
    assert got["r"].tolist() == [2, -2, 0, 2**62, 2**63 - 1, -2**63, 2**63 - 1, 0]


@pytest.mark.parametrize("name", "f64 f32 f16 bf16 e5m2 s64 u64 s32 s16 s8 u8 s4 e2m1".split())
def test_a_value_that_is_read_and_written_keeps_its_bits(name, tmp_path):
    bits = {"e5m2": 8, "e2m1": 4, "bf16": 16}.get(name) or int(name[1:])
    a = np.random.default_rng(3).integers(0, 256, 512, dtype=np.uint8)
    a[:64] |= np.tile(np.uint8([0, 0xFF, 0xFF, 0x7F, 0xFF, 0xFF, 0xFF, 0xFF]), 8)  # NaNs with payloads
    count = 512 * 8 // bits
    body = f"""if i < {count} {{
                 read x <- a[0]:{name}[1, {count}] at [0, i]
                 write ub[0]:{name}[1, {count}] at [0, i] <- x
                 read y <- ub[0]:{name}[1, {count}] at [0, i]
                 write r[0]:{name}[1, {count}] at [0, i] <- y
               }}"""
    got = run(tmp_path, body, {"r": "u8"}, a=np.tile(a, 2))
    assert got["r"][:512].tobytes() == a.tobytes()


def kernel(tmp_path, body, arguments="out: f32[8, 8]"):
    path = tmp_path / "k.tile"
    path.write_text(f"kernel k({arguments}) per_vector_core {{\n{body}\n}}\n")
    return path


READS_FIVE = "fill ub[0]:f32[1, 8] p=5\nbarrier all\nread x <- ub[0]:f32[1, 1]\nbarrier all\n"


@pytest.mark.parametrize("use, steers", [
    ("for i in 0 to int(x) {\nfill ub[0]:f32[8, 64] p=0\nbarrier all\n}", True),
    ("if x > 1 {\nfill ub[0]:f32[64, 64] p=0\n}", True),
    ("fill ub[0]:f32[64, 64] p=0 rows=int(x)", True),
    ("array a: int[1]\nlet a[0] = int(x)\nlet n = a[0]\nfill ub[0]:f32[n, 64] p=0", True),
    ("let n = 1\nfor i in 0 to 2 {\nfill ub[0]:f32[n, 64] p=0\nbarrier all\nlet n = int(x)\n}", True),
    ("let n = 10 / int(x)\nfill ub[0]:f32[64, 64] p=0", True),
    ("fill ub[0]:f32[64, 64] p=1 / x\nwrite out[0, 0] <- x * 2", False),
])
def test_timing_only_takes_the_real_path(use, steers, tmp_path):
    path = kernel(tmp_path, READS_FIVE + use)
    whole, timed = report("run", path), report("run", path, "--timing-only")
    assert timed["cycles"] == whole["cycles"] and not timed.get("findings")
    assert any("the value that line 4 reads" in note for note in timed.get("notes", [])) == steers
    assert timed["sync"] == ("checked" if steers else "unchecked")


def test_a_size_that_depends_on_values_must_be_given(tmp_path):
    path = kernel(tmp_path, READS_FIVE + "write fixed[3]:f32[1, 1] <- x\nwrite out[int(x)]:f32[1, 1] <- x",
                  "fixed: f32, out: f32")
    assert "the size of 'out' is known only once the kernel has run, as line 7 depends" in refusal("run", path)
    cubesim("run", path, "--arg=out=f32[6]", "--save=out=out.npy", "--save=fixed=fixed.npy", cwd=tmp_path)
    assert np.load(tmp_path / "out.npy")[5] == 5
    assert np.load(tmp_path / "fixed.npy").tolist() == [0, 0, 0, 5]


@pytest.mark.parametrize("body, complaint", [
    ("if 0.5 {\n}", "k.tile:2: 0.5 is a real number, and an integer is needed here; write int(0.5)"),
    ("let x = 1.5\nfill ub[x]:f32[1, 8] p=0", "k.tile:3:1: x is a real number"),
    ("let x = 1.5\nlet y = bit_and(x, 1)", "x is a real number"),
    ("let x = 0\nlet x = 0.5", "k.tile:3: 'x' is an integer, so it cannot become a real number"),
    ("write ub[0]:s32[1, 1] <- 0.5", "write int(0.5)"),
    ("write ub[0]:s32[1, 1]", "expected '<-'"),
    ("array a: int[2]\nlet a[0] = 0.5", "'a' is an array of integers"),
    ("array a: int[2]\nlet b = a + 1", "expected '['"),
    ("let a = 1\nlet a[0] = 1", "'a' is an integer, and is used here as an array"),
    ("array a: int[0]", "give it 1 or more"),
    ("fill ub[0]:f32[1, 8] p=1 / 64", "write f64(1) / 64"),
    ("let x = 99999999999999999999", "expected a 64-bit integer"),
])
def test_wrong_types_are_refused(body, complaint, tmp_path):
    assert complaint in refusal("run", kernel(tmp_path, body))


def test_a_default_on_a_buffer_is_refused(tmp_path):
    assert "write `eps: real = ...`" in refusal("run", kernel(tmp_path, "", "eps: f32 = 1e-6"))


def test_variables_may_still_be_called_inf_and_nan(tmp_path):
    got = run(tmp_path, "let inf = 3\nread nan <- a[i]\nwrite r[i] <- nan + inf", {"r": "s64"}, a=np.arange(2))
    assert got["r"].tolist() == [3, 4]


def test_an_emitted_program_keeps_its_overridden_constants(tmp_path):
    path = kernel(tmp_path, "const X = 0.5\nwrite out[0, 0] <- X")
    for emitted in ("e.tile", "e.pb"):
        cubesim("run", path, "--arg=X=0.1", "--emit", emitted, cwd=tmp_path)
        cubesim("run", emitted, "--save=out=out.npy", cwd=tmp_path)
        assert np.load(tmp_path / "out.npy")[0, 0] == np.float32(0.1)


def test_a_suite_gives_reals_constants_and_shapes(tmp_path):
    kernel(tmp_path, 'const N = 1\ncheck eps == 1e-6 && N == 2 && top == inf else error scalar "no"\n'
           "read x <- a[15]:f32[1, 1]", "a: f32, eps: real, top: real")
    (tmp_path / "suite.yaml").write_text("cases:\n  - name: one\n    program: k.tile\n"
                                         "    args: {eps: 1.0e-6, top: .inf, N: 2, a: 'f32[2, 8]'}\n")
    cubesim("check", tmp_path / "suite.yaml")
