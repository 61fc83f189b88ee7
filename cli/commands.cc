#include "cli/commands.h"

#include <algorithm>
#include <array>
#include <csignal>

#include "base/interrupt.h"
#include "base/invariant.h"
#include "base/text.h"
#include "cli/usage.h"
#include "driver/launch/output_paths.h"
#include "driver/progress/progress.h"
#include "driver/verbs/verbs.h"
#include "traces/views/views.h"

namespace cubesim {
namespace {

constexpr int kBadInput = 2;
constexpr int kOurBug = 70;  // EX_SOFTWARE of sysexits.h
constexpr int kInterrupted = 128 + SIGINT;

// Unless something else has been sent there.
void print(const std::string& text, const Options& options) {
  if (!writes_to_standard_output(output_request(options))) write_file("-", text);
}

int show(const Finished& finished, const Options& options) {
  print(report_text(finished.report, finished.sources()), options);
  if (exit_code(finished.report) != 0) tell(failure_of(finished.report));
  return exit_code(finished.report);
}

int show(const pb::Sweep& sweep, const Options& options) {
  if (workload_request(options).list) {
    std::string names;
    for (const Report& row : sweep.rows()) names += row.name() + "\n";
    write_file("-", names);
    return 0;
  }
  print(sweep_text(sweep), options);
  for (const Report& row : sweep.rows()) {
    if (row.has_error()) tell(fmt::format("{} ({})", row.error(), row.name()));
  }
  return exit_code(sweep);
}

std::string chip_list() {
  std::string text = fmt::format("{:<11}{:>6}{:>6}{:>9}{:>10}  {:<12}\n", "name", "cores", "MHz", "L2",
                                 "HBM GB/s", "timing");
  for (const std::string& name : chip_names()) {
    const Chip chip = ChipFile::load(name).chip();
    text += fmt::format("{:<11}{:>6}{:>6.0f}{:>9}{:>10.0f}  {:<14}{}\n", name, chip.cores, chip.clock_mhz,
                        size_text(chip.l2), chip.timing.hbm_peak * chip.clock_mhz / 1000,
                        chip.calibration.empty() ? "not measured" : "calibrated", chip.about);
  }
  return text;
}

int dispatch(const Command& command, Invocation& invocation) {
  Options& options = invocation.options;
  const std::vector<std::string>& operands = invocation.operands;
  switch (command.verb) {
    case kMatmul: return show(matmul_verb(options), options);
    case kRun: return show(run_verb(operands[0], options, Outputs::kOnlySaved), options);
    case kSweep: return show(sweep_verb(operands[0], options), options);
    case kCheck: return show(check_verb(operands[0], options), options);
    case kTune: {
      if (operands.empty()) {
        print(tune_text(tune_verb(options)), options);
        break;
      }
      const TunedProgram tuned = tune_program_verb(operands[0], options);
      print(tune_text(tuned), options);
      return tuned.best.empty() ? 1 : 0;
    }
    case kDiff: print(diff_verb(operands[0], operands[1], options), options); break;
    case kCalibrate: {
      const Calibration calibration = calibrate_verb(operands, options);
      const OutputRequest files = output_request(options);
      const bool saved = files.out || files.update;
      print(saved ? calibration.summary : calibration.chip_text, options);
      if (!saved) tell("\n" + calibration.summary);
      break;
    }
    case kChips:
      if (!operands.empty()) options.set("chip", operands[0]);
      print(operands.empty() ? chip_list() : chip_file(chip_request(options)).text(), options);
  }
  return 0;
}

// A script that reads the report from standard output still gets one. A file is left as it was.
void complain(const std::string& message, const std::vector<std::string>& arguments) {
  tell(message);
  // The flags may be what could not be read, so this looks at the words themselves.
  const std::array<std::string, 2> two_words = {"--json", "-"};
  const bool json_to_output = std::search(arguments.begin(), arguments.end(), two_words.begin(),
                                          two_words.end()) != arguments.end() ||
                              std::ranges::count(arguments, "--json=-") > 0;
  if (json_to_output) std::fputs(to_json(error_report(message)).c_str(), stdout);
}

int run(const std::vector<std::string>& arguments) {
  const auto asks_for_help = [](const std::string& word) { return word == "--help" || word == "-h"; };
  if (arguments.empty()) fail("no command was given\n\n{}", trim(general_help()));
  if (arguments[0] == "--version") {
    write_file("-", "cubesim " CUBESIM_VERSION "\n");
    return 0;
  }
  const bool general = asks_for_help(arguments[0]) || arguments[0] == "help";
  if (general && arguments.size() == 1) {
    write_file("-", general_help());
    return 0;
  }
  if (general || std::any_of(arguments.begin(), std::ranges::find(arguments, "--"), asks_for_help)) {
    write_file("-", command_help(find_command(general ? arguments[1] : arguments[0])));
    return 0;
  }
  const Command& command = find_command(arguments[0]);
  Invocation invocation = parse_arguments(command, {arguments.begin() + 1, arguments.end()});
  return dispatch(command, invocation);
}

}  // namespace

int run_command_line(const std::vector<std::string>& arguments) {
  // A second Ctrl-C is not caught, in case the first is not seen.
  struct sigaction stop {};
  stop.sa_handler = [](int /*signal*/) { request_interrupt(); };
  stop.sa_flags = SA_RESETHAND;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &stop, nullptr);
  std::signal(SIGXFSZ, SIG_IGN);  // the write fails instead, and is cleaned up
  return exit_status_of([&] { return run(arguments); }, arguments);
}

int exit_status_of(const std::function<int()>& work, const std::vector<std::string>& arguments) {
  try {
    return work();
  } catch (const InputError& error) {
    complain(error.what(), arguments);
    return kBadInput;
  } catch (const BrokenInvariant& bug) {
    complain(bug.what(), arguments);
    return kOurBug;
  } catch (const Interrupted&) {
    tell("interrupted");
    return kInterrupted;
  } catch (const std::bad_alloc&) {
    complain(
        "the run is past the limit of the host's memory; use --timing-only, a smaller problem, or raise the "
        "limit",
        arguments);
    return kBadInput;
  } catch (const std::system_error& error) {
    complain(fmt::format("the host refused a request ({}); lower --threads, or raise the host's limits",
                         error.what()),
             arguments);
    return kBadInput;
  }
}

}  // namespace cubesim
