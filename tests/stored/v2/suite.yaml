version: 1
baseline: baseline.json
tolerance: 100%
cases:
  - {name: program, program: ../v1/program.tile}
  - {name: matmul, m: 40, n: 50, k: 60, dtype: s8}
