version: 1
chip: 910b2
buffers:
  x: f32[4, 8]
  h: f32[4, 8]
  y: f32[4, 8]
launches:
  - {program: rows.tile, blocks: 4, args: [x, h, 0.5]}
  - name: by task
    program: rows.tile
    kernel: rows
    args: {from: h, to: y, factor: 4, row: i}
    each: {i: 4}
