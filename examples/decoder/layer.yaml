# One decoder layer in Llama's style: 128 tokens, a width of 128 in two heads, and an MLP of 256.
version: 1
chip: 910b2
buffers:
  x: f16[128, 128]
  y: f16[128, 128]

  attention_gain: f32[1, 128]
  wq: f16[128, 128]
  wk: f16[128, 128]
  wv: f16[128, 128]
  wo: f16[128, 128]
  mlp_gain: f32[1, 128]
  w_gate: f16[128, 256]
  w_up: f16[128, 256]
  w_down: f16[256, 128]
  cos: f32[128, 32]
  sin: f32[128, 32]

  normed: f16[128, 128]
  q: f16[128, 128]
  k: f16[128, 128]
  v: f16[128, 128]
  attended: f16[128, 128]
  change: f16[128, 128]
  halfway: f16[128, 128]
  gate: f16[128, 256]
  up: f16[128, 256]
  hidden: f16[128, 256]

launches:
  - {name: attention norm, program: rms_norm.tile, args: [x, attention_gain, normed]}
  - {name: q, program: ../gemm.tile, args: [normed, wq, q, 128, 128, 128]}
  - {name: k, program: ../gemm.tile, args: [normed, wk, k, 128, 128, 128]}
  - {name: v, program: ../gemm.tile, args: [normed, wv, v, 128, 128, 128]}
  - {name: rotary, program: rotary.tile, args: [q, k, cos, sin, head], each: {head: 2}}
  - {name: attention, program: ../flash_attention.tile, args: {q: q, k: k, v: v, o: attended, s: 128, heads: 2}}
  - {name: output, program: ../gemm.tile, args: [attended, wo, change, 128, 128, 128]}
  - {name: first residual, program: add.tile, args: [x, change, halfway]}
  - {name: MLP norm, program: rms_norm.tile, args: [halfway, mlp_gain, normed]}
  - {name: gate, program: ../gemm.tile, args: [normed, w_gate, gate, 128, 256, 128]}
  - {name: up, program: ../gemm.tile, args: [normed, w_up, up, 128, 256, 128]}
  - {name: SwiGLU, program: swiglu.tile, args: [gate, up, hidden]}
  - {name: down, program: ../gemm.tile, args: [hidden, w_down, change, 128, 128, 256]}
  - {name: second residual, program: add.tile, args: [halfway, change, y]}
