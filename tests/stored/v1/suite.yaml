version: 1
defaults: {strict: true}
baseline: baseline.json
tolerance: 100%
cases:
  - {name: text, program: program.tile, expect: {out: result.npy}, budget: {traffic.l0c_to_gm: {min: 1, max: 7680}}}
  - {name: protobuf, program: program.pb, expect: {out: result.npy}}
  - {name: own chip, chip: chip.textproto, m: 40, n: 50, k: 60, tile_k: [32, 64], set: {l2_mib: 8}}
