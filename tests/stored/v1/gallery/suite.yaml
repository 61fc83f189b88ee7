version: 1
defaults: {chip: 910b2, strict: true}
cases:
  - {name: no flag back, program: no_flag_back.tile, findings: [race, flag, barrier]}
  - {name: accumulator pitch, program: accumulator_pitch.tile, findings: [pitch, unwritten]}
