// Instruction for instruction, the GEMM of examples/gemm_pto.cpp and of same_gemm.tile, in Ascend C.
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint16_t kTile = 128, kSlice = 64;

inline LoadData3DParamsV2<half> Window(uint16_t row, uint16_t rows, uint16_t col, uint16_t cols) {
  LoadData3DParamsV2<half> window;
  window.l1H = 1;
  window.l1W = window.channelSize = kTile;
  window.mStartPt = row;
  window.mExtension = rows;
  window.kStartPt = col;
  window.kExtension = cols;
  return window;
}

__global__ __cube__ void gemm(__gm__ half* a, __gm__ half* b, __gm__ float* c, int m, int n, int k) {
  GlobalTensor<half> a_gm, b_gm;
  GlobalTensor<float> c_gm;
  a_gm.SetGlobalBuffer(a);
  b_gm.SetGlobalBuffer(b);
  c_gm.SetGlobalBuffer(c);
  constexpr uint32_t kPanel = kTile * kTile, kPart = kTile * kSlice;
  const LocalTensor<half> l1(TPosition::A1, 0, 4 * kPanel);
  const LocalTensor<half> l0a(TPosition::A2, 0, 2 * kPart), l0b(TPosition::B2, 0, 2 * kPart);
  const LocalTensor<float> sum(TPosition::CO1, 0, kPanel);
  const LoadData3DParamsV2<half> of_a[] = {Window(0, kTile, 0, kSlice), Window(0, kTile, kSlice, kSlice)};
  const LoadData3DParamsV2<half> of_b[] = {Window(0, kSlice, 0, kTile), Window(kSlice, kSlice, 0, kTile)};

  for (int slot = 0; slot < 2; ++slot) {
    SetFlag<HardEvent::MTE1_MTE2>(slot);
    SetFlag<HardEvent::M_MTE1>(slot);
  }
  SetFlag<HardEvent::FIX_M>(0);
  int panel = 0;
  for (int tile = GetBlockIdx(); tile < m / kTile * (n / kTile); tile += GetBlockNum()) {
    const int64_t row = tile / (n / kTile) * kTile, col = tile % (n / kTile) * kTile;
    WaitFlag<HardEvent::FIX_M>(0);
    for (int64_t depth = 0; depth < k; depth += kTile, panel ^= 1) {
      const LocalTensor<half> a1 = l1[panel * kPanel], b1 = l1[(2 + panel) * kPanel];
      WaitFlag<HardEvent::MTE1_MTE2>(panel);
      DataCopy(a1, a_gm[row * k + depth], Nd2NzParams(1, kTile, kTile, 0, k, kTile, 1, 0));
      DataCopy(b1, b_gm[depth * n + col], Nd2NzParams(1, kTile, kTile, 0, n, kTile, 1, 0));
      SetFlag<HardEvent::MTE2_MTE1>(panel);
      WaitFlag<HardEvent::MTE2_MTE1>(panel);
      for (int slice = 0; slice < 2; ++slice) {
        const LocalTensor<half> a0 = l0a[slice * kPart], b0 = l0b[slice * kPart];
        WaitFlag<HardEvent::M_MTE1>(slice);
        LoadData(a0, a1, of_a[slice]);
        LoadData(b0, b1, of_b[slice]);
        SetFlag<HardEvent::MTE1_M>(slice);
        WaitFlag<HardEvent::MTE1_M>(slice);
        Mmad(sum, a0, b0, MmadParams(kTile, kTile, kSlice, 0, false, depth == 0 && slice == 0));
        SetFlag<HardEvent::M_MTE1>(slice);
      }
      SetFlag<HardEvent::MTE1_MTE2>(panel);
    }
    SetFlag<HardEvent::M_FIX>(0);
    WaitFlag<HardEvent::M_FIX>(0);
    Fixpipe(c_gm[row * n + col], sum, FixpipeParamsV220(kTile, kTile, kTile, n, false));
    SetFlag<HardEvent::FIX_M>(0);
  }
  for (int slot = 0; slot < 2; ++slot) {
    WaitFlag<HardEvent::MTE1_MTE2>(slot);
    WaitFlag<HardEvent::M_MTE1>(slot);
  }
  WaitFlag<HardEvent::FIX_M>(0);
}
