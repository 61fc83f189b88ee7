// Reads the launched functions for each kind of core that they need, and makes one kernel of them.
#include "isa/pto/pto.h"

#include "base/error.h"
#include "base/text.h"
#include "isa/pto/function.h"
#include "isa/pto/unsectioned.h"

namespace cubesim {
namespace pto {
namespace {

template <class Value>
using PerKind = EnumArray<CoreKind, Value, 2>;
constexpr std::array kKinds = {CoreKind::kCube, CoreKind::kVector};

CoreKind other(CoreKind kind) { return kind == CoreKind::kCube ? CoreKind::kVector : CoreKind::kCube; }

class Translator {
 public:
  Translator(const SourceFile& file, const std::vector<const Function*>& launched, const CoreSpec& chip)
      : file_(file), first_(*launched[0]), chip_(chip) {
    for (const Function* function : launched) functions_[function->kind.value_or(CoreKind::kCube)] = function;
  }

  Program translate() {
    read();
    if (!first_.kind) find_kinds();
    Program program = read();
    shape_blocks(program.kernels[0]);
    return program;
  }

 private:
  Program read() {
    Program program{.chip = first_.chip,
                    .kernels = {{.name = is_identifier(first_.name) ? first_.name : "main"}},
                    .file = file_.name};
    const PerKind<Survey> known = surveys_;
    std::set<size_t> dynamic_arguments;
    for (const CoreKind kind : kKinds) {
      if (functions_[kind] == nullptr) continue;
      const bool has_peer = functions_[other(kind)] != nullptr;
      Reader reader(program, chip_, file_, kind, known[kind], has_peer ? &known[other(kind)] : nullptr);
      reader.dynamic_arguments = dynamic_arguments;
      try {
        read_function(reader, *functions_[kind], has_peer && kind == CoreKind::kVector);
      } catch (const InputError& error) {
        fail("{}:{}: {}", file_.name, reader.line(), error.what());
      }
      Kernel& kernel = program.kernels[0];
      (kind == CoreKind::kCube ? kernel.cube : kernel.vector) = reader.take_code();
      reader.found.addresses = reader.planner.plan(chip_);
      reader.found.is_done = true;
      surveys_[kind] = std::move(reader.found);
      dynamic_arguments = reader.dynamic_arguments;
    }
    settle_sizes(program, dynamic_arguments);
    return program;
  }

  // A function that states no kind has been read as the cube's. Its sections, or else its tiles, tell who
  // runs it.
  void find_kinds() {
    const Survey seen = surveys_[CoreKind::kCube];
    const std::set<CoreKind>& kinds = seen.sections.empty() ? seen.tile_users : seen.sections;
    unsectioned_ = seen.sections.empty() && kinds.size() == kKinds.size();
    if (!kinds.contains(CoreKind::kVector) && !(kinds.empty() && seen.writes_scalars)) return;
    functions_[CoreKind::kVector] = &first_;
    if (!kinds.contains(CoreKind::kCube)) functions_[CoreKind::kCube] = nullptr;
    surveys_ = {};
    read();
  }

  void shape_blocks(Kernel& kernel) const {
    bool any_flags = false;
    for (const CoreKind kind : kKinds) {
      if (functions_[kind] == nullptr) continue;
      any_flags |= surveys_[kind].has_flags;
      kernel.inferred_sync |= !surveys_[kind].has_flags && !surveys_[kind].tile_users.empty();
    }
    kernel.inferred_sync |= !any_flags;
    const Survey& vector = surveys_[CoreKind::kVector];
    if (unsectioned_) return share_out(kernel, file_.name, vector.asks_for_subblock);
    if (functions_[CoreKind::kVector] == nullptr || vector.asks_for_subblock) return;
    if (functions_[CoreKind::kCube] == nullptr) {
      kernel.per_vector_core = true;
    } else if (chip_.single_vector_flags && vector.has_unsplit_fifo) {
      kernel.vector = {
          {If{equal(Expr::variable("subblock"), 0), std::move(kernel.vector)}, first_.operation.line}};
    }
  }

  const SourceFile& file_;
  const Function& first_;
  const CoreSpec& chip_;
  PerKind<const Function*> functions_{};
  PerKind<Survey> surveys_;
  bool unsectioned_ = false;
};

}  // namespace
}  // namespace pto

Program parse_pto(std::string text, const std::string& file, const std::string& function,
                  const ChipFor& chip_for) {
  const Tokens tokens = tokenise_mlir(text, file);
  const pto::SourceFile source(tokens, file);
  const std::vector<const pto::Function*> launched = source.launched(function);
  const CoreSpec chip = chip_for(launched[0]->chip);
  Program program = pto::Translator(source, launched, chip).translate();
  if (const auto others = source.left_out(launched); function.empty() && !others.empty()) {
    const std::string message =
        fmt::format("Only @{} runs, and not {}. Choose with --kernel.", launched[0]->name, join(others));
    Body& code = program.kernels[0].cube.empty() ? program.kernels[0].vector : program.kernels[0].cube;
    code.insert(code.begin(),
                {Check{0, Severity::kWarning, FindingKind::kIgnored, message}, launched[0]->operation.line});
  }
  program.source = std::move(text);
  check_program(program);
  return program;
}

}  // namespace cubesim
