import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor

import cubesim
import numpy as np
import pytest
from command import EXAMPLES
from cubesim._workers import LocalWorkers


def whole(*shape, dtype=np.float16):
    return np.random.default_rng(len(shape) + shape[0]).integers(-3, 4, shape).astype(dtype)


def test_matmul_takes_any_strides_and_the_flags_names():
    a, b, bias = whole(2, 30, 80)[:, ::2], whole(20, 80).T, whole(20, dtype=np.float32)
    c, report = cubesim.matmul(a, b, bias=bias, relu=True, out_dtype=np.float32, tile_k=(16, 32))
    np.testing.assert_array_equal(c, np.maximum(a.astype(float) @ b + bias, 0))
    assert report.ok and "--tile-k 16,32,32" in report.schedule and "<pre>PASS" in report._repr_html_()


def test_quantised_products_take_arrays_and_lists():
    a, b = whole(2, 64), whole(64, 3, dtype=np.int8)
    c, _ = cubesim.matmul(a, b, b_dtype="s4", weight_scales=[1.0, 2.0, 4.0], weight_zeros=[1.0, 0.0, -1.0],
                          token_scales=[0.5, -1.0], out_dtype=np.float32)
    np.testing.assert_array_equal(c, a.astype(float) @ ((b - [1, 0, -1]) * [1, 2, 4]) * [[0.5], [-1]])
    _, report = cubesim.matmul(a, b.astype(np.float32), b_dtype="s4", quantise=True, group_size=32)
    assert 0 < report.quantisation["output_relative_rms"] < 0.2


def test_ml_dtypes_in_and_out():
    ml_dtypes = pytest.importorskip("ml_dtypes")
    a, b = whole(8, 16, dtype=ml_dtypes.bfloat16), whole(16, 4, dtype=ml_dtypes.bfloat16)
    c, _ = cubesim.matmul(a, b)
    assert c.dtype == ml_dtypes.bfloat16
    np.testing.assert_array_equal(c.astype(float), a.astype(float) @ b.astype(float))
    c, _ = cubesim.matmul_pow2scaled(a.astype(ml_dtypes.float8_e4m3fnuz), b.astype(ml_dtypes.float8_e5m2fnuz), -2)
    np.testing.assert_array_equal(c, a.astype(float) @ b.astype(float) / 4)


def test_a_tensor_that_only_speaks_dlpack():
    class Tensor:
        def __dlpack__(self, **options):
            return whole(4, 4).__dlpack__(**options)

        def __dlpack_device__(self):
            return whole(4, 4).__dlpack_device__()

    np.testing.assert_array_equal(cubesim.matmul(Tensor(), Tensor())[0], whole(4, 4) @ whole(4, 4))


def test_pytorch_tensors():
    torch = pytest.importorskip("torch")
    a = torch.tensor(whole(8, 8, dtype=np.float32), requires_grad=True).bfloat16()
    c, report = cubesim.matmul(a, a.T)
    assert report.operation.startswith("bf16")
    np.testing.assert_array_equal(c.astype(float), (a.float() @ a.float().T).detach().numpy())


def test_dot_general():
    a, b = whole(5, 2, 7, 3), whole(3, 7, 2, 4)
    c, _ = cubesim.dot_general(a, b, (((2, 3), (1, 0)), ((1,), (2,))), np.float32)
    np.testing.assert_array_equal(c, np.einsum("mbxy,yxbn->bmn", a.astype(float), b))


def test_dot_general_saturates():
    a = np.full((1, 16), 300, np.float16)
    results = [cubesim.dot_general(a, a, (((1,), (1,)), ((), ())), saturate=on)[0].item() for on in (False, True)]
    assert results == [np.inf, 65504]


def test_no_call_writes_over_its_operand(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, whole(4, 4))
    with pytest.raises(cubesim.InputError, match="would write over"):
        cubesim.dot_general(path, path, (((1,), (0,)), ((), ())), out=path)
    assert "would write over" in cubesim.sweep([{"a": path, "b": path, "out": path}])[0].error
    np.testing.assert_array_equal(np.load(path), whole(4, 4))


def test_run_leaves_the_callers_arrays_alone_and_the_assertion_shows_the_findings():
    a, c = whole(16, 16), np.ones((16, 16), np.float32)
    outputs, report = cubesim.run(EXAMPLES / "tiny.tile", [a, a, c], expect={"c": a @ a})
    cubesim.assert_ok(report)
    assert (outputs["c"] == a @ a).all() and (c == 1).all()
    with pytest.raises(AssertionError, match=r"(?s)WAR race.*11 \| load a1"):
        cubesim.assert_ok(cubesim.run(EXAMPLES / "broken" / "no_flag_back.tile")[1])


def test_run_takes_a_chain_and_real_scalars():
    stored, x = EXAMPLES.parent / "tests" / "stored" / "v1" / "chain", whole(4, 8)
    outputs, report = cubesim.run(stored / "chain.yaml", {"x": x})
    assert (outputs["y"] == 2 * x).all() and [launch["tasks"] for launch in report["launches"]] == [1, 4]
    outputs, _ = cubesim.run(stored / "rows.tile", [x, None, np.float32(2.5e-1)], blocks=4)
    assert (outputs["to"] == x / 4).all()


def test_chips_can_be_edited_and_saved(tmp_path):
    chip = cubesim.Chip("950pr", l2_mib=64)
    chip["cores"] = 2
    assert (chip["l2_mib"], chip["l0a_nz"], chip["name"]) == (64, True, "950pr")
    with pytest.raises(cubesim.InputError, match="cores is 0"):
        chip["cores"] = 0
    chip.save(tmp_path / "c.textproto")
    for which in (chip, tmp_path / "c.textproto"):
        assert cubesim.matmul((512, 64), (64, 512), chip=which)[1].cores_used == 2


def test_a_chips_text_need_not_be_ascii():
    assert cubesim.Chip(about="µ")["about"] == "µ"


@pytest.mark.parametrize("sequence", [list, tuple, np.array, deque])
def test_any_sequence_stands_for_a_list(sequence):
    a, b = whole(5, 16), whole(2, 16, 8)
    c, _ = cubesim.matmul(a, b, groups=sequence([2, 3]))
    np.testing.assert_array_equal(c, np.vstack([a[:2] @ b[0], a[2:] @ b[1]]))
    _, report = cubesim.matmul((512, 64), (64, 512), set=sequence(["cores=2", "name=mine"]))
    assert report.cores_used == 2 and " on mine" in str(report)


def test_a_sweep_takes_ranges():
    sweep = cubesim.sweep(EXAMPLES / "models" / "qwen3-32b.json", tokens=range(1, 3), vary={"cores": range(2, 5, 2)},
                          tp=64, filter="o_proj", timing_only=True)
    assert [point["values"] for point in sweep.summary["points"]] == [
        {"tokens": tokens, "cores": cores} for tokens in (1, 2) for cores in (2, 4)]


def test_a_sweep_needs_a_thread():
    with pytest.raises(cubesim.InputError, match="threads is 0"):
        cubesim.sweep([{"m": 8, "n": 8, "k": 8}], threads=0)


def test_errors_are_typed():
    with pytest.raises(cubesim.Refusal, match="K = 3"):
        cubesim.matmul(whole(2, 3), whole(4, 5))
    with pytest.raises(cubesim.InputError, match="did you mean 'dtype'"):
        cubesim.matmul(m=1, n=1, k=1, dtpye="f16")


def test_it_imports_beside_the_systems_numpy():
    script = "import cubesim, numpy; assert cubesim.matmul(m=64, n=64, k=64)[1].ok"
    subprocess.run(["/usr/bin/python3", "-c", script], cwd=EXAMPLES.parent / "build" / "python", check=True)


def test_tune():
    report = cubesim.tune(m=64, n=256, k=256, top=2)
    assert len(report.best) == 2 and report.cycles <= report.default["cycles"]


def test_calls_from_several_threads():
    def product(size):
        return (cubesim.matmul(whole(size, 64), whole(64, size))[0] == whole(size, 64) @ whole(64, size)).all()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(product, range(1, 40)))


def test_ctrl_c_interrupts_and_the_next_call_works():
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        cubesim.matmul(m=32768, n=32768, k=32768, timing_only=True)
    assert cubesim.matmul(m=8, n=8, k=8)[1].ok


def test_sweep_on_local_processes():
    cases = [{"name": "x", "m": 8, "n": 8, "k": 8}, {"a": whole(2, 3), "b": whole(4, 5)}]
    assert [(report.name, report.status) for report in cubesim.sweep(cases)] == [("x", "ok"), ("case 1", "error")]
    reports = cubesim.sweep(EXAMPLES / "layers.csv", timing_only=True, filter="decode|quant")
    assert [report.flops for report in reports] == [2 * 8 * 4096 * 1024, 2 * 256 * 1024 * 1024]


def test_a_sweep_has_the_command_lines_totals(tmp_path):
    model = EXAMPLES / "models" / "qwen3-32b.json"
    sweep = cubesim.sweep(model, tokens=[1, 2], tp=64, vary={"cores": [2, 4]}, filter="o_proj", timing_only=True)
    assert [point["values"] for point in sweep.summary["points"]] == [
        {"tokens": tokens, "cores": cores} for tokens in (1, 2) for cores in (2, 4)]
    assert [point["flops"] for point in sweep.summary["points"]][1:3] == [64 * 2 * m * 5120 * 128 for m in (1, 2)]
    assert "Left out" in str(sweep) and sweep[0].layer == "attention"
    with pytest.warns(UserWarning, match="--chip 910b3"):
        sweep = cubesim.sweep(EXAMPLES / "models" / "kernel_details.csv", timing_only=True)
    assert [(row.count, row.measured_us) for row in sweep] == [(2, 53), (1, 82)]
    assert sweep.summary["profile"]["gains"][0]["measured_us"] in (53, 82)
    (tmp_path / "w.csv").write_text("name,m,n,k,count\na,8,8,8,2\nb,8,8,8,3\n")
    for cases in (tmp_path / "w.csv", [{"m": 8, "n": 8, "k": 8, "count": count} for count in (2, 3)]):
        assert cubesim.sweep(cases).summary["flops"] == 5 * 2 * 8**3


def test_sweep_beside_a_thread_in_a_script_with_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text("""
import concurrent.futures, multiprocessing, threading
import cubesim

def keep_busy():
    while not done:
        cubesim.matmul(m=512, n=512, k=512, threads=1)
        started.set()

done, started = False, threading.Event()
threading.Thread(target=keep_busy).start()
started.wait()
with concurrent.futures.ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as forked:
    for executor in (None, forked):
        print(*[row.status for row in cubesim.sweep([{"m": 8, "n": 8, "k": 8}] * 2, executor)])
done = True
""")
    environment = {**os.environ, "PYTHONPATH": os.path.dirname(cubesim.__path__[0])}
    done = subprocess.run([sys.executable, tmp_path / "script.py"], env=environment, capture_output=True, timeout=120)
    assert done.stdout == b"ok ok\nok ok\n", done.stderr


def test_a_local_worker_that_dies_is_replaced():
    with contextlib.closing(LocalWorkers(1)) as workers:
        first = workers.submit(os.getpid).result()
        os.kill(first, signal.SIGKILL)
        assert workers.submit(os.getpid).result() != first
        with pytest.raises(BrokenExecutor, match="status 3"):
            workers.submit(os._exit, 3).result()
        last = workers.submit(os.getpid).result()
    with pytest.raises(ProcessLookupError):
        os.kill(last, 0)


class Fatal:
    """Ends the process that unpickles it."""

    def __reduce__(self):
        return os._exit, (1,)


def test_a_row_that_kills_its_worker_loses_no_other(monkeypatch):
    monkeypatch.setattr("cubesim._options.to_raw", lambda value: value)
    cases = [{"m": 8, "n": 8, "k": 8}, {"a": Fatal(), "b": (8, 8)}, {"m": 8, "n": 8, "k": 8}]
    rows = cubesim.sweep(cases, threads=1)
    assert [row.status for row in rows] == ["ok", "error", "ok"] and "died" in rows[1].error
    # This executor does not outlive a worker, but what it had finished is kept.
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as executor:
        assert [row.status for row in cubesim.sweep(cases, executor)] == ["ok", "error", "error"]


def test_sweep_on_dask_survives_the_loss_of_a_worker():
    distributed = pytest.importorskip("distributed")
    cases = [{"m": 2048 + 16 * i, "n": 2048, "k": 4096, "timing_only": True} for i in range(24)]
    cluster = distributed.LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, distributed.Client(cluster) as client, ThreadPoolExecutor(1) as background:
        victim = min(client.run(os.getpid).values())
        running = background.submit(cubesim.sweep, cases, executor=client)
        while not running.done() and not any(client.processing().values()):
            time.sleep(0.005)
        os.kill(victim, signal.SIGKILL)
        assert not running.done()
        assert [report.cycles for report in running.result(120)] == [report.cycles for report in cubesim.sweep(cases)]


def test_cxx_takes_arrays_and_lists_of_macros_and_cannot_harm_the_interpreter():
    kernels = EXAMPLES.parent / "tests" / "end_to_end" / "cxx" / "kernels.cpp"
    x = np.arange(256, dtype=np.float32)
    outputs, report = cubesim.run(kernels, {"x": x, "n": 256}, kernel="copy", blocks=2, define=["CHUNK=128"])
    assert outputs["y"].tolist() == x.tolist() and sum(cost["count"] for cost in report["lines"]) == 4
    for how in (0, 3, 4):
        assert cubesim.run(kernels, {"how": how}, kernel="misbehaves")[1].status == "failed"
    with pytest.raises(cubesim.Refusal, match="does not have Foo"):
        cubesim.run(kernels, {"how": 8}, kernel="misbehaves")
