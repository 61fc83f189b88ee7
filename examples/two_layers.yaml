# Two products in a row. The second finds `h` in L2, where the first left it.
version: 1
buffers:
  x: f16[256, 512]
  w1: f16[512, 1024]
  h: f16[256, 1024]
  w2: f16[1024, 512]
  y: f16[256, 512]
launches:
  - {name: up, program: gemm.tile, blocks: 8, args: [x, w1, h, 256, 1024, 512]}
  - {name: down, program: gemm.tile, blocks: 8, args: {a: h, b: w2, c: y, m: 256, n: 512, k: 1024, TN: 128}}
