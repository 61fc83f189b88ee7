"""The vector and mixed kernels of examples/ give NumPy's results, and losing any of their flags is noticed."""

import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from command import EXAMPLES, cubesim, report
from small_floats import round_to


@pytest.fixture
def normal():
    rng = np.random.default_rng(15)
    return lambda *shape, dtype=np.float32, scale=1: (scale * rng.standard_normal(shape)).astype(dtype)


@pytest.fixture
def run(tmp_path):
    """Returns the argument `output`, of a run with no finding."""
    def run(program, output, flags="", **arguments):
        words = flags.split()
        for name, value in arguments.items():
            if isinstance(value, np.ndarray):
                np.save(tmp_path / f"{name}.npy", value)
                value = tmp_path / f"{name}.npy"
            words += ["--arg", f"{name}={value}"]
        result = report("run", EXAMPLES / program, *words, "--save", f"{output}={tmp_path}/out.npy")
        assert result["findings"] == []
        return np.load(tmp_path / "out.npy")
    return run


def softmax(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def attention(q, k, v, causal):
    q, k, v = (x.astype(np.float64).reshape(len(x), -1, 64).transpose(1, 0, 2) for x in (q, k, v))
    scores = q @ k.transpose(0, 2, 1) / 8
    if causal:
        scores = np.where(np.tri(scores.shape[1], dtype=bool), scores, -np.inf)
    return (softmax(scores) @ v).transpose(1, 0, 2).reshape(q.shape[1], -1)


def rms_norm(x, gain, eps=1e-6):
    return x / np.sqrt((x * x).mean(1, keepdims=True) + eps) * gain


BF16_ROUNDING = 2.0**-8


@pytest.mark.parametrize("rows, cols, blocks", [(77, 200, 2), (1, 1, 1), (8, 256, 3), (500, 65, 30)])
def test_softmax(run, normal, rows, cols, blocks):
    x = normal(rows, cols, scale=4)
    y = run("pto/softmax.pto", "Y", f"--blocks {blocks}", X=x, rows=rows, cols=cols)
    assert_allclose(y, softmax(x.astype(np.float64)), rtol=4e-6)


@pytest.mark.parametrize("tokens, eps", [(21, 1e-6), (1, 0.5), (8, 1e-6), (403, 1e-3)])
def test_rmsnorm(run, normal, tokens, eps):
    x, gain = round_to(normal(tokens, 512), "bf16"), normal(512)
    y = run("pto/rmsnorm.pto", "arg2", f"--blocks {-(-tokens // 8)}", arg0=x, arg1=gain, arg3=tokens, arg4=eps)
    assert_allclose(y, rms_norm(x.astype(np.float64), gain, eps), rtol=BF16_ROUNDING + 1e-6)


@pytest.mark.parametrize("n, blocks", [(704, 2), (64, 1), (512, 3), (1088, 26)])
def test_int8_dequant(run, normal, n, blocks):
    x, w = normal(32 * blocks, 128, dtype=np.int8, scale=20), normal(128, n, dtype=np.int8, scale=20)
    by_token, by_channel = normal(32 * blocks, 1), normal(1, n)
    y = run("pto/int8_dequant.pto", "Y", f"--blocks {blocks}", X=x, W=w, SX=by_token, SW=by_channel, N=n)
    assert_allclose(y, (x.astype(int) @ w) * by_token * by_channel, rtol=BF16_ROUNDING + 1e-6)


@pytest.mark.parametrize("keys, blocks", [(384, 2), (64, 1), (128, 27), (1024, 3)])
def test_flash_attention_in_pto(run, normal, keys, blocks):
    q, k, v = (normal(rows, 64, dtype=np.float16) for rows in (32 * blocks, keys, keys))
    o = run("pto/flash_attention.pto", "O", f"--blocks {blocks}", Q=q, K=k, V=v, S=keys)
    assert_allclose(o, attention(q, k, v, causal=False), atol=1e-3)


@pytest.mark.parametrize("rows, blocks", [(224, 2), (32, 1), (32, 3), (2240, 35)])
def test_a5_mlp(run, normal, rows, blocks):
    x, w1, w2 = (round_to(values, "bf16") for values in (normal(rows, 64), *normal(2, 64, 64, scale=1 / 8)))
    y = run("pto/a5_mlp.pto", "Y", f"--blocks {blocks}", X=x, W1=w1, W2=w2, M=rows)
    z = x.astype(np.float64) @ w1
    expected = x + z / (1 + np.exp(-z)) @ w2
    assert np.abs(y - expected).max() < 3e-3 * np.abs(expected).max()


@pytest.mark.parametrize("tokens, heads, causal, chip",
                         [(256, 2, 1, "910b2"), (64, 1, 0, "910b2"), (320, 3, 1, "950pr")])
def test_flash_attention_in_tile(run, normal, tokens, heads, causal, chip):
    q, k, v = normal(3, tokens, 64 * heads, dtype=np.float16)
    o = run("flash_attention.tile", "o", f"--chip {chip}", q=q, k=k, v=v, s=tokens, heads=heads, causal=causal)
    assert_allclose(o, attention(q, k, v, causal), atol=1e-3, rtol=1e-3)


def test_a_whole_decoder_layer(run, normal):
    sizes = {name: (128, 128) for name in ("wq", "wk", "wv", "wo")}
    sizes |= {"w_gate": (128, 256), "w_up": (128, 256), "w_down": (256, 128)}
    given = {name: normal(*size, dtype=np.float16, scale=size[0] ** -0.5) for name, size in sizes.items()}
    given |= {"x": normal(128, 128, dtype=np.float16), "attention_gain": normal(1, 128), "mlp_gain": normal(1, 128)}
    angles = np.arange(128)[:, None] * 10000 ** (-np.arange(32) / 32)
    given |= {"cos": np.cos(angles).astype(np.float32), "sin": np.sin(angles).astype(np.float32)}
    y = run("decoder/layer.yaml", "y", **given)

    def turned(x):
        left, right = x.reshape(128, 2, 2, 32).transpose(2, 1, 0, 3)
        cos, sin = np.cos(angles), np.sin(angles)
        return np.array([left * cos - right * sin, right * cos + left * sin]).transpose(2, 1, 0, 3).reshape(128, 128)

    p = {name: values.astype(np.float64) for name, values in given.items()}
    normed = rms_norm(p["x"], p["attention_gain"])
    halfway = p["x"] + attention(turned(normed @ p["wq"]), turned(normed @ p["wk"]), normed @ p["wv"], True) @ p["wo"]
    normed = rms_norm(halfway, p["mlp_gain"])
    gate = normed @ p["w_gate"]
    expected = halfway + (gate / (1 + np.exp(-gate)) * (normed @ p["w_up"])) @ p["w_down"]
    # Every launch rounds its result to f16, which is good to 2^-11.
    assert np.abs(y - expected).max() < 4 * 2**-11 * np.abs(expected).max()


SYNCHRONISES = re.compile(r"pto\.(set_flag|wait_flag|barrier|tpush|tfree)|cross_(set|wait)")


def can_go(lines, number, on_a2):
    """A float row reduction ends in a barrier of its own, and on A2 a pop gives its slot back by itself."""
    return ("barrier" in lines[number] and re.search("pto.trow(max|sum)", lines[number - 1])
            or "tfree" in lines[number] and on_a2)


@pytest.mark.parametrize("program, blocks, arguments", [
    ("pto/softmax.pto", 2, {"rows": 77, "cols": 200}),
    ("pto/int8_dequant.pto", 2, {"N": 704}),
    ("pto/flash_attention.pto", 2, {"S": 384}),
    ("pto/a5_mlp.pto", 2, {"M": 224}),
    ("flash_attention.tile", 16, {}),
])
def test_deleting_any_needed_synchronisation_is_caught(tmp_path, program, blocks, arguments):
    lines = (EXAMPLES / program).read_text().splitlines()
    cases, needed = [], []
    for number in (number for number, line in enumerate(lines) if SYNCHRONISES.search(line)):
        mutant = tmp_path / f"{number + 1}{(EXAMPLES / program).suffix}"
        mutant.write_text("\n".join(lines[:number] + [""] + lines[number + 1:]))
        cases.append({"name": mutant.name, "program": mutant.name, "blocks": blocks, "args": arguments})
        needed += [] if can_go(lines, number, "a5" not in program) else [mutant.name]
    (tmp_path / "suite.yaml").write_text(json.dumps({"defaults": {"strict": True}, "cases": cases}))
    rows = json.loads(cubesim("check", tmp_path / "suite.yaml", "--json", "-", status=1).stdout)["rows"]
    assert [row["name"] for row in rows if row["status"] != "ok"] == needed
    causes = {row["findings"][0]["kind"] for row in rows if row["status"] != "ok"}
    assert causes <= {"race", "deadlock", "barrier", "flag"}


def test_a_fifo_that_hangs_says_who_waits_for_which_entry(tmp_path):
    text = (EXAMPLES / "pto" / "flash_attention.pto").read_text()
    (tmp_path / "k.pto").write_text(re.sub(r".*tpush_to_aiv\(%pv.*", "", text))
    hung = cubesim("run", tmp_path / "k.pto", "--arg", "S=64", status=1).stdout
    assert re.search(r"core 0 vector 0.*\n.*scalar waits on line \d+ for entry 1 of its FIFO, but the cube core", hung)
