#include "traces/views/diff.h"
#include "driver/launch/output_paths.h"
#include "driver/verbs/verbs.h"

namespace cubesim {

std::string diff_verb(const std::string& before_path, const std::string& after_path, const Options& options) {
  const OutputRequest files = output_request(options);
  InputFiles inputs;
  for (const std::string& path : {before_path, after_path})
    inputs.add({.path = path, .description = "a report to compare"});
  check_output_paths(files, inputs);
  const Difference difference = difference_of(before_path, after_path);
  if (files.html) write_file(*files.html, diff_html(difference));
  return diff_text(difference);
}

}  // namespace cubesim
