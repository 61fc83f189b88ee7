// The lines of the vendor profiler's kernel_details.csv or op_summary.csv, as it or a spreadsheet saves them.
#pragma once

#include <map>

#include "driver/workloads/csv_records.h"
#include "runtime/front/profile/profiled_product.h"

namespace cubesim {

// What is absent, or is no number, is left empty.
struct ProfileLine {
  int number = 0;
  ProfiledTask task;
  bool is_task = true;  // and not, say, a total that someone added
  bool is_communication = false;
  std::string duration_text;
  std::optional<double> duration_us, blocks, core_us, core_cycles;
  std::map<std::string, double> ratios;  // by our names for the pipes
};

class ProfileReader {
 public:
  // Nothing if the text does not start as a profile does.
  static std::optional<ProfileReader> open(std::string_view text, const std::string& file);

  std::optional<ProfileLine> next();
  int header_line() const { return header_line_; }
  // The profiler's own, unless the file shows that it has the other.
  char decimal_mark() const { return decimal_mark_.value_or('.'); }

 private:
  explicit ProfileReader(RecordReader records) : records_(std::move(records)) {}

  bool take_header(const Record& record, char separator);
  void find_decimal_mark();
  std::string text_in(const std::vector<std::string>& cells, const std::string& column) const;
  std::optional<double> number_in(const std::vector<std::string>& cells, const std::string& column) const;

  RecordReader records_;
  char separator_ = ',';
  std::optional<char> decimal_mark_;
  int header_line_ = 1;
  std::vector<std::string> header_;
  std::map<std::string, size_t> columns_;
};

}  // namespace cubesim
