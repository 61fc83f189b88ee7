// The state of translating one .pto function. Its parts are in control.cc, scalars.cc, tiles.cc and data.cc.
#pragma once

#include <deque>

#include "isa/program/builder.h"
#include "isa/pto/mlir.h"

namespace cubesim::pto {

// A pointer has no axes; a view or a window has some.
struct GmView {
  size_t argument = 0;
  DType type = DType::kF32;
  Expr offset;
  std::vector<Expr> shape, strides;
};

struct TileHandle {
  Space space = Space::kL1;
  DType type = DType::kF32;
  Layout layout = Layout::kNd;
  int64_t rows = 0, cols = 0;
  Expr valid_rows, valid_cols;
  std::optional<Expr> address;  // a planned tile gets one when it is first used
  int pad = 0;
  bool compact = false;
  size_t ordinal = 0;
  TileHandle* operand = nullptr;  // the L0 tile that an MX scale tile is bound to
};

using Value = std::variant<Expr, GmView, TileHandle*>;
using Aliases = std::map<std::string, std::span<const Token>, std::less<>>;
// Each scale tile's first operand, by ordinal. A first pass finds these, as a tile may be filled before it is
// bound.
using ScaleBindings = std::map<size_t, size_t>;

class Reader {
 public:
  Reader(Program& program, const Aliases& aliases, ScaleBindings& bindings)
      : program_(program), aliases_(aliases), bindings_(bindings) {}
  void read_function(const MlirOperation& function);
  int line() const { return line_; }

 private:
  // control.cc
  void read_parameter(const Tokens& parameter);
  // Returns what the region yields.
  std::vector<Expr> read_region(const Token& region, std::map<std::string, Value> scope);
  void read_operation(const MlirOperation& op);
  void read_for(const MlirOperation& op);
  void read_if(const MlirOperation& op);
  void assign_all(const std::vector<Expr>& variables, const std::vector<Expr>& values);
  bool read_sync(const MlirOperation& op);

  // scalars.cc
  bool read_scalar(const MlirOperation& op);
  const Value& value(const std::string& name) const;
  Expr scalar(const std::string& name) const;
  std::vector<Expr> scalars(const Token* list) const;
  void define(const MlirOperation& op, Value value);
  bool is_static(const Expr& expr) const;

  // tiles.cc
  bool read_declaration(const MlirOperation& op);
  const GmView& view(const std::string& name) const;
  TileHandle& tile(const std::string& name) const;
  void make_view(const MlirOperation& op);
  void declare_shape(const GmView& view);
  void allocate(const MlirOperation& op);
  Expr address(TileHandle& tile);
  Operand box(TileHandle& tile);
  std::span<const Token> resolved(std::span<const Token> type) const;

  // data.cc
  bool read_data(const MlirOperation& op);
  Operand window(const GmView& view, const TileHandle& tile, Expr& rows, Expr& cols) const;
  void load(const GmView& from, TileHandle& to);
  void move(TileHandle& from, TileHandle& to, const Expr& row, const Expr& col);
  void store(const MlirOperation& op, const std::vector<std::string>& ins, const std::string& out);
  void fill_padding(TileHandle& from, TileHandle& to);
  void multiply(const MlirOperation& op, const std::vector<std::string>& ins, TileHandle& out);
  void bind_scale(TileHandle& scale, TileHandle& operand);

  Program& program_;
  const Aliases& aliases_;
  ScaleBindings& bindings_;
  Builder out_;
  std::vector<std::map<std::string, Value>> scopes_;
  std::deque<TileHandle> tiles_;
  PerSpace<Bytes> planned_{};
  std::set<size_t> dynamic_arguments_;
  bool has_flags_ = false;
  Pipe fill_pipe_ = Pipe::kMte2;
  int line_ = 1;
};

// "f16", "!pto.hif8", "f8E4M3FN"
DType element_type(std::string_view spelling);
[[noreturn]] void refuse(std::string_view what);

}  // namespace cubesim::pto
