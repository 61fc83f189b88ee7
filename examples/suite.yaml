version: 1
defaults:
  chip: 910b2
  strict: true
cases:
  - name: gemm
    program: gemm.tile
    args: {m: 500, n: 700, k: 300}
    expect: {c: "matmul(a, b)"}
  - name: k loop
    program: k_loop.tile
    expect: {c: "matmul(a, b)"}
    budget: {cycles: 10000, traffic.gm_to_l1: 49152}
  - name: linear layer
    m: 1024
    n: 1536
    k: 1024
    dtype: bf16
    bias: 1536
    relu: true
    budget:
      pipes.cube.busy_ratio: {min: 0.4}

  # The gallery of mistakes. Each passes by giving the findings that it names.
  - {name: no flag back, program: broken/no_flag_back.tile, findings: race}
  - {name: unprimed wait, program: broken/unprimed_wait.tile, findings: deadlock}
  - {name: L0B overflow, program: broken/l0b_overflow.tile, findings: bounds}
  - {name: overlapping tiles, program: broken/overlapping_tiles.tile, findings: overlap}
  - {name: accumulator pitch, program: broken/accumulator_pitch.tile, findings: pitch}
  - {name: FB on MTE1, program: broken/fb_on_mte1.tile, findings: race}
