// A profile as rows: each distinct product, with its count and its median time and pipe ratios.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <variant>

#include "base/text.h"
#include "driver/launch/setup.h"
#include "driver/workloads/profile_lines.h"
#include "driver/workloads/workload.h"

namespace cubesim {
namespace {

constexpr double kShortestTaskUs = 1e-6, kLongestTaskUs = 1e12;
// Counters that give a clock or a number of blocks outside these are garbage.
constexpr double kSlowestClockMhz = 200, kFastestClockMhz = 5000, kMostBlocks = 65535;
// The 910B1 and the 910B2 are 2.7% apart.
constexpr double kClockTolerance = 0.015;
// A product with this many of the library's usual tiles for each of its blocks would have used any idle core.
constexpr double kUsualTile = 128 * 256, kTilesThatFillACore = 8;
constexpr size_t kMostWarningsOfSkips = 10, kMostLinesNamed = 10;
constexpr const char* kNotAProduct = "not a matrix product";
constexpr const char* kCommunication = "communication";

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::string stored_shape(const ProfiledProduct::Operand& operand, int64_t rows, int64_t cols) {
  Shape shape = operand.batch;
  if (operand.transposed) std::swap(rows, cols);
  shape.insert(shape.end(), {rows, cols});
  return shape_text(shape);
}

Shape even_groups(int64_t rows, int64_t count) {
  Shape groups(count, rows / count);
  for (int64_t i = 0; i < rows % count; ++i) ++groups[i];
  return groups;
}

Options options_of(const ProfiledProduct& product) {
  Options options;
  options.set("a", stored_shape(product.a, product.m, product.k));
  options.set("b", stored_shape(product.b, product.k, product.n));
  options.set("trans-a", product.a.transposed ? "1" : "0");
  options.set("trans-b", product.b.transposed ? "1" : "0");
  for (const auto& [name, operand] : {std::pair("a", &product.a), {"b", &product.b}, {"out", &product.out}}) {
    options.set(fmt::format("{}-dtype", name), std::string(name_of(operand->type)));
    options.set(fmt::format("{}-format", name), operand->nz ? "nz" : "nd");
  }
  if (product.grouped) options.set("groups", shape_text(even_groups(product.m, product.b.batch[0])));
  if (product.bias) options.set("bias", "true");
  if (product.hf32) options.set("hf32", "rint");
  if (product.token_scales) options.set("token-scales", std::to_string(product.m));
  if (product.scales == ProfiledProduct::Scales::kChannels)
    options.set("quant-scales", std::to_string(product.n));
  // A profile has no values. This one keeps sums of 8-bit products within f16.
  if (product.scales == ProfiledProduct::Scales::kTensor) options.set("quant-scale", "0.001");
  if (bits_of(product.a.type) > 8 && bits_of(product.b.type) <= 8) options.set("quantise", "1");
  return options;
}

// "MatMulV3 bf16 4096x6144x1024 nt": M x N x K, and which of A and B are transposed.
std::string row_name(const std::string& type, const ProfiledProduct& product) {
  const Shape& batch = product.grouped ? product.b.batch : product.out.batch;
  const std::string batches =
      batch.empty() ? "" : shape_text(batch) + (product.grouped ? " groups in " : " of ");
  return fmt::format("{} {} {}{}x{}x{} {}{}{}{}", type, product.hf32 ? "hf32" : name_of(product.b.type),
                     batches, product.m, product.n, product.k, product.a.transposed ? 't' : 'n',
                     product.b.transposed ? 't' : 'n', product.b.nz ? " nz" : "",
                     product.bias ? " bias" : "");
}

// "3, 7, 8", or the first few and "and 12 more".
std::string list_of_lines(std::vector<int> lines) {
  const size_t more = lines.size() - std::min(lines.size(), kMostLinesNamed);
  lines.resize(lines.size() - more);
  return fmt::format("{}{}", fmt::join(lines, ", "), more == 0 ? "" : fmt::format(" and {} more", more));
}

// The durations that may not count as their writer meant.
class DoubtfulDurations {
 public:
  explicit DoubtfulDurations(char decimal_mark) : decimal_mark_(decimal_mark) {}

  void add(const ProfileLine& line) {
    const std::string& text = line.duration_text;
    if (text.empty()) return;
    const double time = line.duration_us.value_or(-1);
    if (time < 0 || time > kLongestTaskUs) {
      // A product is told of when it is skipped.
      if (!is_product_type(line.task.type)) unreadable_.push_back(line.number);
    } else if (text.find(decimal_mark_) != std::string::npos) {
      some_have_decimals_ = true;
    } else if (std::ranges::count(text, decimal_mark_ == '.' ? ',' : '.') == 1) {
      if (ambiguous_.empty()) first_reading_ = fmt::format("'{}' is read as {} us", text, time);
      ambiguous_.push_back(line.number);
    }
  }

  void warn(const std::string& file, Workload& workload) const {
    if (!unreadable_.empty())
      workload.warn(fmt::format("{}:{}", file, unreadable_[0]),
                    fmt::format("the duration on line(s) {} cannot be read, and counts as 0; give a number "
                                "of microseconds",
                                list_of_lines(unreadable_)));
    if (!ambiguous_.empty() && some_have_decimals_)
      workload.warn(fmt::format("{}:{}", file, ambiguous_[0]),
                    fmt::format("the duration on line(s) {} could have a thousands mark or a decimal one, "
                                "and {}; write it with the decimal mark '{}', as on other lines",
                                list_of_lines(ambiguous_), first_reading_, decimal_mark_));
  }

 private:
  char decimal_mark_;
  bool some_have_decimals_ = false;
  std::vector<int> unreadable_, ambiguous_;  // lines
  std::string first_reading_;                // of those that are ambiguous
};

// The launches of one product.
struct Launches {
  std::string type;
  int first_line = 0;
  std::vector<double> times;
  std::map<std::string, std::vector<double>> ratios;
};

class Tally {
 public:
  Tally(const std::string& file, const WorkloadRequest& request, char decimal_mark)
      : file_(file), request_(request), doubtful_durations_(decimal_mark) {
    if (!request.shared.has("trans-a") && !request.shared.has("trans-b")) return;
    const MatmulRequest flags = matmul_request(request.shared);
    if (request.shared.has("trans-a")) hints_.a = flags.transpose_a;
    if (request.shared.has("trans-b")) hints_.b = flags.transpose_b;
  }

  void add(const ProfileLine& line) {
    if (!line.is_task) {
      other_lines_.push_back(line.number);
      return;
    }
    doubtful_durations_.add(line);
    const double time = line.duration_us.value_or(0);
    const bool is_timed = time >= kShortestTaskUs && time <= kLongestTaskUs;
    profile_.set_tasks(profile_.tasks() + 1);
    if (is_timed) profile_.set_time_us(profile_.time_us() + time);
    if (!is_product_type(line.task.type))
      return skip(line, line.is_communication ? kCommunication : kNotAProduct, is_timed ? time : 0);
    if (!is_timed) return skip(line, "it has no duration", 0);
    const Reading& reading = reading_of(line.task);
    if (const auto* reason = std::get_if<std::string>(&reading)) return skip(line, *reason, time);

    const auto& product = std::get<ProfiledProduct>(reading);
    Launches& launches = products_[product];
    if (std::ssize(products_) > request_.max_rows)
      fail("{}:{}: there are more distinct products than the limit of {}; raise --max-rows", file_,
           line.number, request_.max_rows);
    if (launches.times.empty()) launches = {.type = line.task.type, .first_line = line.number};
    launches.times.push_back(time);
    profile_.set_product_tasks(profile_.product_tasks() + 1);
    profile_.set_product_time_us(profile_.product_time_us() + time);
    add_ratios(line, launches);
    add_signs_of_chip(line, product);
  }

  Workload finish(int header_line) {
    list_skipped();
    if (products_.empty()) {
      fail("{}:{}: none of this profile's {} task(s) is a matrix product that can be run; {}", file_,
           header_line, profile_.tasks(),
           workload_.notes.empty() ? "profile a step that has one" : workload_.notes[0]);
    }
    add_rows();
    warn_of_guesses();
    doubtful_durations_.warn(file_, workload_);
    note_share_of_computation();
    profile_.set_share(profile_.product_time_us() / profile_.time_us());
    if (most_blocks_ > 0) profile_.set_cores(most_blocks_);
    if (!clocks_.empty()) profile_.set_clock_mhz(std::round(median(clocks_)));
    // Whoever varies the chip knows that it is another.
    if (request_.vary.empty()) check_chip(chip_file(chip_request(request_.shared)).chip());
    *workload_.summary.mutable_profile() = profile_;
    return std::move(workload_);
  }

 private:
  using Reading = std::variant<ProfiledProduct, std::string>;  // or why it is none

  const Reading& reading_of(const ProfiledTask& task) {
    const auto [entry, is_new] = readings_.try_emplace(task);
    try {
      if (is_new) entry->second = product_of(task, hints_);
    } catch (const InputError& error) {
      entry->second = error.what();
    }
    return entry->second;
  }

  void skip(const ProfileLine& line, const std::string& reason, double time) {
    pb::Profile::Skipped& skipped = skipped_[{line.task.type, reason}];
    if (skipped.tasks() == 0) {
      skipped.set_type(line.task.type.empty() ? "(no type)" : line.task.type);
      skipped.set_reason(reason);
      first_lines_[&skipped] = line.number;
    }
    skipped.set_tasks(skipped.tasks() + 1);
    skipped.set_time_us(skipped.time_us() + time);
  }

  // One impossible ratio casts doubt on the line's others.
  void add_ratios(const ProfileLine& line, Launches& launches) {
    const auto is_impossible = [](const auto& entry) {
      return entry.second < 0 || entry.second > 1 || (entry.first == "cube" && entry.second == 0);
    };
    if (std::ranges::any_of(line.ratios, is_impossible)) {
      ++lines_with_bad_ratios_;
      return;
    }
    for (const auto& [pipe, ratio] : line.ratios) launches.ratios[pipe].push_back(ratio);
  }

  void add_signs_of_chip(const ProfileLine& line, const ProfiledProduct& product) {
    const double blocks = line.blocks.value_or(0);
    if (blocks < 1 || blocks > kMostBlocks) return;
    most_blocks_ = std::max(most_blocks_, static_cast<int>(blocks));
    const double results = static_cast<double>(element_count(product.out.batch)) *
                           static_cast<double>(product.m) * static_cast<double>(product.n);
    if (results >= kUsualTile * kTilesThatFillACore * blocks) fills_the_chip_ = true;
    if (!line.core_cycles || !line.core_us || *line.core_us <= 0) return;
    const double clock = *line.core_cycles / *line.core_us / blocks;
    if (clock >= kSlowestClockMhz && clock <= kFastestClockMhz) clocks_.push_back(clock);
  }

  // The most time first.
  void list_skipped() {
    std::vector<const pb::Profile::Skipped*> sorted;
    sorted.reserve(skipped_.size());
    for (const auto& entry : skipped_) sorted.push_back(&entry.second);
    std::ranges::stable_sort(sorted, std::greater(), &pb::Profile::Skipped::time_us);
    size_t kinds_of_product = 0;
    for (const pb::Profile::Skipped* skipped : sorted) {
      *profile_.add_skipped() = *skipped;
      if (!is_product_type(skipped->type()) || ++kinds_of_product > kMostWarningsOfSkips) continue;
      workload_.warn(fmt::format("{}:{}", file_, first_lines_.at(skipped)),
                     fmt::format("{} task(s) of {} are skipped: {}", skipped->tasks(), skipped->type(),
                                 skipped->reason()));
    }
    if (kinds_of_product > kMostWarningsOfSkips)
      workload_.warn(file_, fmt::format("{} more kinds of product are skipped; --json lists them",
                                        kinds_of_product - kMostWarningsOfSkips));
  }

  // The most time first, so that --limit keeps what matters.
  void add_rows() {
    std::map<std::string, int> uses_of_name;
    for (const auto& [product, launches] : products_) {
      Row row{.name = row_name(launches.type, product),
              .place = fmt::format("{}:{}", file_, launches.first_line),
              .options = options_of(product),
              .count = std::ssize(launches.times),
              .measured_us = median(launches.times)};
      if (const int uses = ++uses_of_name[row.name]; uses > 1) row.name += fmt::format(" #{}", uses);
      for (const auto& [pipe, ratios] : launches.ratios) row.measured_ratios[pipe] = median(ratios);
      workload_.rows.push_back(std::move(row));
    }
    std::ranges::stable_sort(workload_.rows, std::greater(), [](const Row& row) {
      return static_cast<double>(row.count) * row.measured_us.value_or(0);
    });
  }

  // Communication overlaps the other tasks and includes waiting for other devices, so it can dwarf them.
  void note_share_of_computation() {
    double computing = profile_.product_time_us();
    bool communicates = false;
    for (const pb::Profile::Skipped& skipped : profile_.skipped()) {
      if (skipped.reason() == kCommunication) {
        communicates = true;
      } else {
        computing += skipped.time_us();
      }
    }
    if (communicates)
      workload_.summary.add_notes(
          fmt::format("Communication aside, the products take {:.1f}% of the profile's time.",
                      100 * profile_.product_time_us() / computing));
  }

  void warn_of_guesses() {
    int64_t guessed = 0;
    int64_t grouped = 0;
    for (const auto& entry : products_) {
      guessed += entry.first.transposes_are_guessed ? 1 : 0;
      grouped += entry.first.grouped ? 1 : 0;
    }
    if (guessed > 0)
      workload_.warn(
          file_,
          fmt::format("the shapes of {} product(s) leave a transpose open; A is taken as [M, K], and B as "
                      "[N, K] unless "
                      "it has a batch. The rows' names say which; --trans-a and --trans-b decide otherwise",
                      guessed));
    if (grouped > 0)
      workload_.warn(
          file_,
          fmt::format(
              "a profile does not record groups, so the rows of {} grouped product(s) are shared out evenly",
              grouped));
    for (const char* flag :
         {"dtype", "a-dtype", "b-dtype", "out-dtype", "a-format", "b-format", "out-format"}) {
      if (request_.shared.has(flag))
        workload_.warn(file_, fmt::format("--{} is ignored, as a profile states each product's own", flag));
    }
    if (!other_lines_.empty())
      workload_.warn(
          fmt::format("{}:{}", file_, other_lines_[0]),
          fmt::format("{} line(s) name no type of task, and are not counted", other_lines_.size()));
    if (lines_with_bad_ratios_ > 0)
      workload_.warn(file_, fmt::format("the pipe ratios of {} task(s) are impossible, and are not used",
                                        lines_with_bad_ratios_));
  }

  bool has_its_cores(const Chip& chip) const {
    return fills_the_chip_ ? chip.cores == most_blocks_ : chip.cores >= most_blocks_;
  }
  bool has_its_clock(const Chip& chip) const {
    return !profile_.has_clock_mhz() ||
           std::abs(chip.clock_mhz / profile_.clock_mhz() - 1) <= kClockTolerance;
  }

  void check_chip(const Chip& chip) {
    profile_.set_fits_chip(has_its_cores(chip) && has_its_clock(chip));
    if (profile_.fits_chip()) return;
    std::string seen = fmt::format("{}{} cores", fills_the_chip_ ? "" : "at least ", most_blocks_);
    if (profile_.has_clock_mhz()) seen += fmt::format(" at {:g} MHz", profile_.clock_mhz());
    std::vector<std::string> fitting;
    std::vector<std::string> with_its_cores;
    for (const std::string& name : chip_names()) {
      const Chip other = ChipFile::load(name).chip();
      if (!has_its_cores(other)) continue;
      with_its_cores.push_back(name);
      if (has_its_clock(other)) fitting.push_back(name);
    }
    std::string cure = "use --chip " + join(fitting, " or ");
    if (fitting.empty()) {
      cure = "use";
      if (!has_its_cores(chip))
        cure += with_its_cores.empty() ? fmt::format(" --set cores={}", most_blocks_)
                                       : " --chip " + join(with_its_cores, " or ");
      if (profile_.has_clock_mhz())
        cure +=
            fmt::format("{} --set clock_mhz={:g}", has_its_cores(chip) ? "" : ", with", profile_.clock_mhz());
    }
    workload_.warn(file_,
                   fmt::format("the profile is from a chip of {}, and {} has {} at {:g} MHz; to compare "
                               "like with like, {}",
                               seen, chip.name, chip.cores, chip.clock_mhz, cure));
  }

  const std::string& file_;
  const WorkloadRequest& request_;
  DoubtfulDurations doubtful_durations_;
  TransposeHints hints_;
  std::map<ProfiledTask, Reading> readings_;
  std::map<ProfiledProduct, Launches> products_;
  std::map<std::pair<std::string, std::string>, pb::Profile::Skipped> skipped_;  // by type and reason
  std::map<const pb::Profile::Skipped*, int> first_lines_;
  int64_t lines_with_bad_ratios_ = 0;
  std::vector<int> other_lines_;  // that are no tasks
  std::vector<double> clocks_;
  int most_blocks_ = 0;
  bool fills_the_chip_ = false;
  pb::Profile profile_;
  Workload workload_;
};

}  // namespace

std::optional<Workload> read_profile_workload(const std::string& text, const std::string& file,
                                              const WorkloadRequest& request) {
  std::optional<ProfileReader> reader = ProfileReader::open(text, file);
  if (!reader) return std::nullopt;
  Tally tally(file, request, reader->decimal_mark());
  while (const std::optional<ProfileLine> line = reader->next()) tally.add(*line);
  return tally.finish(reader->header_line());
}

}  // namespace cubesim
