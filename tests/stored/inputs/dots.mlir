func.func @main(%a: tensor<2x3x4xcomplex<f32>>, %b: tensor<2x4x5xcomplex<f32>>, %v: tensor<7xi8>) {
  %0 = stablehlo.dot_general %a, %b, batching_dims = [0] x [0], contracting_dims = [2] x [1]
    : (tensor<2x3x4xcomplex<f32>>, tensor<2x4x5xcomplex<f32>>) -> tensor<2x3x5xcomplex<f32>>
  %1 = "stablehlo.dot_general"(%v, %v) {dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [0],
    rhs_contracting_dimensions = [0]>} : (tensor<7xi8>, tensor<7xi8>) -> tensor<i32>
  return
}
