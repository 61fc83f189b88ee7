#include "driver/cxx/source_lines.h"

#include <filesystem>

#include "driver/cxx/dialect.h"

namespace cubesim {
namespace {

class LineNamer {
 public:
  LineNamer(const CallSites& sites, const std::string& program)
      : sites_(sites.all()), program_(std::filesystem::path(program).lexically_normal()) {}

  const CallSite* site(int64_t number) const {
    return number >= 1 && number <= std::ssize(sites_) ? &sites_[number - 1] : nullptr;
  }

  template <class Message>
  void name_line(Message& message) const {
    const CallSite* found = site(message.line());
    if (found == nullptr) return;
    message.set_file(found->chain[0].file);
    message.set_line(found->chain[0].line);
  }

  // Rewrites each "line 3" and "lines 3 and 4".
  std::string in_text(std::string text) const {
    for (size_t at = text.find("ine", 1); at != std::string::npos; at = text.find("ine", at + 1)) {
      if (std::tolower(static_cast<unsigned char>(text[at - 1])) != 'l') continue;
      const bool plural = text.compare(at, 5, "ines ") == 0;
      if (!plural && text.compare(at, 4, "ine ") != 0) continue;
      at = replace_number(text, at + (plural ? 5 : 4));
      if (plural && text.compare(at, 5, " and ") == 0) at = replace_number(text, at + 5);
    }
    return text;
  }

 private:
  std::string spelling(const Place& place) const {
    if (place.file == program_) return std::to_string(place.line);
    return fmt::format("{} of {}", place.line, std::filesystem::path(place.file).filename().string());
  }

  // A helper's line says little without its caller.
  std::string spelling(const CallSite& site) const {
    const auto has_another_caller = [&](const CallSite& other) {
      return other.chain[0] == site.chain[0] && other.chain.size() > 1 && other.chain[1] != site.chain[1];
    };
    if (site.chain.size() < 2 || std::ranges::none_of(sites_, has_another_caller))
      return spelling(site.chain[0]);
    return fmt::format("{} (from {})", spelling(site.chain[0]), spelling(site.chain[1]));
  }

  // Returns where it ends.
  size_t replace_number(std::string& text, size_t at) const {
    const size_t end = std::min(text.find_first_not_of("0123456789", at), text.size());
    const CallSite* found = site(std::atoll(text.substr(at, end - at).c_str()));
    if (found == nullptr) return end;
    const std::string line = spelling(*found);
    text.replace(at, end - at, line);
    return at + line.size();
  }

  const std::deque<CallSite>& sites_;
  std::string program_;
};

void name_lines_of(pb::Finding& finding, const LineNamer& namer) {
  const std::vector<int> numbers(finding.lines().begin(), finding.lines().end());
  const int root = finding.has_root_place() ? numbers[finding.root_place()] : 0;
  finding.clear_root_place();
  finding.clear_lines();
  finding.clear_places();
  Dialect dialect = Dialect::kIntrinsics;
  for (const int number : numbers) {
    const CallSite* site = namer.site(number);
    if (site == nullptr) continue;
    if (number == root && site->chain[0].line != 0) finding.set_root_place(finding.places_size());
    set_place(*site, finding);
    if (dialect == Dialect::kIntrinsics) dialect = site->dialect;
  }
  finding.set_message(in_dialect(namer.in_text(finding.message()), dialect));
  if (finding.kind() == name_of(FindingKind::kIdle)) {
    finding.set_message(
        "No instruction moved or computed anything, so this run shows nothing about the kernel. Check the "
        "scalar "
        "arguments, the number of blocks, and any #if around its code.");
  }
}

// One line may have been reached in several ways.
void join_costs(Report& report) {
  std::map<std::tuple<std::string, int, std::string>, pb::LineReport> joined;
  for (const pb::LineReport& cost : report.lines()) {
    const auto [entry, is_new] = joined.try_emplace({cost.file(), cost.line(), cost.pipe()}, cost);
    if (is_new) continue;
    pb::LineReport& sum = entry->second;
    sum.set_count(sum.count() + cost.count());
    sum.set_busy_cycles(sum.busy_cycles() + cost.busy_cycles());
    sum.set_waiting_cycles(sum.waiting_cycles() + cost.waiting_cycles());
    sum.set_bytes(sum.bytes() + cost.bytes());
  }
  report.clear_lines();
  for (auto& [key, cost] : joined) *report.add_lines() = std::move(cost);
}

void drop_unused_buffers(Report& report) {
  auto& tensors = *report.mutable_tensors();
  const auto is_unused = [](const pb::TensorReport& tensor) {
    return tensor.name().empty() || (tensor.name() == DeviceMemory::kConstantsName && tensor.gm_read() == 0);
  };
  tensors.erase(std::remove_if(tensors.begin(), tensors.end(), is_unused), tensors.end());
}

}  // namespace

void set_place(const CallSite& site, pb::Finding& finding) {
  if (site.chain[0].line == 0) return;
  finding.add_lines(site.chain[0].line);
  pb::Place& place = *finding.add_places();
  place.set_file(site.chain[0].file);
  place.set_line(site.chain[0].line);
  for (const Place& from : std::span(site.chain).subspan(1)) {
    pb::Place::Caller& caller = *place.add_callers();
    caller.set_file(from.file);
    caller.set_line(from.line);
  }
}

void name_source_lines(Report& report, Machine& machine) {
  const LineNamer namer(machine.sites, report.program());
  for (pb::Finding& finding : *report.mutable_findings()) name_lines_of(finding, namer);
  for (pb::LineReport& cost : *report.mutable_lines()) namer.name_line(cost);
  for (pb::PathStep& step : *report.mutable_critical_path()) namer.name_line(step);
  for (auto& [name, pipe] : *report.mutable_pipes()) {
    for (pb::PipeReport::Wait& wait : *pipe.mutable_waits()) namer.name_line(wait);
  }
  join_costs(report);
  report.set_verdict(namer.in_text(report.verdict()));
}

void add_sources(Finished& finished, Machine& machine) {
  for (const uintptr_t address : Fibre::divisions_by_zero()) {
    Frames frames{.addresses = {address}, .count = 1};
    const std::string note = fmt::format(
        "{} divides by zero, which the chip does not trap; a quotient was taken for 0, and a remainder for "
        "the dividend",
        text_of(machine.sites.at(frames).chain[0]));
    if (std::ranges::count(finished.report.notes(), note) == 0) finished.report.add_notes(note);
  }
  for (const CallSite& site : machine.sites.all()) {
    for (const Place& place : site.chain)
      finished.cxx.files.try_emplace(place.file, machine.sites.text_of(place.file));
  }
  drop_unused_buffers(finished.report);
  for (Report& launch : *finished.report.mutable_launches()) drop_unused_buffers(launch);
}

}  // namespace cubesim
