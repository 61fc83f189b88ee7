"""A second opinion on races and hangs, which shares neither code nor method with the simulator's checker.

`interpreter` expands a .tile program into instructions with explicit sets of bytes, `ordering` finds all that must
precede each instruction, and `verdict` looks for conflicts that nothing orders. It is meant for tiny kernels.
`launch` says which cores there are, and which of them a cross flag joins.
"""
