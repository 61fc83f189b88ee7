version: 1
buffers:
  x: f32[64]
  h: f32[64]
  y: f32[64]
launches:
  - {program: scale.asc, kernel: scale, blocks: 1, include: include, define: FACTOR=3, args: [x, h]}
  - {program: scale.asc, kernel: scale, blocks: 1, include: [include], define: [FACTOR=3], args: {x: h, y: y}}
