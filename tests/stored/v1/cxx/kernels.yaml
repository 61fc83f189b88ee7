version: 1
defaults: {strict: true}
cases:
  - name: kernel
    program: scale.asc
    kernel: scale
    blocks: 1
    include: [include]
    define: [FACTOR=3]
    args: {x: "f32[64]", y: "f32[64]"}
    expect: {y: "3 * x"}
    budget: {vector_elements: {min: 64, max: 64}}
  - {name: chain, program: twice.yaml, expect: {y: "9 * x"}, rtol: 1.0e-6}
  - {name: quantised, m: 8, n: 64, k: 64, b_dtype: s4, weight_scales: 2x64, token_scales: 8, turn_back: "on"}
