// Signals between cores.
#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "isa/pto/ops.h"
#include "isa/pto/sync.h"

namespace cubesim::pto {
namespace {

// The ids that the ISA's barrier over all blocks takes.
constexpr int64_t kAllCubes = 11, kVectorsToCube = 12, kCubeToVectors = 13, kAllVectors = 14;

Expr id_of(Reader& reader, Operation& op) {
  if (op.operands.size() == 1) return reader.scalar(op.operands[0]);
  const auto literal =
      std::ranges::find_if(op.tokens, [](const Token& token) { return to_integer(token.text).has_value(); });
  if (literal == op.tokens.end()) fail("write it as {} <PIPE_FIX>, 3", op.name);
  return *to_integer(literal->text);
}

// The FIFOs keep clear of it.
Expr own_id(Reader& reader, Operation& op) {
  Expr id = id_of(reader, op);
  if (id.constant()) reader.found.signal_ids.insert(*id.constant() % kCrossFlagIds);
  return id;
}

void add_set(Reader& reader, Operation& op, Scope scope) {
  reader.out.add(cross_set(named_pipe(op), own_id(reader, op), scope));
}

void read_set(Reader& reader, Operation& op) {
  constexpr std::array kModes = {Scope::kAll, Scope::kPair, Scope::kGroup};
  const int64_t mode = op.attributes.take_integer("ffts_mode").value_or(2);
  if (mode < 0 || mode >= std::ssize(kModes)) fail("ffts_mode is {}; use 0, 1 or 2", mode);
  // It takes both vector cores to signal each other, or the cube core.
  reader.found.asks_for_subblock |= kModes[mode] == Scope::kPair;
  add_set(reader, op, kModes[mode]);
}

// The assembler drops the pipe's name, so it holds all issue.
void read_wait(Reader& reader, Operation& op) {
  named_pipe(op);
  Instruction wait = cross_wait(own_id(reader, op));
  wait.set_word(Attr::kScope, Scope::kGroup);
  reader.out.add(std::move(wait));
}

void read_set_across_blocks(Reader& reader, Operation& op) { add_set(reader, op, Scope::kAll); }

void read_set_in_block(Reader& reader, Operation& op) {
  add_set(reader, op, reader.chip.single_vector_flags ? Scope::kOne : Scope::kGroup);
}

void read_wait_in_block(Reader& reader, Operation& op) {
  if (!reader.chip.single_vector_flags) return read_wait(reader, op);
  Instruction wait = cross_wait(own_id(reader, op));
  wait.set_word(Attr::kScope, Scope::kOne);
  wait.set_word(Attr::kPipe, named_pipe(op));
  reader.out.add(std::move(wait));
}

std::string word_of(Operation& op, std::string_view key, std::string_view otherwise) {
  if (auto word = op.attributes.take(key)) return *std::move(word);
  // As in `mode = #pto.sync_all_mode<hard>`.
  for (size_t i = 0; i + 3 < op.tokens.size(); ++i) {
    if (op.tokens[i].is(key) && !op.tokens[i + 3].inner.empty())
      return std::string(op.tokens[i + 3].inner.back().text);
  }
  return std::string(otherwise);
}

// The soft form spins on a workspace in GM, to the same end.
void read_sync_all(Reader& reader, Operation& op) {
  choose("mode", word_of(op, "mode", "hard"), {"hard", "soft"});
  const size_t cores = choose("core_type", word_of(op, "core_type", "mix"), {"aic_only", "aiv_only", "mix"});
  const bool on_cube = reader.kind == CoreKind::kCube;
  if (cores == (on_cube ? 1 : 0)) return;
  reader.found.signal_ids.insert({kAllCubes, kVectorsToCube, kCubeToVectors, kAllVectors});
  const auto set = [&](int64_t id, Scope scope) {
    reader.out.add(cross_set(on_cube ? Pipe::kFixpipe : Pipe::kMte3, id, scope));
  };
  const auto wait = [&](int64_t id) { reader.out.add(cross_wait(id)); };
  const bool mixed = cores == 2 && reader.peer != nullptr;
  reader.out.add(barrier(Pipe::kAll));
  if (mixed && !on_cube) {
    set(kVectorsToCube, Scope::kGroup);
    return wait(kCubeToVectors);
  }
  if (mixed) wait(kVectorsToCube);
  Instruction arrival =
      cross_set(on_cube ? Pipe::kFixpipe : Pipe::kMte3, on_cube ? kAllCubes : kAllVectors, Scope::kAll);
  arrival.attrs[Attr::kMode] = 1;
  reader.out.add(std::move(arrival));
  wait(on_cube ? kAllCubes : kAllVectors);
  if (mixed) set(kCubeToVectors, Scope::kGroup);
}

}  // namespace

OpTable signal_ops() {
  return {{"pto.sync.set", read_set},
          {"pto.sync.wait", read_wait},
          {"pto.set_cross_block", read_set_across_blocks},
          {"pto.wait_cross_block", read_wait},
          {"pto.set_intra_block", read_set_in_block},
          {"pto.wait_intra_block", read_wait_in_block},
          {"pto.syncall", read_sync_all}};
}

}  // namespace cubesim::pto
