#include "tests/support.h"

#include <hwy/targets.h>

#include <filesystem>

#include "base/text.h"
#include "driver/runs/runs.h"
#include "isa/text/tile_text.h"

namespace cubesim {

Options flags(const std::string& text) {
  Options options;
  std::vector<std::string> words = split(text, " ");
  std::erase(words, "");
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string name = words[i].substr(2);
    options.set(name, i + 1 < words.size() && !words[i + 1].starts_with("--") ? words[++i] : "1");
  }
  return options;
}

Report matmul(const std::string& text) { return matmul_verb(flags(text)).report; }

Finished run_text(const std::string& program, const std::string& text) {
  const Options options = flags(text);
  return run_program(parse_tile(program, "test.tile"), simulation_request(options), run_request(options),
                     view_request(options));
}

std::string complaint(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

std::vector<std::string> finding_kinds(const Report& report) {
  std::vector<std::string> kinds;
  for (const pb::Finding& finding : report.findings()) kinds.push_back(finding.kind());
  return kinds;
}

bool same_bytes(const Tensor& a, const Tensor& b) {
  return a.size() == b.size() && std::equal(a.data(), a.data() + a.size().count(), b.data());
}

std::string example(const std::string& name) { return read_text(CUBESIM_ROOT "/examples/" + name); }

std::vector<std::vector<std::string>> outside_table(const std::string& path) {
  const std::string file = CUBESIM_ROOT "/../shared/cases/" + path;
  std::vector<std::vector<std::string>> rows;
  if (!std::filesystem::exists(file)) return rows;
  for (const std::string& line : split(trim(read_text(file)), "\n")) rows.push_back(split(line, ","));
  rows.erase(rows.begin());
  return rows;
}

void for_each_vector_target(const std::function<void()>& work) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    work();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace cubesim
