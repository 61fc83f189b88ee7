// Chip files: the built-in ones and the user's, with their bases folded in, editable by field name.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "models/chip.h"

namespace cubesim {
namespace pb {
class Chip;
}

// The text of each file in models/chips, by its stem. The build generates this.
const std::map<std::string, std::string_view>& built_in_chip_files();
// Those that are whole chips, not families.
const std::vector<std::string>& chip_names();

// Baselines record this. Raise it with any change to the code that moves cycles or default schedules.
inline constexpr int kTimingModel = 3;

struct FreeParameter {
  std::string name;
  double value, least, most;
  bool on_request;  // fitted only if the user names it
  bool on_whole_runs;
};

class ChipFile {
 public:
  // A built-in chip's name, or a path.
  static ChipFile load(const std::string& name_or_path);
  static ChipFile parse(const std::string& text, const std::string& file);

  // `provenance` becomes the comment beside the field.
  void set(const std::string& field, const std::string& value,
           const std::string& provenance = "set by the user");
  // Of a field that holds a real number.
  double number(const std::string& field) const;
  std::vector<FreeParameter> free_parameters() const;
  Chip chip() const;
  // A file that stands alone.
  std::string text() const;
  // Of the fields that bear on a run: not the name, the descriptions or the comments.
  std::string digest() const;
  // The user's files that it was read from: its own, then its bases'.
  const std::vector<std::string>& paths() const { return paths_; }

 private:
  static ChipFile fold(const std::string& text, const std::string& file, int depth);
  void disown_copied_calibration();

  std::shared_ptr<const pb::Chip> fields_;
  std::vector<std::string> paths_;
  std::map<std::string, std::string> provenance_;
  std::map<std::string, std::string> line_places_;  // "file:line" of each product, route and so on
};

// "; use --chip 950pr or generic", from the built-in chips that pass the test.
std::string chips_that(const std::function<bool(const Chip&)>& qualifies);

}  // namespace cubesim
