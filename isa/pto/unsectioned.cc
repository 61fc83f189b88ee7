#include "isa/pto/unsectioned.h"

#include <map>

#include "base/error.h"

namespace cubesim::pto {
namespace {

constexpr int64_t kVectorsTurn = kCrossFlagIds - 2;
constexpr int64_t kCubesTurn = kCrossFlagIds - 1;

// Nothing if both kinds of core run it.
std::optional<CoreKind> runner_of(const Instruction& instruction) {
  for (const Role* role : {&Role::kA, &Role::kOut}) {
    const Operand* tile = instruction.tiles.find(*role);
    if (tile != nullptr && tile->space != Space::kGm)
      return tile->space == Space::kUb ? CoreKind::kVector : CoreKind::kCube;
  }
  if (instruction.tiles.contains(Role::kOut)) return CoreKind::kVector;
  const Op op = constant_part(instruction);
  for (const Attr* end : {&Attr::kPipe, &Attr::kTo}) {
    if (!has_pipe(CoreKind::kCube, op.word<Pipe>(*end))) return CoreKind::kVector;
    if (!has_pipe(CoreKind::kVector, op.word<Pipe>(*end))) return CoreKind::kCube;
  }
  return std::nullopt;
}

class Sharer {
 public:
  Sharer(const Body& whole, const std::string& file, bool both_vector_cores)
      : file_(file), both_vector_cores_(both_vector_cores) {
    for_each_instruction(whole, [&](const Instruction& instruction, int /*line*/) {
      if (runner_of(instruction) == CoreKind::kVector) return;
      for (const auto& [role, tile] : instruction.tiles) {
        if (tile.space == Space::kGm) cube_writes_[tile.argument] |= *role == Role::kOut;
      }
    });
  }

  Body share_of(CoreKind kind, Body body) const {
    Body own;
    for (Statement& statement : body) {
      if (auto* loop = std::get_if<For>(&statement.what)) loop->body = share_of(kind, std::move(loop->body));
      if (auto* branch = std::get_if<If>(&statement.what)) {
        branch->then = share_of(kind, std::move(branch->then));
        branch->otherwise = share_of(kind, std::move(branch->otherwise));
      }
      const auto* instruction = std::get_if<Instruction>(&statement.what);
      const std::optional<CoreKind> runner = instruction != nullptr ? runner_of(*instruction) : std::nullopt;
      if (runner == CoreKind::kVector) {
        add_vector_work(kind, statement, own);
      } else if (!runner || kind == CoreKind::kCube) {
        own.push_back(std::move(statement));
      }
    }
    return own;
  }

 private:
  bool can_meet_the_cube(const Instruction& instruction) const {
    return std::ranges::any_of(instruction.tiles, [&](const auto& entry) {
      const auto written = cube_writes_.find(entry.value.argument);
      return entry.value.space == Space::kGm && written != cube_writes_.end() &&
             (written->second || *entry.key == Role::kOut);
    });
  }

  void add_vector_work(CoreKind kind, const Statement& work, Body& own) const {
    const auto& instruction = std::get<Instruction>(work.what);
    if (!instruction.result.empty()) {
      fail(
          "{}:{}: this reads a vec tile in a body that the cube core runs too; put each kind's operations in "
          "a pto.section.cube or a pto.section.vector",
          file_, work.line);
    }
    const bool takes_turns = can_meet_the_cube(instruction);
    const auto add_turn = [&](std::initializer_list<Instruction> instructions) {
      if (!takes_turns) return;
      for (const Instruction& one : instructions) own.push_back({one, work.line});
    };
    if (kind == CoreKind::kCube)
      return add_turn({barrier(Pipe::kAll), cross_set(Pipe::kFixpipe, kVectorsTurn, Scope::kGroup),
                       cross_wait(kCubesTurn)});
    add_turn({cross_wait(kVectorsTurn)});
    own.push_back(
        both_vector_cores_ ? work : Statement{If{equal(Expr::variable("subblock"), 0), {work}}, work.line});
    add_turn({barrier(Pipe::kAll), cross_set(Pipe::kMte3, kCubesTurn, Scope::kGroup)});
  }

  const std::string& file_;
  bool both_vector_cores_;
  std::map<std::string, bool> cube_writes_;  // for each argument that the cube core touches
};

}  // namespace

void share_out(Kernel& kernel, const std::string& file, bool asks_for_subblock) {
  const Sharer sharer(kernel.cube, file, asks_for_subblock);
  kernel.cube = sharer.share_of(CoreKind::kCube, std::move(kernel.cube));
  kernel.vector = sharer.share_of(CoreKind::kVector, std::move(kernel.vector));
}

}  // namespace cubesim::pto
