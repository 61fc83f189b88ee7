#include "driver/cures/version.h"

#include "base/error.h"

namespace cubesim::cures {
namespace {

void add_constant_id(const Instruction& instruction, Ids& ids) {
  const Expr* id = instruction.attrs.find(Attr::kId);
  const int64_t value = id != nullptr ? id->constant().value_or(-1) : 0;
  if (value >= 0 && value < static_cast<int64_t>(ids.size())) ids.set(value);
}

}  // namespace

Version::Version(Draft edited, const Notation& spelling, const Program& original, const CoreSpec& chip)
    : notation(spelling),
      draft(std::move(edited)),
      program(notation.read(draft.text(), original, chip)),
      outline(program.source, notation) {
  if (program.kernels.size() != original.kernels.size() ||
      program.arguments.size() != original.arguments.size())
    fail("the text is not the program's");
  // The readers count a lone carriage return as a line's end, and a Draft does not.
  if (program.source.find('\r') != std::string::npos) fail("the text has line ends of two kinds");
  for (size_t i = 0; i < program.kernels.size(); ++i) {
    // A .pb file may have been saved with its block count.
    program.kernels[i].blocks = original.kernels[i].blocks;
    // Taking out a .pto file's last flag must not turn the checks off.
    program.kernels[i].inferred_sync = original.kernels[i].inferred_sync;
  }
}

std::vector<int> Version::lines_where(const std::function<bool(const LineUse&)>& test) const {
  std::vector<int> lines;
  for (const auto& [line, use] : tally.lines) {
    if (test(use)) lines.push_back(line);
  }
  return lines;
}

std::vector<int> Version::lines_in(const Span& span, const std::function<bool(const LineUse&)>& test) const {
  std::vector<int> lines;
  for (auto at = tally.lines.lower_bound(span.first); at != tally.lines.upper_bound(span.last); ++at) {
    if (test(at->second)) lines.push_back(at->first);
  }
  return lines;
}

Edits Version::removal_of(const std::vector<int>& lines) const {
  Edits edits;
  for (const int line : lines) {
    const Span& span = *outline.at(line);
    for (int part = span.first; part <= span.last; ++part) {
      if (draft.line(part).find_first_of("{}") != std::string::npos) return {};
      edits.push_back({Edit::Action::kRemove, part, ""});
    }
  }
  return edits;
}

void Version::for_each_instruction_of(const Section& section,
                                      const std::function<void(const Instruction&, int line)>& visit) const {
  const Kernel& kernel = program.kernels[section.kernel];
  for_each_instruction(section.kind == CoreKind::kCube ? kernel.cube : kernel.vector, visit);
}

Ids Version::taken_ids(const Channel& channel) const {
  Ids ids = tally.use_of(channel).used;
  for_each_instruction_of(channel.section, [&](const Instruction& instruction, int /*line*/) {
    if (instruction.def->sync != Sync::kSetFlag && instruction.def->sync != Sync::kWaitFlag) return;
    const Op op = constant_part(instruction);
    if (op.word<Pipe>(Attr::kPipe) == channel.from && op.word<Pipe>(Attr::kTo) == channel.to)
      add_constant_id(instruction, ids);
  });
  return ids;
}

Ids Version::taken_cross_ids(size_t kernel) const {
  Ids ids;
  for (const auto& [line, use] : tally.lines) {
    if (use.is_cross_flag() && use.section.kernel == kernel) ids |= use.ids;
  }
  for (const CoreKind kind : {CoreKind::kCube, CoreKind::kVector}) {
    for_each_instruction_of({kernel, kind}, [&](const Instruction& instruction, int /*line*/) {
      if (instruction.def->sync == Sync::kCrossSet || instruction.def->sync == Sync::kCrossWait)
        add_constant_id(instruction, ids);
    });
  }
  return ids | ids >> kCrossFlagIds;
}

}  // namespace cubesim::cures
