"""PTO-ISA's TPipe and SYNCALL, and A5's direct moves. Entry i goes round: Y[i] = (A[i] B + 1) B."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from command import report
from pto_cpp import HEAD, arguments

BLOCKS, ENTRIES, SIDE = 2, 7, 64

SOURCE = HEAD + """
constexpr int kSide = 64, kArea = kSide * kSide, kSlot = kArea * sizeof(float), kRings = 8 * kSlot;
constexpr bool kCube = g_coreType == 1;
inline void drain() { pipe_barrier(PIPE_ALL); }

struct Cube {
  Nz<half, kSide, kSide> a1 = at<decltype(a1)>(0), b1 = at<decltype(b1)>(kSlot);
  TileLeft<half, kSide, kSide> a = at<decltype(a)>(0);
  TileRight<half, kSide, kSide> b = at<decltype(b)>(0);
  TileAcc<float, kSide, kSide> sums = at<decltype(sums)>(0);

  Cube(half* weights) { load<Gm<half, kSide, kSide>>(b1, weights); drain(); TMOV(b, b1); drain(); }
  void fetch(half* from) { drain(); load<Gm<half, kSide, kSide>>(a1, from); }
  void multiply(Nz<half, kSide, kSide>& from) { drain(); TMOV(a, from); drain(); TMATMUL(sums, a, b); drain(); }
};

// A vector core's part of an entry.
template <TileSplitAxis kSplit>
struct Part {
  static constexpr int kRows = kSplit == TileSplitAxis::TILE_UP_DOWN ? kSide / 2 : kSide;
  static constexpr int kCols = kSplit == TileSplitAxis::TILE_LEFT_RIGHT ? kSide / 2 : kSide;
  Vec<float, kRows, kCols> sums = at<decltype(sums)>(0);
  Vec<half, kRows, kCols> halves = at<decltype(halves)>(8 * kSlot);
  Nz<half, kRows, kCols, kRows, kCols, TileType::Vec> strips = at<decltype(strips)>(9 * kSlot);

  void add_one() { drain(); TADDS(sums, sums, 1); TCVT(halves, sums, RoundMode::CAST_RINT); drain(); }
};

// The cube core runs a whole ring ahead, so that every slot is in use.
template <uint8_t kDirection, TileSplitAxis kSplit, int kSlots>
void with_tiles(half* x, half* w, float* y, uint8_t* ring, int n, int pops) {
  using Pipe = TPipe<2, kDirection, kSlot, kSlots>;
  constexpr bool kDirect = __NPU_ARCH__ != 2201 && kDirection == DIR_BOTH;
  Pipe pipe(ring, 0, 2 * kSlot);
  if (kCube) {
    Cube cube(w);
    for (int first = 0; first < n; first += kSlots) {
      for (int i = first; i < min(n, first + kSlots); ++i) {
        cube.fetch(x + i * kArea);
        cube.multiply(cube.a1);
        TPUSH<Pipe, decltype(cube.sums), kSplit>(pipe, cube.sums);
      }
      for (int i = first; i < min(n, first + kSlots); ++i) {
        Nz<half, kSide, kSide> entry;
        TPOP<Pipe, decltype(entry), kSplit>(pipe, entry);
        cube.multiply(entry);
        TFREE<Pipe, kSplit>(pipe);
        store<Gm<float, kSide, kSide>>(y + i * kArea, cube.sums);
      }
    }
    return;
  }
  if (kDirect && kSplit == TileSplitAxis::TILE_NO_SPLIT && get_subblockid() == 1) return;
  Part<kSplit> part;
  for (int i = 0; i < pops; ++i) {
    TPOP<Pipe, decltype(part.sums), kSplit>(pipe, part.sums);  // the pop
    part.add_one();
    TFREE<Pipe, kSplit>(pipe);
    if constexpr (kDirect) {
      TMOV(part.strips, part.halves);
      drain();
      TPUSH<Pipe, decltype(part.strips), kSplit>(pipe, part.strips);
    } else if (kSplit == TileSplitAxis::TILE_NO_SPLIT && get_subblockid() == 1) {
      auto nothing = at<Vec<half, kSide, kSide, DYNAMIC, DYNAMIC>>(0, 0, 0);
      TPUSH<Pipe, decltype(nothing), kSplit>(pipe, nothing);
    } else {
      TPUSH<Pipe, decltype(part.halves), kSplit>(pipe, part.halves);
    }
  }
}

template <TileSplitAxis kSplit>
void with_views(half* x, half* w, float* y, uint8_t* ring, int n) {
  using There = TPipe<0, DIR_C2V_GM, kSlot, 4>;
  using Back = TPipe<2, DIR_V2C_GM, kSlot / 2, 1>;
  static_assert(There::RingFiFo::SLOT_NUM == 4 && There::SyncPeriod == 2);
  There there(ring, 0, 0);
  Back back(ring + 4 * kSlot, 0, 0);
  constexpr int kRows = kCube ? kSide : Part<kSplit>::kRows, kCols = kCube ? kSide : Part<kSplit>::kCols;
  Gm<float, kRows, kCols, Layout::ND, kSide, kSide> sums;
  Gm<half, kRows, kCols, Layout::ND, kSide, kSide> halves;
  if constexpr (kCube) {
    Cube cube(w);
    for (int i = 0; i < n; ++i) {
      cube.fetch(x + i * kArea);
      cube.multiply(cube.a1);
      TALLOC<There, decltype(sums), kSplit>(there, sums);
      TSTORE(sums, cube.sums);
      TPUSH<There, decltype(sums), kSplit>(there, sums);
      TPOP<Back, decltype(halves), kSplit>(back, halves);
      TLOAD(cube.a1, halves);
      TFREE<Back, decltype(halves), kSplit>(back, halves);
      cube.multiply(cube.a1);
      store<Gm<float, kSide, kSide>>(y + i * kArea, cube.sums);
    }
  } else {
    Part<kSplit> part;
    for (int i = 0; i < n; ++i) {
      TPOP<There, decltype(sums), kSplit>(there, sums);
      TLOAD(part.sums, sums);
      TFREE<There, decltype(sums), kSplit>(there, sums);
      part.add_one();
      TALLOC<Back, decltype(halves), kSplit>(back, halves);
      TSTORE(halves, part.halves);
      TPUSH<Back, decltype(halves), kSplit>(back, halves);
    }
  }
}

// Each block adds one to the next block's sums, so it takes all the cores to order them.
void with_barriers(half* x, half* w, float* y, uint8_t* rings, int n) {
  using Half = Part<TileSplitAxis::TILE_UP_DOWN>;
  uint8_t* own = rings + get_block_idx() * kRings;
  uint8_t* next = rings + (get_block_idx() + 1) % get_block_num() * kRings;
  Cube cube(w);
  Half part;
  for (int i = 0; i < n; ++i) {
    cube.fetch(x + i * kArea);
    cube.multiply(cube.a1);
    store<Gm<float, kSide, kSide>>(own, cube.sums);
    SYNCALL<SyncCoreType::Mix>();
    load<Gm<float, kSide / 2, kSide>>(part.sums, next + get_subblockid() * kSlot / 2);
    part.add_one();
    SYNCALL();
    store<Gm<half, kSide / 2, kSide>>(next + get_subblockid() * kSlot / 4, part.halves);
    SYNCALL<SyncCoreType::Mix>();
    cube.fetch(reinterpret_cast<half*>(own));
    cube.multiply(cube.a1);
    store<Gm<float, kSide, kSide>>(y + i * kArea, cube.sums);
    SYNCALL<SyncCoreType::AICOnly>();
  }
}

#if defined(PTO_NPU_ARCH_A5)
void with_moves(half* x, half* w, float* y, int n) {
  Cube cube(w);
  Part<TileSplitAxis::TILE_UP_DOWN> part;
  auto entry = at<Nz<half, kSide, kSide>>(2 * kSlot);
  for (int i = 0; i < n; ++i) {
    if (kCube) {
      cube.fetch(x + i * kArea);
      cube.multiply(cube.a1);
      TMOV<decltype(part.sums), decltype(cube.sums), AccToVecMode::DualModeSplitM>(part.sums, cube.sums);
      for (int id : {0, 16}) set_intra_block(PIPE_FIX, id);
      for (int id : {1, 17}) wait_intra_block(PIPE_MTE1, id);
      cube.multiply(entry);
      store<Gm<float, kSide, kSide>>(y + i * kArea, cube.sums);
    } else {
      wait_intra_block(PIPE_V, 0);
      part.add_one();
      TMOV(part.strips, part.halves);
      drain();
      TINSERT(entry, part.strips, get_subblockid() * kSide / 2, 0);
      set_intra_block(PIPE_MTE3, 1);
    }
  }
}
#endif

__global__ AICORE void round_trip(half* x, half* w, float* y, uint8_t* rings, int n, int pops, int form) {
  using Split = TileSplitAxis;
  x += get_block_idx() * n * kArea;
  y += get_block_idx() * n * kArea;
  uint8_t* ring = rings + TSYNC_CVID(get_block_idx(), nullptr) * kRings;
  if (form == 0) with_tiles<DIR_BOTH, Split::TILE_UP_DOWN, 4>(x, w, y, ring, n, pops);
  if (form == 1) with_tiles<DIR_BOTH, Split::TILE_LEFT_RIGHT, 2>(x, w, y, ring, n, pops);
  if (form == 2) with_tiles<DIR_BOTH, Split::TILE_NO_SPLIT, 1>(x, w, y, ring, n, pops);
  if (form == 3) with_tiles<DIR_BOTH_GM, Split::TILE_UP_DOWN, 2>(x, w, y, ring, n, pops);
  if (form == 4) with_views<Split::TILE_UP_DOWN>(x, w, y, ring, n);
  if (form == 5) with_views<Split::TILE_LEFT_RIGHT>(x, w, y, ring, n);
  if (form == 6) with_barriers(x, w, y, rings, n);
#if defined(PTO_NPU_ARCH_A5)
  if (form == 7) with_moves(x, w, y, n);
#endif
}
"""
FORMS = ["tiles by rows", "tiles by columns", "whole tiles", "tiles through GM", "views by rows", "views by columns",
         "barriers", "moves"]

random = np.random.default_rng(18)
X = random.integers(-3, 4, (BLOCKS * ENTRIES * SIDE, SIDE)).astype(np.float16)
W = random.integers(-3, 4, (SIDE, SIDE)).astype(np.float16)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fifos")
    (folder / "fifos.cpp").write_text(SOURCE)
    arrays = {"x": X, "w": W, "y": np.zeros(X.shape, np.float32), "rings": np.zeros(BLOCKS << 17, np.uint8)}
    given = arguments(folder, arrays)

    def launch(chip, form, pops=ENTRIES, status=0):
        result = report("run", folder / "fifos.cpp", "--chip", chip, "--blocks", BLOCKS, *given, "--strict",
                        "--arg", f"n={ENTRIES}", "--arg", f"pops={pops}", "--arg", f"form={FORMS.index(form)}",
                        "--save", f"y={folder}/saved.npy", status=status)
        return result, folder / "saved.npy"

    return launch


@pytest.mark.parametrize("chip, form", [("910b2", form) for form in FORMS[:-1]] + [("950pr", form) for form in FORMS])
def test_entries_go_round(run, chip, form):
    _, saved = run(chip, form)
    weights = W.astype(np.float32)
    assert_array_equal(np.load(saved), (X @ weights + 1) @ weights)


def test_a_pop_too_many_hangs_at_its_line(run):
    result, _ = run("910b2", "tiles by rows", pops=ENTRIES + 1, status=1)
    [finding] = result["findings"]
    line = next(number for number, text in enumerate(SOURCE.splitlines(), 1) if text.endswith("// the pop"))
    assert finding["kind"] == "deadlock" and line in finding["lines"]
    assert f"entry {ENTRIES}" in finding["message"]
