#include "cli/usage.h"

#include <boost/program_options.hpp>

#include "base/text.h"
#include "driver/cxx/compile.h"

namespace cubesim {
namespace {

namespace po = boost::program_options;

const std::vector<Command> kCommands = {
    {.name = "matmul",
     .verb = kMatmul,
     .operands = "",
     .least_operands = 0,
     .most_operands = 0,
     .summary = "Lower one operation, run it, check it and report",
     .examples = {"matmul --m 1024 --n 1024 --k 1024", "matmul --a a.npy --b b.npy --out c.npy",
                  "matmul --a 8x128x256 --b 256x512 --dtype s8 --bias 512 --relu",
                  "matmul --m 8192 --n 8192 --k 8192 --mx --chip 950pr --timing-only --html report.html"}},
    {.name = "run",
     .verb = kRun,
     .operands = "PROGRAM",
     .least_operands = 1,
     .most_operands = 1,
     .summary = "Run a C++ kernel, a .tile, .pb or .pto program, or a .yaml chain of them",
     .examples = {"run examples/gemm.tile --expect 'c=matmul(a,b)'",
                  "run app.asc -I include -D TILE=128 -- ARGUMENTS FOR MAIN",
                  "run kernel.pto --blocks 4 --arg A=a.npy --arg m=256 --save C=c.npy"}},
    {.name = "sweep",
     .verb = kSweep,
     .operands = "WORKLOAD",
     .least_operands = 1,
     .most_operands = 1,
     .summary = "Run each operation in a CSV, a model's config.json, a profile, or a TensileLite or HLO file",
     .examples = {"sweep examples/layers.csv --csv results.csv",
                  "sweep examples/layers.csv --timing-only --vary l2_mib=48,96,192",
                  "sweep examples/models/qwen3-32b.json --tokens 1,64 --tp 8 --timing-only",
                  "sweep model.hlo --chip generic --list"}},
    {.name = "check",
     .verb = kCheck,
     .operands = "SUITE",
     .least_operands = 1,
     .most_operands = 1,
     .summary = "Run a YAML suite of kernels with expected results and budgets",
     .examples = {"check examples/suite.yaml --junit results.xml"}},
    {.name = "tune",
     .verb = kTune,
     .operands = "[PROGRAM]",
     .least_operands = 0,
     .most_operands = 1,
     .summary = "Search for a matmul's fastest schedule, or for a program's fastest constants",
     .examples = {"tune --m 16 --n 4096 --k 4096 --trans-b --budget 10",
                  "tune examples/gemm.tile --vary blocks=12,20,24 --vary TK1=128,256"}},
    {.name = "diff",
     .verb = kDiff,
     .operands = "A.json B.json",
     .least_operands = 2,
     .most_operands = 2,
     .summary = "Say what changed between two runs",
     .examples = {"diff before.json after.json", "diff before.json after.json --html changes.html"}},
    {.name = "calibrate",
     .verb = kCalibrate,
     .operands = "WORKLOAD...",
     .least_operands = 1,
     .most_operands = SIZE_MAX,
     .summary = "Fit a chip's free parameters to measured times and write the chip file",
     .examples = {"calibrate measured.csv --chip 910b4 --out mine.textproto"}},
    {.name = "chips",
     .verb = kChips,
     .operands = "[NAME]",
     .least_operands = 0,
     .most_operands = 1,
     .summary = "List the chips, or print one as a file to edit",
     .examples = {"chips", "chips 910b2 > mine.textproto"}},
};

// Spells -I DIR, -DNAME and whatever follows -- as long flags.
std::vector<std::string> with_long_flags(const std::vector<std::string>& arguments, Options& options) {
  std::vector<std::string> words;
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    if (*word == "--") {
      while (++word != arguments.end()) options.set("main-arg", *word);
      break;
    }
    const OptionInfo* flag = word->starts_with("--") ? find_option(word->substr(2)) : nullptr;
    if (word->starts_with("-I") || word->starts_with("-D")) {
      words.emplace_back(word->starts_with("-I") ? "--include" : "--define");
      if (word->size() > 2) words.push_back(word->substr(2));
      continue;
    }
    words.push_back(*word);
    // A flag's value may start as those do.
    if (flag != nullptr && flag->kind != OptionInfo::kSwitch && word + 1 != arguments.end())
      words.push_back(*++word);
  }
  return words;
}

}  // namespace

const Command& find_command(const std::string& name) {
  std::vector<std::string> names;
  names.reserve(kCommands.size());
  for (const Command& command : kCommands) names.push_back(command.name);
  return kCommands[choose("command", name, names)];
}

std::string general_help() {
  std::string text =
      "cubesim simulates an Ascend-style NPU: values, hazards and timing from one run.\n\nUsage: cubesim "
      "COMMAND [FLAGS]\n\n";
  for (const Command& command : kCommands)
    text += fmt::format("  {:<24}{}\n", command.name + " " + command.operands, command.summary);
  text += "\nExamples:\n";
  for (const Command& command : kCommands) text += fmt::format("  cubesim {}\n", command.examples[0]);
  return text +
         "\n`cubesim COMMAND --help` lists a command's flags.\nExit status: 0 all well, 1 a kernel is wrong, "
         "2 bad usage or input.\n";
}

std::string command_help(const Command& command) {
  std::string text = fmt::format("{}.\n\nUsage: cubesim {} [FLAGS]\n\nExamples:\n", command.summary,
                                 trim(command.name + " " + command.operands));
  for (const std::string& example : command.examples) text += fmt::format("  cubesim {}\n", example);
  if (!option_names(command.verb).empty()) text += "\nFlags:\n";
  for (const OptionInfo& option : option_table()) {
    if ((option.verbs & command.verb) != 0)
      text += fmt::format("  --{:<26}{}\n", option.name + " " + option.value, option.help);
  }
  return text;
}

Invocation parse_arguments(const Command& command, const std::vector<std::string>& arguments) {
  po::options_description flags;
  for (const OptionInfo& option : option_table()) {
    if ((option.verbs & command.verb) == 0) continue;
    if (option.kind == OptionInfo::kSwitch) {
      flags.add_options()(option.name.c_str(), "");
    } else {
      flags.add_options()(option.name.c_str(), po::value<std::string>());
    }
  }
  Invocation invocation;
  const bool takes_cxx = (find_option("include")->verbs & command.verb) != 0;
  const std::vector<std::string> words =
      takes_cxx ? with_long_flags(arguments, invocation.options) : arguments;
  try {
    // With no short flags, a negative number is plainly a value.
    const int style = po::command_line_style::allow_long | po::command_line_style::long_allow_adjacent |
                      po::command_line_style::long_allow_next;
    for (const po::option& given : po::command_line_parser(words).options(flags).style(style).run().options) {
      if (given.string_key.empty()) {
        invocation.operands.push_back(given.value[0]);
        continue;
      }
      if (!given.value.empty() && given.value[0].starts_with("--"))
        fail("--{} needs a value before {}", given.string_key, given.value[0]);
      invocation.options.set(given.string_key, given.value.empty() ? "1" : given.value[0]);
    }
  } catch (const po::unknown_option& error) {
    const std::string name = split(error.get_option_name(), "=")[0];
    fail("{} has no flag {} (`cubesim {} --help` lists them){}", command.name, name, command.name,
         did_you_mean(name.substr(std::min<size_t>(2, name.size())), option_names(command.verb)));
  } catch (const po::error& error) {
    fail("{}; see `cubesim {} --help`", error.what(), command.name);
  }
  while (takes_cxx && invocation.operands.size() > 1 && is_cxx(invocation.operands[1])) {
    invocation.options.set("source", invocation.operands[1]);
    invocation.operands.erase(invocation.operands.begin() + 1);
  }
  if (invocation.operands.size() > command.most_operands)
    fail("{} does not expect '{}'; see `cubesim {} --help`", command.name,
         invocation.operands[command.most_operands], command.name);
  if (invocation.operands.size() < command.least_operands)
    fail("{} needs {}, as in `cubesim {}`", command.name, command.operands, command.examples[0]);
  return invocation;
}

}  // namespace cubesim
