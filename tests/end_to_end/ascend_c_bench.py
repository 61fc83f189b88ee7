"""Runs many snippets of Ascend C in one launch, each as a block with its own images of GM and of UB or L1.

A case makes its tensors, gives its code, and changes their `values` to what they should then hold. Every byte of both
images is compared, so a write that strays is found too.
"""

import functools
import tempfile
import zlib
from pathlib import Path

import numpy as np

from command import cubesim

IMAGE_BYTES = 96 * 1024
CXX_TYPES = {"float32": "float", "float16": "half", "int8": "int8_t", "uint8": "uint8_t", "int16": "int16_t",
             "uint16": "uint16_t", "int32": "int32_t", "uint32": "uint32_t", "int64": "int64_t", "uint64": "uint64_t"}
KERNEL = """
#include "kernel_operator.h"
using namespace AscendC;

template <class T> LocalTensor<T> At(TPosition position, uint32_t address = 0) { return {position, address, 0}; }
template <class T> GlobalTensor<T> In(GM_ADDR memory) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(reinterpret_cast<T*>(memory));
  return tensor;
}
void Drain() { PipeBarrier<PIPE_ALL>(); }
PRELUDE
CASES
extern "C" __global__ KIND void cases(GM_ADDR locals, GM_ADDR globals) {
  const auto image = In<uint8_t>(locals + GetBlockIdx() * IMAGE_BYTES);
  const auto store_image = [&] { if (STORES_IMAGE) DataCopy(image, At<uint8_t>(TPosition::HOME), IMAGE_BYTES); };
  DataCopy(At<uint8_t>(TPosition::HOME), image, IMAGE_BYTES);
  Drain();
  store_image();  // a load on top of bytes that nothing has read is a finding
  Drain();
  void (*const all[])(GM_ADDR) = {NAMES};
  all[GetBlockIdx()](globals + GetBlockIdx() * IMAGE_BYTES);
  Drain();
  SetAtomicNone();
  store_image();
}
"""


class Tensor:
    """Its text is the C++ that names it."""

    def __init__(self, text, values):
        self.text, self.values = text, values

    def __str__(self):
        return self.text


class Image:
    def __init__(self):
        self.before, self.after = np.zeros(IMAGE_BYTES, np.uint8), np.zeros(IMAGE_BYTES, np.uint8)
        self.used = 0

    def place(self, values):
        address, data = self.used, values.ravel().view(np.uint8)
        self.before[address:address + data.size] = self.after[address:address + data.size] = data
        self.used += -(-data.size // 512) * 512
        return address, self.after[address:address + data.size].view(values.dtype)


class Case:
    def __init__(self, name, home):
        self.home = home
        self.random = np.random.default_rng(zlib.crc32(name.encode()))
        self.images = {"locals": Image(), "globals": Image()}
        self.lines = []

    def numbers(self, dtype, count, low=-8, high=8):
        """Whole numbers, so that sums and products are exact in any order."""
        return self.random.integers(max(low, 0) if np.dtype(dtype).kind == "u" else low, high + 1, count).astype(dtype)

    def local(self, values, cxx_type=None):
        address, view = self.images["locals"].place(values)
        return Tensor(f"At<{cxx_type or CXX_TYPES[values.dtype.name]}>(TPosition::{self.home}, {address})", view)

    def gm(self, values, cxx_type=None):
        address, view = self.images["globals"].place(values)
        return Tensor(f"In<{cxx_type or CXX_TYPES[values.dtype.name]}>(gm + {address})", view)

    def run(self, *lines):
        self.lines += lines


class Bench:
    def __init__(self, core, chip="910b2", prelude=""):
        self.core, self.chip, self.prelude = core, chip, prelude
        self.makers = {}

    def case(self, *variants):
        """Adds the function as a case, or as one for each tuple of further arguments."""
        def add(function):
            for variant in variants or [()]:
                name = "-".join([function.__name__, *(getattr(one, "__name__", str(one)) for one in variant)])
                assert name not in self.makers, f"{name} would replace an earlier case"
                self.makers[name] = functools.partial(lambda variant, case: function(case, *variant), variant)
        return add

    @functools.cached_property
    def outcome(self):
        home = "VECCALC" if self.core == "vector" else "A1"
        cases = {name: Case(name, home) for name in self.makers}
        for name, case in cases.items():
            self.makers[name](case)
        stores_image = self.core == "vector" or self.chip == "910b2"  # A5 has no route from L1 to GM
        bodies = [f"void Case{i}(GM_ADDR gm) {{  // {name}\n" + "".join(f"  {line};\n" for line in case.lines) + "}"
                  for i, (name, case) in enumerate(cases.items())]
        text = KERNEL
        for key, value in {"KIND": f"__{self.core}__", "HOME": home, "IMAGE_BYTES": IMAGE_BYTES,
                           "STORES_IMAGE": int(stores_image), "NAMES": ", ".join(f"Case{i}" for i in range(len(cases))),
                           "PRELUDE": self.prelude, "CASES": "\n".join(bodies)}.items():
            text = text.replace(key, str(value))
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "cases.cpp").write_text(text)
            flags = []
            for image in ("locals", "globals"):
                np.save(Path(folder, f"{image}.npy"), np.stack([case.images[image].before for case in cases.values()]))
                flags += ["--arg", f"{image}={image}.npy", "--save", f"{image}={image}_after.npy"]
            done = cubesim("run", "cases.cpp", "--chip", self.chip, "--blocks", len(cases), "--strict", *flags,
                           cwd=folder, status=None)
            saved = {path.stem[:-len("_after")]: np.load(path) for path in Path(folder).glob("*_after.npy")}
        return done, saved, cases

    def check(self, name):
        done, saved, cases = self.outcome
        assert len(saved) == 2, done.stdout + done.stderr
        for image, blocks in saved.items():
            np.testing.assert_array_equal(blocks[list(cases).index(name)], cases[name].images[image].after,
                                          err_msg=f"{image} of {cases[name].lines}")

    def check_nothing_is_found(self):
        done = self.outcome[0]
        assert done.returncode == 0, done.stdout + done.stderr
