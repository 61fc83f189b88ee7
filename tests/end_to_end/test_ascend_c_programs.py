"""Whole programs in Ascend C: the examples, their mistakes, several cores, the host's calls, and what is refused."""

import re

import numpy as np
import pytest

from command import EXAMPLES, cubesim, refusal, report

ADD, GEMM, MATMUL = (EXAMPLES / "ascend_c" / name for name in ("add_queues.asc", "gemm_static.cpp",
                                                               "matmul_queues.cpp"))


def arguments(**values):
    return [text for name, value in values.items() for text in ("--arg", f"{name}={value}")]


def add_flags(length, blocks):
    vector = f"f32[{length}]"
    return ["--kernel", "add_queues", "--blocks", blocks, *arguments(x=vector, y=vector, z=vector, length=length),
            "--expect", "z=x+y"]


def gemm_flags(m, n, k, blocks):
    return ["--blocks", blocks, *arguments(a=f"f16[{m},{k}]", bt=f"f16[{n},{k}]", c=f"f16[{m},{n}]", m=m, n=n, k=k),
            "--expect", "c=matmul(a,bt.T)"]


def matmul_flags(m, n, k, blocks):
    return ["--blocks", blocks, *arguments(a=f"f16[{m},{k}]", b=f"f16[{k},{n}]", c=f"f32[{m},{n}]", m=m, n=n, k=k),
            "--expect", "c=matmul(a,b)"]


def test_the_adders_own_main():
    assert "add_queues: 0 of 65536 wrong" in cubesim("run", ADD, "--strict").stdout


@pytest.mark.parametrize("program, flags", [
    *[(ADD, add_flags(*size)) for size in ((1024, 1), (5 * 3072, 3), (3 * 51200, 50))],
    *[(GEMM, gemm_flags(*size)) for size in ((128, 256, 256, 1), (256, 512, 512, 4), (384, 512, 768, 5))],
    *[(MATMUL, matmul_flags(*size)) for size in ((64, 64, 64, 1), (192, 256, 320, 4), (128, 448, 192, 30))]])
def test_the_examples_pass(program, flags):
    assert report("run", program, "--strict", *flags)["findings"] == []


SYNC_CALL = re.compile(r"^\s*(?:\w+ = )?(?:(?:Set|Wait)Flag<.*|[\w.]+\.(?:EnQue|DeQue<\w+>|FreeTensor)\(.*);$")


def without_each_call(program, folder):
    """A copy that skips the call on the line that the argument `skipped` gives, so that it is compiled only once."""
    lines = program.read_text().split("static uint8_t* ToDevice")[0].splitlines()
    calls = [number for number, line in enumerate(lines, 1) if SYNC_CALL.match(line)]
    for number in calls:
        lines[number - 1] = f"if (g_skipped != {number}) {lines[number - 1]}"
    text = re.sub(r"(__global__[^{]*)\) \{", r"\1, int skipped) { g_skipped = skipped;", "\n".join(lines))
    copy = folder / program.name
    copy.write_text("static int g_skipped; " + text)
    return copy, calls


def lines_of(finding):
    return {frame["line"] for place in finding["places"] for frame in [place, *place.get("callers", [])]}


# For the line of each call: the kind of finding that its loss gives, and lines that the finding names.
LOSSES = {
    ADD: (add_flags(4096, 1), {40: ("flag", 44), 47: ("flag", 52), 48: ("deadlock", 37), 54: ("deadlock", 45)}),
    MATMUL: (matmul_flags(64, 192, 192, 1), {38: ("flag", 39), 39: ("flag", 41), 41: ("deadlock", 30), 50: ("flag", 56),
                                             66: ("flag", 71), 67: ("deadlock", 48), 77: ("deadlock", 57),
                                             78: ("deadlock", 57)}),
    GEMM: (gemm_flags(256, 256, 768, 1), {
        32: ("race", 39, 47), 44: ("deadlock", 46), 46: ("race", 39, 47), 48: ("deadlock", 32), 63: ("deadlock", 76),
        64: ("deadlock", 32), 66: ("deadlock", 72), 72: ("race", 47, 88), 76: ("race", 39, 77), 79: ("deadlock", 80),
        80: ("race", 39, 77), 82: ("deadlock", 76), 84: ("deadlock", 85), 85: ("race", 47, 88), 89: ("deadlock", 72),
        94: ("flag", 82), 95: ("flag", 48), 97: ("flag", 89)}),
}


@pytest.mark.parametrize("program", LOSSES, ids=lambda program: program.stem)
def test_losing_any_flag_or_queue_call_is_caught(program, tmp_path):
    flags, losses = LOSSES[program]
    copy, calls = without_each_call(program, tmp_path)
    assert calls == sorted(losses)
    for line, (kind, *named) in losses.items():
        findings = report("run", copy, "--strict", *flags[:-2], "--arg", f"skipped={line}", status=1)["findings"]
        assert any(one["kind"] == kind and lines_of(one) >= set(named) for one in findings), (line, findings)


def write(folder, text):
    (folder / "k.cpp").write_text(text)
    return folder / "k.cpp"


# Each comment starts a case: what is found or refused at that line, and a part of the message.
MISTAKES = """
#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __mix__(1, 2) void k(__gm__ float* x, int line) {
  GlobalTensor<float> gm;
  gm.SetGlobalBuffer(x + 1024 * GetSubBlockIdx());
  TPipe pipe;
  TQue<TPosition::VECIN, 1> in, other, unset;
  pipe.InitBuffer(in, 2, 256);
  pipe.InitBuffer(other, 1, 256);
  LocalTensor<float> t = in.AllocTensor<float>(), u = in.AllocTensor<float>(), c(TPosition::CO1, 0, 0);
  LocalTensor<half> l1(TPosition::A1, 0, 0), a(TPosition::A2, 0, 0), b(TPosition::B2, 0, 0);
  const auto drain = [] { PipeBarrier<PIPE_ALL>(); };
  const auto product = [&](uint16_t m, uint16_t k) {
    Fill(b, {1, 8, 0, 1}), drain(), Mmad(c, a, b, {m, 32, k, 0, false, true}), drain();
  };
  LoadData3DParamsV2<half> p;
  p.l1H = 1, p.l1W = p.mExtension = 32, p.channelSize = p.kExtension = 64;
  if ASCEND_IS_AIV {
    if (GetSubBlockIdx() == 1) return;
    CASE in.AllocTensor<float>();  // deadlock: all 2 of this queue's buffers are in use
    CASE in.DeQue<float>();  // flag: DeQue finds the queue empty
    CASE in.EnQue(t), in.EnQue(u);  // flag: full, at its depth of 1
    CASE in.FreeTensor(t), in.FreeTensor(t);  // flag: has been freed
    CASE other.EnQue(t);  // flag: not this queue's
    CASE in.EnQue(t);  // flag: left set
    CASE unset.AllocTensor<float>();  // bounds: InitBuffer
    CASE pipe.InitBuffer(unset, 62, 32);  // limit: at most 64 buffers
    CASE Abs(LocalTensor<float>(), t, 8);  // bounds: in no buffer
    CASE Abs(t[1], u, 8);  // alignment: multiple of 32
    CASE ascendc_assert(line < 0, "%d", line);  // scalar: `line < 0` does not hold
    CASE DataCopy(t, gm, 64), Abs(u, t, 64);  // race: RAW race in UB
    CASE Duplicate(t, 1, 64), DataCopy(gm, t, 64);  // race: RAW race in UB
    CASE gm.SetValue(0, t.GetValue(0));  // unwritten: reads an undefined value
    CASE DataCopyPad(t, gm, {1, 20, 0, 0, 0}, {false, 0, 3, 0}), drain(), DataCopy(gm, t, 8);  // unwritten: padding
    CASE Duplicate(t, 1, 60), WholeReduceSum(u, t, 64, 1, 1, 1, 8), gm.SetValue(0, u(0));  // unwritten: undefined
    CASE Select(t, l1, t, 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64, 1, {1, 1, 1, 8, 8, 8});  // refused: Select
    CASE RepeatReduceSum<float, false>(t, u, 1, 0, 0, 1, 1, 8);  // refused: AscendC::RepeatReduceSum
    CASE Cast(t.ReinterpretCast<int8_t>(), u, RoundMode::CAST_RINT, 8);  // refused: conversion from f32 to s8
  } else {
    Fill(l1, {1, 256, 0, 1}), Fill(a, {1, 2, 0, 1}), PipeBarrier<PIPE_ALL>();
    CASE product(32, 16), Fixpipe(gm, c, {32, 32, 48, 32, false});  // pitch: at a pitch of 48
    CASE LoadData(a, l1, p), product(32, 32), Fixpipe(gm, c, {32, 32, 32, 32, false});  // pitch: at a pitch of 64
    CASE product(32, 32), Fixpipe(gm, c, {32, 32, 32, 32, false});  // unwritten: nothing wrote
    CASE product(32, 16), Fixpipe(l1, c, {32, 32, 32, 32, false});  // shape: quantPre
    CASE SetFlag<HardEvent::M_MTE1>(0);  // flag: sets the flag cube -> mte1, 0 again
    CASE p.filterW = 3, LoadData(a, l1, p);  // refused: convolutions
    CASE LoadData(a, l1, LoadData2DParamsV2());  // refused: LoadData2DParamsV2
    CASE Fixpipe(gm, c, {32, 32, 32, 0, false});  // refused: dstStride = 0
  }
}
""".replace("CASE", "if (line == __LINE__)")


@pytest.fixture(scope="module")
def mistakes(tmp_path_factory):
    return write(tmp_path_factory.mktemp("mistakes"), MISTAKES)


@pytest.mark.parametrize("line, kind, text", [(number, *found.groups()) for number,
                                              line in enumerate(MISTAKES.split("\n"), 1)
                                              if (found := re.search(r"// (\w+): (.*)", line))])
def test_a_mistake_is_told_at_its_line(mistakes, line, kind, text):
    flags = ["run", mistakes, "--blocks", 1, "--strict", *arguments(x="f32[2048]", line=line)]
    if kind == "refused":
        message = refusal(*flags)
        assert text in message and f"k.cpp:{line}" in message
        return
    findings = report(*flags, status=1)["findings"]
    assert any(one["kind"] == kind and text in one["message"] and line in lines_of(one) for one in findings), findings


WORKSPACE = """
#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __vector__ void k(__gm__ float* work, __gm__ float* out, int loaded, int summed) {
  GlobalTensor<float> staged, sum;
  staged.SetGlobalBuffer(work);
  sum.SetGlobalBuffer(out);
  const LocalTensor<float> row(TPosition::VECOUT, 0, 64), again(TPosition::VECIN, 256, 64);
  Duplicate(row, 1, 40), PipeBarrier<PIPE_ALL>();
  DataCopy(staged, row, 64), PipeBarrier<PIPE_ALL>();
  DataCopy(again, staged[loaded], 64), PipeBarrier<PIPE_ALL>();
  WholeReduceSum(row, again, summed, 1, 1, 1, 8);
  sum(0) = row(0);
}
"""


@pytest.mark.parametrize("loaded, summed, severities", [(0, 40, ["warning"]), (0, 41, ["error", "warning"]),
                                                        (64, 40, ["error"])])
def test_unwritten_bytes_may_pad_a_workspace(tmp_path_factory, loaded, summed, severities):
    flags = arguments(work="f32[128]", out="f32[1]", loaded=loaded, summed=summed)
    ran = report("run", write(tmp_path_factory.getbasetemp(), WORKSPACE), "--blocks", 1, *flags,
                 status=int("error" in severities))
    assert [(one["kind"], one["severity"]) for one in ran["findings"]] == [("unwritten", one) for one in severities]


@pytest.mark.parametrize("text, name", [('#include "lib/matmul_intf.h"', "lib/matmul_intf.h"),
                                        ("void f() { GET_TILING_DATA(a, b); }", "GET_TILING_DATA"),
                                        ("AscendC::TQue<AscendC::TPosition::VECIN, 0> queue;", "depth 0")])
def test_what_is_out_of_scope_is_refused_by_name(tmp_path, text, name):
    message = refusal("run", write(tmp_path, f'#include "kernel_operator.h"\n{text}\nint main() {{}}\n'))
    assert name in message and "k.cpp:2" in message


HOST = """
#include "acl/acl_rt.h"
#include "kernel_operator.h"
#include "opdev/bfloat16.h"
#include "opdev/fp16_t.h"
#include "runtime/rt_ffts.h"
#include "tiling/platform/platform_ascendc.h"
#include "utils/debug/asc_printf.h"
using namespace AscendC;

// Each vector core writes its row. Its cube core copies both rows on. Then each vector core reads another block's copy.
__global__ __mix__(1, 2) void relay(GM_ADDR memory) {
  GlobalTensor<int32_t> rows;
  rows.SetGlobalBuffer(reinterpret_cast<int32_t*>(memory));
  const int64_t all = 2 * GetBlockNum(), own = GetBlockIdx();
  if ASCEND_IS_AIV {
    const LocalTensor<int32_t> row(TPosition::VECOUT, 0, 8);
    Duplicate(row, own * 100 + GetSubBlockIdx() * 10 + GetSubBlockNum(), 8);
    PipeBarrier<PIPE_ALL>();
    DataCopy(rows[8 * own], row, 8);
    CrossCoreSetFlag<2, PIPE_MTE3>(1);
    SyncAll<false>();
    DataCopy(row, rows[8 * (all + (own + 2) % all)], 8);
    SyncAll();
    DataCopy(rows[8 * (all + own)], row, 8);
    if (own == 1) printf("core %d of %.1f\\n", int(own), half(all));
  } else {
    const LocalTensor<int32_t> both(TPosition::A1, 0, 16);
    CrossCoreWaitFlag(1);
    DataCopy(both, rows[16 * own], 16);
    SetFlag<HardEvent::MTE2_MTE3>(0);
    WaitFlag<HardEvent::MTE2_MTE3>(0);
    DataCopy(rows[8 * all + 16 * own], both, 16);
    SyncAll<false>();
  }
}

int main() {
  aclrtContext context = nullptr;
  aclrtStream stream = nullptr;
  void *device = nullptr, *host = nullptr, *flags = nullptr;
  uint64_t address = 0;
  uint32_t bytes = 0;
  int failed = aclInit(nullptr) | aclrtSetDevice(0) | aclrtCreateContext(&context, 0) | aclrtCreateStream(&stream);
  failed |= aclrtMalloc(&device, 400, ACL_MEM_MALLOC_NORMAL_ONLY) | aclrtMallocHost(&host, 800);
  failed |= aclrtGetHardwareSyncAddr(&flags) | rtGetC2cCtrlAddr(&address, &bytes) | aclrtMemset(device, 400, 1, 400);
  relay<<<3, nullptr, stream>>>(static_cast<uint8_t*>(device));
  failed |= aclrtMemcpyAsync(host, 800, device, 400, ACL_MEMCPY_DEVICE_TO_HOST, stream) | aclrtSynchronizeDevice();
  std::printf("rows");
  for (int row = 0; row < 13; ++row) std::printf(" %d", static_cast<int32_t*>(host)[8 * row + 3]);
  const auto* chip = platform_ascendc::PlatformAscendCManager::GetInstance();
  std::printf("\\ncores %u %u\\n", chip->GetCoreNumAic(), chip->GetCoreNumAiv());
  std::printf("numbers %x %g %g %g\\n", aclFloatToFloat16(1.5f), aclFloat16ToFloat(0xC100), float(op::fp16_t(2049)),
              float(op::bfloat16(259)));
  std::printf("good %d %d\\n", failed, flags != nullptr && address != 0 && aclGetRecentErrMsg() == nullptr);
  std::printf("bad %d", aclrtMemcpy(host, 800, device, 401, ACL_MEMCPY_DEVICE_TO_HOST) != ACL_SUCCESS);
  std::printf(" %d", aclrtMemcpy(device, 8, host, 9, ACL_MEMCPY_HOST_TO_DEVICE) != ACL_SUCCESS);
  std::printf(" %d %d\\n", aclrtMemset(device, 800, 0, 800) != ACL_SUCCESS, aclrtFree(host) != ACL_SUCCESS);
  return aclrtFree(device) | aclrtFreeHost(host) | aclrtDestroyContext(context) | aclrtResetDevice(0) | aclFinalize();
}
"""


def test_a_host_and_three_blocks_that_meet(tmp_path):
    done = cubesim("run", write(tmp_path, HOST), "--strict", "--chip", "910b3")
    written = np.array([2, 112, 202, 312, 402, 512])
    rows = [*written, *np.roll(written, -2), 0x01010101]
    assert done.stdout.splitlines()[:6] == ["core 1 of 6.0", "rows " + " ".join(map(str, rows)), "cores 20 40",
                                            "numbers 3e00 -2.5 2048 260", "good 0 1", "bad 1 1 1 1"]
    assert "aclrtMemcpy copies nothing" in done.stderr


HINTED = """
#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __vector__ void k(__gm__ float* x, int hint) {
  GlobalTensor<float> gm;
  gm.SetGlobalBuffer(x);
  if (hint == 1) gm.SetL2CacheHint<CacheRwMode::WRITE>(CacheMode::CACHE_MODE_DISABLE);
  if (hint == 2) gm.SetL2CacheHint(CacheMode::CACHE_MODE_DISABLE);
  for (uint32_t i = 0; i < 4; ++i) DataCopy(LocalTensor<float>(TPosition::VECIN, i * 4096, 1024), gm[1024], 1024);
}
"""


@pytest.mark.parametrize("hint, fetches", [(0, 1), (1, 1), (2, 4)])
def test_a_hint_takes_reads_past_l2(tmp_path_factory, hint, fetches):
    program = write(tmp_path_factory.getbasetemp(), HINTED)
    ran = report("run", program, "--blocks", 1, *arguments(x="f32[2048]", hint=hint))
    assert ran["traffic"]["hbm_read"] == fetches * 4096


PAIRED = """
#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __mix__(1, 2) void k(__gm__ int32_t* x, int awaited) {
  GlobalTensor<int32_t> gm;
  gm.SetGlobalBuffer(x);
  if ASCEND_IS_AIV {
    const LocalTensor<int32_t> row(TPosition::VECOUT, 0, 8);
    Duplicate(row, 5 + GetSubBlockIdx(), 8), PipeBarrier<PIPE_ALL>();
    DataCopy(gm[8 * GetSubBlockIdx()], row, 8);
    CrossCoreSetFlag<4, PIPE_MTE3>(3);
  } else {
    CrossCoreWaitFlag<4, PIPE_S>(3 + 16 * awaited);
    gm.SetValue(16, gm.GetValue(8));
    CrossCoreWaitFlag<4, PIPE_S>(3 + 16 * (1 - awaited));
  }
}
"""


def test_a5_waits_for_one_vector_core(tmp_path):
    flags = ["run", write(tmp_path, PAIRED), "--chip", "950pr", "--blocks", 1, "--strict", "--arg", "x=s32[17]"]
    cubesim(*flags, "--arg", "awaited=1", "--save", f"x={tmp_path / 'x.npy'}")
    assert list(np.load(tmp_path / "x.npy")) == [5] * 8 + [6] * 9
    assert [one["kind"] for one in report(*flags, "--arg", "awaited=0", status=1)["findings"]] == ["race"]
