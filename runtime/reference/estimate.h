// One element of a formula, and how far from it a right kernel's rounding may take the result.
#pragma once

#include <cmath>

#include "runtime/reference/definition.h"
#include "runtime/reference/formula.h"

namespace cubesim::reference {

struct Estimate {
  double value = 0;
  double error = 0;
  double peak = 0;         // no partial result is larger
  double quantum = 0;      // every partial result is a multiple of this power of two; 0 if none is known
  double step = HUGE_VAL;  // the typical change if one step of K were dropped
  int64_t terms = 0;       // of the sums that an addend could have been put in front of
};

// One of a formula's products, as the kernel would work it out.
class ProductModel {
 public:
  ProductModel(const Gemm& product, std::span<const Tensor* const> tensors, const Arithmetic& arithmetic);

  // With the operands as they are stored.
  Operands operands(int64_t batch) const { return {stored_, tensors_, summation_, batch}; }
  DType sum() const { return stored_.sum; }

  // From the f64 sum of the terms and of their squares, taking their signs and sizes to be in no order.
  Estimate in_any_order(double sum, double squares) const;
  // The same with a look at every term, for data on which partial sums or roundings pile up.
  Estimate term_by_term(int64_t batch, int64_t row, int64_t col) const;
  // Exactly what the chain of fused multiply-adds gives.
  Estimate in_ascending_order(int64_t batch, int64_t row, int64_t col, const Estimate& start) const;

 private:
  struct Sums {
    double sum = 0, squares = 0, peak = 0;
  };
  Sums sums_at(int64_t batch, int64_t row, int64_t col) const;
  Estimate bounded(const Sums& sums, double units) const;
  double step_of(double squares) const;

  Gemm stored_, as_run_;
  std::span<const Tensor* const> tensors_;
  Summation summation_;
  bool whole_ = false;  // the operands are whole numbers, which reach the cube unchanged
  double operand_roundoff_ = 0;
};

class FormulaModel {
 public:
  explicit FormulaModel(const FormulaCheck& check);

  const std::vector<ProductModel>& products() const { return products_; }

  // Gives a product's estimate, for a sum that starts from `start`.
  using ProductSource = std::function<Estimate(size_t product, const Estimate& start)>;
  // A kernel may start a sum from what is added to the product, as it does with a bias.
  enum class Addend : uint8_t { kLast, kFirst };

  // The error is that of every rounding but the last, into the result's type.
  Estimate at(int64_t position, const ProductSource& source, Addend addend = Addend::kLast) const;

 private:
  Estimate evaluate(const Term& term, int64_t position, const ProductSource& source, Addend addend) const;
  Estimate added(const Estimate& x, const Estimate& y) const;
  Estimate scaled(Estimate x, double factor) const;

  const FormulaCheck& check_;
  std::vector<ProductModel> products_;
  DType working_type_ = DType::kF64;  // the coarsest of the products' sums
};

inline bool same_value(double a, double b) { return std::isnan(a) ? std::isnan(b) : a == b; }

}  // namespace cubesim::reference
