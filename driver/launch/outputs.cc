#include "driver/launch/outputs.h"

#include <filesystem>

#include "base/files.h"
#include "isa/text/program_pb.h"
#include "isa/text/tile_text.h"
#include "traces/views/views.h"

namespace cubesim {

void write_views(const Finished& finished, const OutputRequest& files) {
  if (files.html)
    write_file(*files.html, report_html(finished.report, finished.sources(), finished.timeline));
  if (files.msprof) {
    std::error_code ignored;  // writing the files says what is wrong
    std::filesystem::create_directories(*files.msprof, ignored);
    for (const auto& [name, text] : msprof_files(finished.report))
      write_file(*files.msprof + "/" + name, text);
  }
  if (files.json) write_file(*files.json, to_json(finished.report));
}

void write_views(const pb::Sweep& sweep, const std::string& title, const OutputRequest& files,
                 PageOfRows page) {
  if (files.csv) write_file(*files.csv, sweep_csv(sweep));
  if (files.html) write_file(*files.html, page(sweep, title));
  if (files.junit) write_file(*files.junit, junit_xml(sweep, title));
  if (files.json) {
    OutputFile file(*files.json);
    write_json(sweep, file);
    file.commit();
  }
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

void emit_program(const Program& program, const RunRequest& request, const OutputRequest& files) {
  if (!files.emit) return;
  if (!request.blocks && !request.kernel && program.overrides.empty()) return emit_program(program, files);
  Program launched = program;
  for (Kernel& kernel : launched.kernels) {
    if (request.blocks) kernel.blocks = *request.blocks;
  }
  if (extension_of(program.file) == ".tile" && extension_of(*files.emit) != ".pb")
    launched.source = print_tile(launched);
  emit_program(launched, files);
}

}  // namespace cubesim
