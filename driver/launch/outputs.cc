#include "driver/launch/outputs.h"

#include <filesystem>

#include "base/files.h"
#include "isa/text/program_pb.h"
#include "isa/text/tile_text.h"
#include "traces/views/views.h"

namespace cubesim {
namespace {

void require_folder(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  fs::path existing = fs::absolute(path, ignored);
  while (existing.has_relative_path() && !fs::exists(existing, ignored)) existing = existing.parent_path();
  if (!fs::is_directory(existing, ignored))
    fail("cannot write into {}: {} is not a folder; choose another path", path, existing.string());
  located("--msprof " + path, [&] { require_writable(existing / "cubesim-trial"); });
}

// No two outputs may have one path.
class Claims {
 public:
  void file_or_standard_output(const std::string& flag, const std::optional<std::string>& path) {
    if (!path) return;
    const auto [other, is_new] = flags_by_path_.emplace(*path, flag);
    if (!is_new && *path != "/dev/null")
      fail("--{} and --{} both write {}; give each its own file", other->second, flag, *path);
    require_writable(*path);
  }

  void file(const std::string& flag, const std::optional<std::string>& path) {
    if (path == "-") fail("--{} cannot go to standard output; name a file", flag);
    file_or_standard_output(flag, path);
  }

 private:
  std::map<std::string, std::string> flags_by_path_;
};

}  // namespace

void check_output_paths(const OutputRequest& files) {
  Claims claims;
  claims.file_or_standard_output("json", files.json);
  claims.file("html", files.html);
  claims.file("trace", files.trace);
  claims.file_or_standard_output("csv", files.csv);
  claims.file("junit", files.junit);
  claims.file_or_standard_output("emit", files.emit);
  claims.file("out", files.out);
  claims.file("update", files.update);
  if (files.emit && *files.emit != "-") {
    const std::string extension = extension_of(*files.emit);
    if (extension != ".tile" && extension != ".pb")
      fail("cannot save a program as {}; end the name with .tile or .pb", *files.emit);
  }
  for (const auto& [argument, path] : files.save) {
    claims.file("save", path);
    require_tensor_path(path);
  }
  if (files.msprof) require_folder(*files.msprof);
}

void write_views(const Finished& finished, const OutputRequest& files) {
  if (files.html) write_file(*files.html, report_html(finished.report, finished.source, finished.timeline));
  if (files.msprof) {
    std::error_code ignored;  // writing the files says what is wrong
    std::filesystem::create_directories(*files.msprof, ignored);
    for (const auto& [name, text] : msprof_files(finished.report))
      write_file(*files.msprof + "/" + name, text);
  }
  if (files.json) write_file(*files.json, to_json(finished.report));
}

void write_views(const pb::Sweep& sweep, const std::string& title, const OutputRequest& files) {
  if (files.csv) write_file(*files.csv, sweep_csv(sweep));
  if (files.html) write_file(*files.html, sweep_html(sweep, title));
  if (files.junit) write_file(*files.junit, junit_xml(sweep, title));
  if (files.json) write_file(*files.json, to_json(sweep));
}

void emit_program(const Program& program, const OutputRequest& files) {
  if (!files.emit) return;
  if (extension_of(*files.emit) == ".pb") {
    write_file(*files.emit, encode_program(program));
  } else if (extension_of(program.file) == ".tile") {
    write_file(*files.emit, program.source);
  } else {
    write_file(*files.emit, print_tile(program));
  }
}

}  // namespace cubesim
