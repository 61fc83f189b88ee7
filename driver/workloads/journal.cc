#include "driver/workloads/journal.h"

#include <boost/container_hash/hash.hpp>
#include <filesystem>

#include "base/files.h"
#include "driver/chains/chain_file.h"
#include "driver/cxx/compile.h"

namespace cubesim {
namespace {

namespace fs = std::filesystem;

struct Header {
  uint64_t fingerprint, row, size;
};

void mix_file(size_t& hash, const std::string& path) {
  std::error_code missing;
  boost::hash_combine(hash, fs::last_write_time(path, missing).time_since_epoch().count());
  boost::hash_combine(hash, fs::file_size(path, missing));
}

void mix_options(size_t& hash, const Options& options) {
  for (const auto& [name, values] : options.values()) {
    if (find_option(name)->per_row) boost::hash_combine(hash, std::pair(name, values));
  }
}

bool runs_cxx(const Row& row) {
  if (!row.options.has("program")) return false;
  const std::string& program = row.options.values().at("program").back();
  return is_chain(program) ? std::ranges::any_of(read_chain(program).steps, is_cxx, &Chain::Step::program)
                           : is_cxx(program);
}

}  // namespace

std::optional<std::string> Journal::path_for(const OutputRequest& files, size_t rows) {
  std::error_code ignored;
  for (const auto& file : {files.json, files.csv, files.html, files.junit}) {
    if (file && !descriptor_named(*file) && !fs::is_other(*file, ignored) && rows > 1)
      return *file + ".journal";
  }
  return std::nullopt;
}

Journal::Journal(const std::string& workload_path, const std::vector<Row>& rows, const Options& options,
                 const InputFiles& inputs)
    : path_(path_for(output_request(options), rows.size()).value_or("")) {
  if (path_.empty()) return;
  size_t hash = boost::hash_value(std::string(CUBESIM_VERSION) + read_text(workload_path));
  mix_file(hash, "/proc/self/exe");
  for (const InputFile& input : inputs.all()) {
    if (input.path != workload_path) mix_file(hash, input.path);
  }
  mix_options(hash, options);
  boost::hash_combine(hash, workload_request(options).tensile_fp8);
  for (const Row& row : rows) {
    boost::hash_combine(hash, row.name + row.place);
    mix_options(hash, row.options);
  }
  fingerprint_ = hash;

  // An entry that was cut short, or that is another sweep's, ends what is kept.
  std::ifstream earlier(path_, std::ios::binary);
  uint64_t good = 0;
  for (Header header{}; earlier.read(reinterpret_cast<char*>(&header), sizeof header);
       good += sizeof header + header.size) {
    if (header.fingerprint != fingerprint_ || header.row >= rows.size() ||
        header.size > static_cast<uint64_t>(kMaxTextFile.count()))
      break;
    std::string bytes(header.size, '\0');
    Report report;
    if (!earlier.read(bytes.data(), std::ssize(bytes)) || !report.ParseFromString(bytes)) break;
    // Only the compiler knows which headers C++ includes, and one of them may have changed.
    if (!runs_cxx(rows[header.row])) finished[header.row] = std::move(report);
  }
  std::error_code ignored;
  fs::resize_file(path_, good, ignored);
}

void Journal::add(size_t row, const Report& report) {
  // An error may be the host's, so it is tried again.
  if (path_.empty() || report.has_error()) return;
  if (!file_.is_open()) file_.open(path_, std::ios::binary | std::ios::app);
  const std::string bytes = report.SerializeAsString();
  const Header header{fingerprint_, row, bytes.size()};
  file_.write(reinterpret_cast<const char*>(&header), sizeof header) << bytes << std::flush;
}

void Journal::remove() const {
  std::error_code ignored;
  if (!path_.empty()) fs::remove(path_, ignored);
}

}  // namespace cubesim
