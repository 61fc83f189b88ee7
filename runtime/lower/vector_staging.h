// A vector core's UB as six equal buffers: two for loads, two for stores and two to work in.
#pragma once

#include "runtime/lower/pieces.h"

namespace cubesim {

class VectorStaging {
 public:
  // Primes its flags; `finish` drains them.
  // It leaves the last `reserved` bytes of UB alone.
  VectorStaging(Builder& out, const Chip& chip, Bytes reserved = {});
  void finish() const;
  Bytes buffer_size() const { return buffer_; }

  // The largest strip of a matrix with this many columns that a buffer holds.
  struct Strip {
    int64_t rows, cols;
  };
  Strip strip(int64_t cols, DType widest) const;

  // Deals the strips of a batch of matrices to all the vector cores.
  void for_each_strip(const Shape& batch, int64_t rows, int64_t cols, Strip size,
                      const std::function<void(const BatchIndex&, const Piece&, const Piece&)>& body);

  Operand work(int which, DType type, const Expr& rows, const Expr& cols) const;
  // Loads the window at `from`'s origin, and lets `use` compute with it.
  void with_loaded(const Operand& from, const Expr& rows, const Expr& cols,
                   const std::function<void(const Operand&)>& use);
  // Several loads into one buffer: `load` is given its address, and `use` runs once they have all arrived.
  void with_buffer(const std::function<void(const Expr&)>& load, const std::function<void()>& use);
  // Lets `make` compute a tile, and stores it at `to`'s origin.
  void store(const Operand& to, const Expr& rows, const Expr& cols,
             const std::function<void(const Operand&)>& make, Atomic atomic = Atomic::kNone);

 private:
  Builder& out_;
  const Chip& chip_;
  Bytes buffer_;
  Ring loads_, stores_;
};

Instruction vector_instruction(std::string_view opcode, const Operand& to, const Operand& a,
                               const std::optional<Operand>& b = std::nullopt);

}  // namespace cubesim
