GlobalParameters: {DataInitTypeAlpha: 1, DataInitTypeBeta: 2}
BenchmarkProblems:
  - - {OperationType: GEMM, DataType: F8B8, DataTypeA: H, DestDataType: B, ComputeDataType: S, Batched: True,
       TransposeA: 1, UseBias: 3, UseScaleAB: Scalar, UseE: 1, ActivationType: all, OutputAmaxD: 1, Sparse: 2,
       Gradient: 0, BiasSrc: D, StridedBatched: 0, GroupedGemm: 0, MXBlockA: 0, SetConstStrideA: []}
    - BenchmarkFinalParameters:
        - ProblemSizes:
            - Exact: [5, 7, 2, 9, 6, 6, 10, 8]
            - Range: [[4, 4, 8], 0, [1], [8]]
        - FactorDimArgs: [1]
        - ActivationArgs: [[Enum: gelu]]
