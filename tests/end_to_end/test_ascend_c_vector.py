"""Ascend C's calls on a vector core, against NumPy and the manual's formulas for where elements lie."""

import numpy as np
import pytest
from numpy import float16, float32, int8, int16, int32, int64, uint8, uint16, uint32

from ascend_c_bench import Bench

BENCH = Bench("vector")


def lanes_at(tensor, lanes, repeat, block_stride, repeat_stride):
    block = 32 // tensor.values.itemsize
    return (repeat * repeat_stride + lanes // block * block_stride) * block + lanes % block


def lanes_of(low, high=0):
    return np.array([lane for lane in range(128) if (low | high << 64) >> lane & 1])


BINARY = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide, "Max": np.maximum, "Min": np.minimum,
          "And": np.bitwise_and, "Or": np.bitwise_or}


@BENCH.case(*[(name, float32) for name in list(BINARY)[:6]], ("Add", float16), ("Mul", int32), ("Max", int16),
            ("And", uint16), ("Or", int16))
def binary(case, name, dtype):
    a, b, out = (case.local(case.numbers(dtype, 600, low=1, high=99)) for _ in range(3))
    case.run(f"{name}({out}, {a}, {b}, 203)", f"{name}({out}[256], {a}, {b}, 40, 2, BinaryRepeatParams())")
    out.values[:203] = BINARY[name](a.values, b.values)[:203]
    for repeat in range(2):
        at = lanes_at(out, np.arange(40), repeat, 1, 8)
        out.values[256 + at] = BINARY[name](a.values[at], b.values[at])


WITH_SCALAR = {"Adds": lambda x, s, d: x + s, "Muls": lambda x, s, d: x * s, "Maxs": lambda x, s, d: np.maximum(x, s),
               "Mins": lambda x, s, d: np.minimum(x, s), "LeakyRelu": lambda x, s, d: np.where(x < 0, x * s, x),
               "Axpy": lambda x, s, d: d + x * s, "ShiftLeft": lambda x, s, d: x << s}


@BENCH.case(*[(name, float32, 2.5) for name in list(WITH_SCALAR)[:6]], ("Muls", float16, 0.5),
            ("Adds", int32, 2**30 + 1),
            ("ShiftLeft", int16, 3))
def with_scalar(case, name, dtype, scalar):
    x, out = (case.local(case.numbers(dtype, 900)) for _ in range(2))
    case.run(f"{name}({out}, {x}, {scalar}, 77)", f"{name}({out}[128], {x}, {scalar}, 50, 2, {{2, 1, 16, 8}})")
    out.values[:77] = WITH_SCALAR[name](x.values, dtype(scalar), out.values)[:77]
    for repeat in range(2):
        to, at = 128 + lanes_at(out, np.arange(50), repeat, 2, 16), lanes_at(x, np.arange(50), repeat, 1, 8)
        out.values[to] = WITH_SCALAR[name](x.values[at], dtype(scalar), out.values[to])


UNARY = {"Exp": np.exp, "Ln": np.log, "Abs": np.abs, "Relu": lambda x: np.maximum(x, 0), "Sqrt": np.sqrt,
         "Rsqrt": lambda x: 1 / np.sqrt(x), "Reciprocal": np.reciprocal}


@BENCH.case(*[(name,) for name in UNARY])
def unary(case, name):
    x = case.local(case.numbers(float16, 256, low=-9 if name in ("Abs", "Relu", "Exp") else 1, high=9))
    out = case.local(case.numbers(float16, 256))
    case.run(f"{name}({out}, {x}, 100)", f"{name}({out}[128], {x}, 128, 1, UnaryRepeatParams())")
    wanted = UNARY[name](x.values.astype(np.float64)).astype(float16)
    out.values[:100], out.values[128:] = wanted[:100], wanted[:128]


@BENCH.case((float32, 2**64 - 1, 0, (1, 1, 0, 8, 8, 1)),  # each row over its own block of b
            (float32, 2**64 - 1, 0, (1, 1, 1, 8, 8, 0)),  # every row over one row of b
            (float32, 0x00FF00FF00FF00F5, 7, (2, 1, 3, 16, 9, 24)),
            (float16, 0xAAAA, 0x8000000000000001, (1, 2, 1, 10, 16, 8)),
            (float16, 0x1F, 0, (4, 4, 4, 1, 2, 3)),
            (float32, 2**64 - 1, 0, (3, 1, 1, 1, 8, 8)))  # the repeats interleave
def bits_and_strides(case, dtype, low, high, strides):
    out, a, b = tensors = [case.local(case.numbers(dtype, 1024)) for _ in range(3)]
    case.run(f"uint64_t mask[2] = {{{low}u, {high}u}}", f"Sub({out}, {a}, {b}, mask, 3, {{{str(strides)[1:-1]}}})")
    lanes = lanes_of(low, high if dtype == float16 else 0)
    for repeat in range(3):
        to, left, right = (lanes_at(one, lanes, repeat, strides[i], strides[3 + i]) for i, one in enumerate(tensors))
        out.values[to] = a.values[left] - b.values[right]


@BENCH.case()
def repeats_that_accumulate(case):
    total, rows = case.local(case.numbers(float32, 64)), case.local(case.numbers(float32, 320))
    case.run(f"Add({total}, {rows}, {total}, 64, 5, {{1, 1, 1, 0, 8, 0}})")
    total.values += rows.values.reshape(5, 64).sum(0)


@BENCH.case()
def the_cores_mask(case):
    x, out = case.local(case.numbers(float32, 1024)), case.local(case.numbers(float32, 1024))

    def double(at):
        return f"Muls<float, false>({out}[{at}], {x}, 2, MASK_PLACEHOLDER, 1, {{}})"
    case.run("SetVectorMask<float>(5)", double(0),
             "SetVectorMask<float>(0, 0x30)", double(64),
             f"Abs({out}[128], {x}, 3, 1, {{}})", double(192),  # a call's mask stays
             "ResetMask()", double(256),
             "SetVectorMask<float>(5)", f"Abs({out}[320], {x}, 8)", double(384),  # a count leaves it full
             "SetMaskCount()", "SetVectorMask<float, MaskMode::COUNTER>(150)", double(448),
             f"Muls({out}[640], {x}, 2, 70, 9, {{1, 1, 16, 8}})",
             "SetMaskNorm()", "SetVectorMask<float>(2)", "InitSocState()", double(896))
    for at, lanes in {0: range(5), 64: [4, 5], 192: range(3), 256: range(64), 384: range(64), 448: range(150),
                      640: range(64), 896: range(64)}.items():
        out.values[at + np.array(lanes)] = 2 * x.values[lanes]
    out.values[128:131], out.values[320:328] = abs(x.values[:3]), abs(x.values[:8])
    out.values[768:774] = 2 * x.values[64:70]


@BENCH.case(("NONE", [2, -2, 4, 1, -1]), ("RINT", [2, -2, 4, 1, -1]), ("FLOOR", [2, -3, 3, 1, -2]),
            ("CEIL", [3, -2, 4, 2, -1]), ("ROUND", [3, -3, 4, 1, -1]), ("TRUNC", [2, -2, 3, 1, -1]))
def rounding(case, mode, wanted):
    x, out = case.local(float32([2.5, -2.5, 3.5, 1.25, -1.25])), case.local(np.zeros(8, int32))
    case.run(f"Cast({out}, {x}, RoundMode::CAST_{mode}, 5)")
    out.values[:5] = wanted


@BENCH.case()
def casts_at_the_edges(case):
    x, halves = case.local(float32([2048.5, 2050.5, 1e6])), case.local(np.zeros(32, float16))
    large, small = case.local(float16([300, -300, 5, -3])), case.local(np.zeros(4, int8))
    nibbles, brain = case.local(np.zeros(2, uint8), "int4b_t"), case.local(np.zeros(2, uint16), "bfloat16_t")
    case.run(f"Cast({halves}, {x}, RoundMode::CAST_ODD, 2)", f"Cast({halves}[16], {x}, RoundMode::CAST_NONE, 3)",
             f"Cast({small}, {large}, RoundMode::CAST_RINT, 4)", f"Cast({nibbles}, {large}, RoundMode::CAST_RINT, 4)",
             f"Cast({brain}, {x}, RoundMode::CAST_CEIL, 1)")
    halves.values[:2], halves.values[16:19] = [2050, 2050], [2048, 2050, np.inf]
    small.values[:], nibbles.values[:], brain.values[0] = [127, -128, 5, -3], [0x87, 0xD5], 0x4501


@BENCH.case((float16, float32, 64, (1, 1, 4, 8)), (float32, float16, 64, (2, 1, 16, 4)),
            (float16, int8, 128, (1, 2, 8, 8)),
            (int64, int32, 32, (1, 1, 8, 4)))
def cast_repeats(case, to, source, lanes, strides):
    x, out = case.local(case.numbers(source, 1024)), case.local(case.numbers(to, 1024))
    case.run(f"Cast({out}, {x}, RoundMode::CAST_NONE, {lanes}, 3, {{{str(strides)[1:-1]}}})")
    for repeat in range(3):
        at = lanes_at(x, np.arange(lanes), repeat, strides[1], strides[3])
        out.values[lanes_at(out, np.arange(lanes), repeat, strides[0], strides[2])] = x.values[at]


@BENCH.case((float16, -1.5), (uint32, 2**32 - 2))
def duplicate(case, dtype, value):
    out = case.local(case.numbers(dtype, 1024))
    case.run(f"Duplicate({out}, {value}, 21)", f"Duplicate({out}[32], {value}, 40, 2, 2, 20)")
    out.values[:21] = value
    for repeat in range(2):
        out.values[32 + lanes_at(out, np.arange(40), repeat, 2, 20)] = value


@BENCH.case()
def copy(case):
    x, out = case.local(case.numbers(int16, 512)), case.local(case.numbers(int16, 1024))
    case.run(f"Copy({out}, {x}, 100, 3, {{1, 0, 9, 2}})")
    for repeat in range(3):
        out.values[lanes_at(out, np.arange(100), repeat, 1, 9)] = x.values[lanes_at(x, np.arange(100), repeat, 0, 2)]


@BENCH.case((float32, 1, 8), (float16, 2, 16), (float16, 3, 1))
def brcb(case, dtype, block_stride, repeat_stride):
    x, out = case.local(case.numbers(dtype, 24, high=99)), case.local(case.numbers(dtype, 1024))
    case.run(f"Brcb({out}, {x}, 3, {{{block_stride}, {repeat_stride}}})")
    for i, value in enumerate(x.values):
        out.values.reshape(-1, 32 // x.values.itemsize)[i // 8 * repeat_stride + i % 8 * block_stride] = value


FOLDS = {"Sum": np.sum, "Max": np.max, "Min": np.min}


@BENCH.case(("Sum", float32, 2**64 - 1, 1, 1, 8), ("Sum", float16, 2**100 - 1, 3, 2, 16),
            ("Max", float32, 0xF0F1, 2, 1, 4),
            ("Min", float16, 2**128 - 1, 1, 1, 0), ("Max", float32, 2**20 - 1, 1, 0, 1))
def whole_reduce(case, name, dtype, bits, out_stride, block_stride, repeat_stride):
    x, out = case.local(case.numbers(dtype, 1200, -20, 20)), case.local(case.numbers(dtype, 64))
    order = "" if name == "Sum" else ", ReduceOrder::ORDER_ONLY_VALUE"
    rest = f"mask, 4, {out_stride}, {block_stride}, {repeat_stride}{order})"
    case.run(f"uint64_t mask[] = {{{bits % 2**64}u, {bits >> 64}u}}", f"WholeReduce{name}({out}[3], {x}, {rest}",
             f"ReduceRepeat<ReduceType::{name.upper()}>({out}[32], {x}, {rest}")
    for repeat in range(4):
        lanes = x.values[lanes_at(x, lanes_of(bits), repeat, block_stride, repeat_stride)]
        out.values[[3 + repeat * out_stride, 32 + repeat * out_stride]] = FOLDS[name](lanes)


@BENCH.case(("Max", float32, uint32), ("Min", float16, uint16))
def reduce_with_index(case, name, dtype, index_type):
    lanes = 256 // np.dtype(dtype).itemsize
    x = case.local(case.numbers(dtype, 3 * lanes, -20, 20))
    first, second, only = (case.local(case.numbers(dtype, 16)) for _ in range(3))
    case.run(f"WholeReduce{name}({first}, {x}, 50, 3, 1, 1, 8)",
             f"WholeReduce{name}({second}, {x}, 50, 3, 2, 1, 8, ReduceOrder::ORDER_INDEX_VALUE)",
             f"WholeReduce{name}({only}, {x}, 50, 3, 1, 1, 8, ReduceOrder::ORDER_ONLY_INDEX)")
    rows = x.values.reshape(3, lanes)[:, :50]
    values, indices = FOLDS[name](rows, 1), (np.argmax if name == "Max" else np.argmin)(rows, 1)
    first.values[0:6:2], first.values.view(index_type)[1:6:2] = values, indices
    second.values[1:12:4], second.values.view(index_type)[0:12:4] = values, indices
    only.values.view(uint32)[:3] = indices


@BENCH.case(("Sum", float32, 64, 1, 1, 8), ("Max", float16, 128, 2, 2, 16), ("Min", float32, 21, 1, 1, 3))
def block_reduce(case, name, dtype, lanes, out_stride, block_stride, repeat_stride):
    x, out = case.local(case.numbers(dtype, 1024, 1, 50)), case.local(case.numbers(dtype, 128))
    rest = f"{out_stride}, {block_stride}, {repeat_stride})"
    case.run(f"BlockReduce{name}({out}, {x}, 3, {lanes}, {rest}",
             f"ReduceDataBlock<ReduceType::{name.upper()}>({out}[64], {x}, {lanes}, 3, {rest}")
    block = 32 // x.values.itemsize
    for repeat in range(3):
        row = x.values[lanes_at(x, np.arange(lanes), repeat, block_stride, repeat_stride)]
        for j in range(-(-lanes // block)):
            out.values[8 * repeat * out_stride + j + np.array([0, 64])] = FOLDS[name](row[j * block:(j + 1) * block])


@BENCH.case()
def reduce_in_counter_mode(case):
    x, out = case.local(case.numbers(float32, 192, 1, 9)), case.local(case.numbers(float32, 8))
    case.run("SetMaskCount()", f"WholeReduceSum({out}, {x}, 150, 1, 1, 1, 8)")
    out.values[:3] = np.add.reduceat(x.values[:150], [0, 64, 128])


@BENCH.case(("gm", "local"), ("local", "gm"), ("local", "local"))
def data_copy(case, source, destination):
    x, out = getattr(case, source)(case.numbers(int16, 512)), getattr(case, destination)(case.numbers(int16, 512))
    case.run(f"DataCopy({out}, {x}, {{3, 2, 1, 4}})", f"DataCopy({out}[320], {x}, 47)",
             "DataCopyParams one; one.blockLen = 1; one.blockCount = 2; one.srcGap = 2",
             f"DataCopy({out}[400], {x}, one)")
    for run in range(3):
        out.values[run * 96:][:32] = x.values[run * 48:][:32]
    out.values[320:352], out.values[400:416], out.values[416:432] = x.values[:32], x.values[:16], x.values[48:64]


@BENCH.case(("Add", float32, np.add), ("Max", int16, np.maximum))
def atomic_store(case, name, dtype, function):
    x, out = case.local(case.numbers(dtype, 64)), case.gm(case.numbers(dtype, 192))
    case.run(f"SetAtomic{name}<decltype({x})::PrimType>()", f"DataCopy({out}, {x}, 32)",
             f"DataCopyPad({out}[64], {x}, DataCopyExtParams(1, 12, 0, 0, 0))", "DisableDmaAtomic()",
             f"DataCopy({out}[128], {x}, 32)")
    few = 12 // x.values.itemsize
    out.values[:32] = function(out.values[:32], x.values[:32])
    out.values[64:64 + few] = function(out.values[64:64 + few], x.values[:few])
    out.values[128:160] = x.values[:32]


@BENCH.case(("{true, 2, 3, 7.5}", 2, 7.5), ("{false, 0, 9, 7.5}", 0, -4), ("{true, 0, 0, 7.5}", 0, "first"),
            ("bits", 2, 1))
def padded_load(case, padding, left, filler):
    x, out = case.gm(case.numbers(float16, 128, 10, 99)), case.local(case.numbers(float16, 256))
    call = "DataCopyParams(3, 42, 6, 1), {true, 2, 3, 0x3c00}" if padding == "bits" else "{3, 42, 6, 1, 0}, " + padding
    case.run("SetPadValue<half>(-4)", f"DataCopyPad({out}, {x}[1], {call})")
    for run in range(3):
        data = x.values[1 + 24 * run:][:21]
        out.values[48 * run:][:32] = data[0] if filler == "first" else filler
        out.values[48 * run + left:][:21] = data


@BENCH.case(("DataCopyExtParams(3, 37, 1, 5, 0)",), ("DataCopyParams(3, 37, 1, 5)",))
def store_of_bytes(case, params):
    x, out = case.local(case.numbers(float32, 128, 10, 99)), case.gm(case.numbers(float32, 64))
    case.run(f"DataCopyPad({out}[1], {x}, {params})")
    for run in range(3):
        out.values.view(uint8)[4 + 42 * run:][:37] = x.values.view(uint8)[96 * run:][:37]


@BENCH.case()
def scalars_wait_for_their_pipes(case):
    """It has no flag or barrier between the scalar unit and a pipe, nor within the vector pipe."""
    x, y = case.local(case.numbers(float32, 64)), case.local(case.numbers(float16, 16))
    source, out = case.gm(case.numbers(float16, 16)), case.gm(case.numbers(float16, 32))
    case.run(f"Adds({x}, {x}, 1, 64)", f"Mul({x}, {x}, {x}, 64)", f"{x}.SetValue(1, {x}.GetValue(2) + 1)",
             f"Adds({x}, {x}, {x}(1), 64)", f"DataCopy({y}, {source}, 16)", f"{y}(0) = {y}(5)", f"{y}(1) += 2",
             f"const float kept = {source}(3)", f"{y}(2) = kept * 2", f"DataCopy({out}, {y}, 16)", f"{y}(3) = 0",
             f"{out}.SetValue(16, {out}.GetValue(1))", f"{out}(17) = *{source}.GetPhyAddr(4)")
    x.values[:] = (x.values + 1)**2
    x.values[1] = x.values[2] + 1
    x.values += x.values[1]
    y.values[:] = source.values
    y.values[:3] = source.values[5], source.values[1] + 2, source.values[3] * 2
    out.values[:18] = [*y.values, y.values[1], source.values[4]]
    y.values[3] = 0


def expect_numbers(case, set_up, expressions):
    out = case.gm(np.full(len(expressions), -1, int64))
    case.run(*set_up, *(f"{out}.SetValue({i}, {text})" for i, (text, _) in enumerate(expressions)))
    out.values[:] = [wanted for _, wanted in expressions]


@BENCH.case()
def tensors_and_allocators(case):
    expect_numbers(case, ["LocalTensor<half> t(TPosition::VECIN, 64, 100)", "LocalMemAllocator<> ub",
                          "LocalMemAllocator<Hardware::L1> l1", "GlobalTensor<int4b_t> g",
                          "g.SetGlobalBuffer(reinterpret_cast<int4b_t*>(gm), 40)", "auto cut = t; cut.SetSize(7)"],
                   [("t[10].GetSize()", 90), ("t[10].GetPhyAddr()", 84), ("t.GetPhyAddr(3)", 70),
                    ("t.GetPosition()", 9),
                    ("t.ReinterpretCast<float>().GetSize()", 50), ("t.ReinterpretCast<int4b_t>()[8].GetPhyAddr()", 68),
                    ("cut.GetSize()", 7), ("g.GetSize()", 40), ("(GM_ADDR)g[10].GetPhyAddr() - gm", 5),
                    ("(ub.Alloc<float, 3>().GetPosition())", 11), ("ub.Alloc<half>(5).GetPhyAddr()", 12),
                    ("ub.GetCurAddr()", 22), ("(l1.Alloc<TPosition::B1, half, 8>().GetPosition())", 3),
                    ("(l1.Alloc<TPosition::C1, half>(8).GetPhyAddr())", 16), ("AlignUp(33, 16)", 48),
                    ("DivCeil(33, 16)", 3), ("SizeOfBits<int4b_t>::value", 4), ("int(HardEvent::FIX_FIX)", 34)])


@BENCH.case()
def pipe_and_queues(case):
    expect_numbers(case, ["TPipe pipe", "TQue<TPosition::VECIN, 2> queue", "TBuf<> spare", "TBuf<TPosition::A1> other",
                          "pipe.InitBuffer(queue, 3, 100)", "GetTPipePtr()->InitBuffer(spare, 40)",
                          "pipe.InitBuffer(other, 64)", "auto a = queue.AllocTensor<half>()", "queue.FreeTensor(a)",
                          *(f"auto {name} = queue.AllocTensor<half>()" for name in "bcd"),
                          "queue.EnQue(c[16])", "queue.EnQue(b)"],
                   [("b.GetPhyAddr()", 128), ("d.GetPhyAddr()", 0), ("spare.Get<float>().GetPhyAddr()", 384),
                    ("spare.Get<float>().GetSize()", 16), ("spare.Get<float>(3).GetSize()", 3),
                    ("spare.GetWithOffset<float>(2, 32).GetPhyAddr()", 416), ("other.Get<half>().GetPhyAddr()", 0),
                    ("queue.HasIdleBuffer()", 0), ("queue.VacantInQue()", 0), ("queue.GetTensorCountInQue()", 2),
                    ("pipe.FetchEventID(HardEvent::MTE2_V)", 2), ("queue.DeQue<half>().GetPhyAddr()", 256),
                    ("pipe.FetchEventID<HardEvent::MTE2_V>()", 0), ("queue.HasTensorInQue()", 1),
                    ("queue.DeQue<float>().GetSize()", 32), ("pipe.AllocEventID<HardEvent::V_S>()", 0),
                    ("pipe.AllocEventID<HardEvent::V_S>()", 1),
                    ("(pipe.ReleaseEventID<HardEvent::V_S>(0), pipe.FetchEventID(HardEvent::V_S))", 0),
                    ("(queue.FreeTensor(b), pipe.Reset(), pipe.InitBuffer(spare, 32), spare.Get<half>().GetPhyAddr())",
                     0)])


@BENCH.case()
def queue_from_load_to_store(case):
    x, out = case.gm(case.numbers(int32, 40)), case.gm(case.numbers(int32, 40))
    staged = case.local(np.zeros(16, int32))
    case.run("TPipe pipe", "TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue", "pipe.InitBuffer(queue, 2, 32)",
             f"for (int i = 0; i < 40; i += 8) {{ auto t = queue.AllocTensor<int32_t>(); DataCopy(t, {x}[i], 8); "
             f"queue.EnQue(t); t = queue.DeQue<int32_t>(); DataCopy({out}[i], t, 8); queue.FreeTensor(t); }}")
    out.values[:] = x.values
    staged.values[:] = [*x.values[32:], *x.values[24:32]]


@BENCH.case()
def the_cube_cores_calls_do_nothing(case):
    x = case.gm(case.numbers(float16, 256))
    case.run("const auto l1 = At<half>(TPosition::A1), a = At<half>(TPosition::A2), b = At<half>(TPosition::B2)",
             f"DataCopy(l1, {x}, 256)", "LoadData(a, l1, {0, 1, 1, 0, 0, false, 0})", "WaitFlag<HardEvent::MTE1_M>(0)",
             "Mmad(At<float>(TPosition::CO1), a, b, {16, 16, 16, 0, false, true})", f"DataCopy({x}, l1, 256)")


@pytest.mark.parametrize("name", BENCH.makers)
def test_every_byte(name):
    BENCH.check(name)


def test_nothing_is_found():
    BENCH.check_nothing_is_found()
