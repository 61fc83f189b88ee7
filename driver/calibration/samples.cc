#include "driver/calibration/samples.h"

#include <algorithm>

#include "base/text.h"

namespace cubesim {
namespace {

std::string family_of(const Sample& sample) {
  if (!sample.job.operation) return sample.row.place;
  const Gemm gemm = sample.job.operation(Setup(sample.job.simulation)).problem.gemms.front();
  return fmt::format("{} x {}", gemm.n, gemm.k);
}

std::vector<std::vector<size_t>> groups_of(const std::vector<Sample>& samples) {
  std::map<size_t, size_t> in_file;
  std::map<std::pair<size_t, std::string>, size_t> from_source;
  for (const Sample& sample : samples) {
    ++in_file[sample.file];
    ++from_source[{sample.file, sample.row.source}];
  }
  std::map<std::string, std::vector<size_t>> by_name;
  for (size_t i = 0; i < samples.size(); ++i) {
    const std::string& source = samples[i].row.source;
    const bool by_source =
        !source.empty() && 2 * from_source[{samples[i].file, source}] <= in_file[samples[i].file];
    by_name[by_source ? source : family_of(samples[i])].push_back(i);
  }
  std::vector<std::vector<size_t>> groups;
  groups.reserve(by_name.size());
  for (auto& [name, group] : by_name) groups.push_back(std::move(group));
  std::ranges::stable_sort(groups, std::greater(), &std::vector<size_t>::size);
  return groups;
}

}  // namespace

Samples thinned(const Samples& samples, size_t most) {
  std::map<size_t, Samples> by_file;
  for (const Sample* sample : samples) by_file[sample->file].push_back(sample);
  Samples kept;
  for (const auto& [file, own] : by_file) {
    const size_t count = std::min(own.size(), most);
    for (size_t i = 0; i < count; ++i) kept.push_back(own[(2 * i + 1) * own.size() / (2 * count)]);
  }
  return kept;
}

std::vector<double> weights_of(const Samples& samples) {
  std::map<size_t, double> in_file;
  for (const Sample* sample : samples) ++in_file[sample->file];
  std::vector<double> weights;
  for (const Sample* sample : samples)
    weights.push_back(1 / in_file[sample->file] / static_cast<double>(in_file.size()));
  return weights;
}

std::vector<size_t> assign_folds(const std::vector<Sample>& samples, size_t folds) {
  const std::vector<std::vector<size_t>> groups = groups_of(samples);
  if (groups.size() < folds) {
    fail(
        "--folds is {}, but the rows come from only {} source(s) or families of shapes, which are held out "
        "whole; "
        "add rows of other shapes, or ask for fewer folds",
        folds, groups.size());
  }
  std::vector<size_t> fold_of(samples.size());
  // For each fold: its rows from each file, and in all. A group goes where its file has the fewest.
  std::vector<std::map<size_t, size_t>> by_file(folds);
  std::vector<size_t> sizes(folds);
  for (const std::vector<size_t>& group : groups) {
    const auto load = [&](size_t fold) {
      return std::pair(by_file[fold][samples[group[0]].file], sizes[fold]);
    };
    size_t emptiest = 0;
    for (size_t fold = 1; fold < folds; ++fold) {
      if (load(fold) < load(emptiest)) emptiest = fold;
    }
    for (const size_t i : group) {
      fold_of[i] = emptiest;
      ++by_file[emptiest][samples[i].file];
      ++sizes[emptiest];
    }
  }
  return fold_of;
}

}  // namespace cubesim
