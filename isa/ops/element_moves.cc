#include "isa/ops/element_moves.h"

#include <cstring>

#include "isa/ops/operand_lines.h"
#include "isa/ops/vector_op.h"

namespace cubesim {
namespace {

template <class Code>
class Mover : public Trace {
 public:
  Mover(const Keyed<Role, Lines>& sources, const Lines& out) : sources_(sources), out_(out) {}

  void copies(Element out, const Role& source, Element from) override {
    if (const Lines* lines = sources_.find(source))
      std::memcpy(place(out_, out), place(*lines, from), sizeof(Code));
  }
  void mixes(Element /*out*/, const Role& /*source*/, Element /*from*/) override {}
  void lends_bit(Element /*out*/, const Role& /*source*/, Element /*from*/) override {}

 private:
  static uint8_t* place(const Lines& lines, Element element) {
    return lines.first + (element.row * lines.pitch + element.col) * sizeof(Code);
  }

  const Keyed<Role, Lines>& sources_;
  Lines out_;
};

template <class Number>
std::vector<Number> read_numbers(const Memories& memories, const Tile& tile) {
  if (tile.empty()) return {};
  std::vector<Number> numbers(tile.rows * tile.cols);
  std::vector<uint8_t> codes(numbers.size() * host_bytes(tile.type));
  gather_tile(codes.data(), memories.of(tile), tile);
  widen(tile.type, codes.data(), std::ssize(numbers), numbers.data());
  return numbers;
}

}  // namespace

void execute_trace(const Op& op, const Memories& memories) {
  OperandLines lines(op, memories, OperandLines::kAny);
  Keyed<Role, Lines> sources;
  for (const Role* role : kDataSources) {
    if (op.tile(*role)) sources[*role] = lines.source(*role);
  }
  if (op.accumulates()) sources[Role::kOut] = lines.source(Role::kOut);
  // The trace reads indices and keys from the tiles, so the result is held back until it is done.
  const Tile& out = op.out();
  std::vector<uint8_t> result(out.rows * out.cols * host_bytes(out.type));
  with_code_of(out.type, [&]<class Code>(Code) {
    Mover<Code> mover(sources, {result.data(), out.type, out.cols});
    op.def->trace(op, memories, mover);
  });
  scatter_tile(memories.of(out), out, result.data());
}

std::vector<int64_t> read_integers(const Memories& memories, const Tile& tile) {
  return read_numbers<int64_t>(memories, tile);
}
std::vector<float> read_floats(const Memories& memories, const Tile& tile) {
  return read_numbers<float>(memories, tile);
}

}  // namespace cubesim
