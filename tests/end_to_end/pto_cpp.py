"""Many small cases of PTO-ISA C++ in one kernel, since each compile takes seconds.

A case is some statements and the array that they should leave in their own slot of the argument `out`.
"""

import numpy as np

from command import cubesim

SLOT_BYTES = 16384
UNTOUCHED = 0x55

HEAD = """#include <pto/pto-inst.hpp>
using namespace pto;

template <class T, int R, int C, int VR = R, int VC = C, PadValue P = PadValue::Null>
using Vec = Tile<TileType::Vec, T, R, C, BLayout::RowMajor, VR, VC, SLayout::NoneBox, 512, P>;
template <class T, int R, int C = 1, int VR = R, int VC = C>
using VecByColumn = Tile<TileType::Vec, T, R, C, BLayout::ColMajor, VR, VC>;
template <class T, int R, int C, int VR = R, int VC = C, TileType Place = TileType::Mat>
using Nz = Tile<Place, T, R, C, BLayout::ColMajor, VR, VC, SLayout::RowMajor>;
template <class T, int R, int C, int VR = R, int VC = C>
using Zn = Tile<TileType::Mat, T, R, C, BLayout::RowMajor, VR, VC, SLayout::ColMajor>;
template <class T, int R, int C, Layout L = Layout::ND, int AllR = R, int AllC = C>
using Gm = GlobalTensor<T, TileShape2D<T, R, C, L>, BaseShape2D<T, AllR, AllC, L>, L>;

template <class TileT, class... Extents>
TileT at(int address, Extents... valid) {
  TileT tile{static_cast<unsigned>(valid)...};
  TASSIGN(tile, address);
  return tile;
}
template <class View, class TileT>
void load(TileT& tile, void* from) {
  View view(static_cast<typename View::DType*>(from));
  TLOAD(tile, view);
}
template <class View, class TileT>
void store(void* to, TileT& tile) {
  View view(static_cast<typename View::DType*>(to));
  TSTORE(view, tile);
}
"""

C_TYPES = {"float32": "float", "float16": "half"}


def c_type(array):
    return C_TYPES.get(array.dtype.name, array.dtype.name + "_t")


def in_order(statements):
    """One statement on each line, with all pipes drained after it."""
    lines = [line.strip() for line in statements.split(";") if line.strip()]
    return "".join(f"    {line}; pipe_barrier(PIPE_ALL);\n" for line in lines)


def in_box(values, shape, dtype=None):
    """The values in the corner of a box that is otherwise untouched."""
    dtype = np.dtype(dtype or values.dtype)
    box = np.full((shape[0], shape[1] * dtype.itemsize), UNTOUCHED, np.uint8).view(dtype)
    box[:values.shape[0], :values.shape[1]] = values
    return box


def strips(matrix, line):
    """The matrix as NZ lays it out."""
    return matrix.reshape(len(matrix), -1, line).transpose(1, 0, 2)


def arguments(folder, arrays):
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    return [word for name in arrays for word in ("--arg", f"{name}={folder / name}.npy")]


def run_cases(folder, cases, arrays, *options, before="", after="", helpers=""):
    """The bytes of each case's slot, which the statements know as `slot`."""
    arrays = {**arrays, "out": np.full((len(cases), SLOT_BYTES), UNTOUCHED, np.uint8)}
    parameters = ", ".join(f"{c_type(array)}* {name}" for name, array in arrays.items())
    body = "".join(
        f"  {{  // {name}\n    uint8_t* slot = out + {index * SLOT_BYTES};\n"
        f"{in_order(';'.join([before, statements, after]))}  }}\n"
        for index, (name, (statements, _)) in enumerate(cases.items()))
    (folder / "cases.cpp").write_text(f"{HEAD}{helpers}\n__global__ AICORE void cases({parameters}) {{\n{body}}}\n")
    cubesim("run", folder / "cases.cpp", *arguments(folder, arrays), "--save", f"out={folder}/saved.npy", "--strict",
            *options)
    return dict(zip(cases, np.load(folder / "saved.npy")))


def check_slot(slot, expected, rtol=0.0):
    """Nothing may be written after the expected array."""
    expected = np.ascontiguousarray(expected)
    found = slot[:expected.nbytes].view(expected.dtype).reshape(expected.shape)
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=rtol)
    else:
        np.testing.assert_array_equal(found, expected)
    assert (slot[expected.nbytes:] == UNTOUCHED).all()
