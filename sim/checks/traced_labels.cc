#include "sim/checks/traced_labels.h"

namespace cubesim {

void TracedLabels::add_source(const Role& role, const Tile& tile, const Patches& patches) {
  if (patches.empty()) return;
  Grid& grid = sources_[role];
  grid.cols = tile.cols;
  grid.labels.resize(tile.rows * tile.cols);
  grid.undefined_in_row.resize(tile.rows);
  for (const Patch& patch : patches) {
    for (int64_t row = patch.row; row < patch.row + patch.rows; ++row) {
      std::fill_n(grid.labels.begin() + row * grid.cols + patch.col, patch.cols, patch.label);
      grid.undefined_in_row[row] += patch.cols;
    }
  }
  result_.cols = op_.out().cols;
  result_.labels.resize(op_.out().rows * op_.out().cols);
}

std::optional<Label> TracedLabels::label_at(const Role& source, Element from) const {
  const Grid* grid = sources_.find(source);
  if (grid == nullptr) return std::nullopt;
  const int64_t position = from.row * grid->cols + from.col;
  invariant(position >= 0 && position < std::ssize(grid->labels), "a trace stays within its sources");
  return grid->labels[position];
}

// A lane that is padding means nothing, whatever else went into it.
void TracedLabels::spoil(Element out, Label label) {
  const int64_t position = out.row * result_.cols + out.col;
  invariant(position >= 0 && position < std::ssize(result_.labels), "a trace stays within its destination");
  std::optional<Label>& held = result_.labels[position];
  if (!held || origins_.is_padding(label)) held = label;
}

void TracedLabels::copies(Element out, const Role& source, Element from) {
  if (const auto label = label_at(source, from)) spoil(out, *label);
}

void TracedLabels::mixes(Element out, const Role& source, Element from) {
  const auto label = label_at(source, from);
  if (!label) return;
  const bool meets_data = origins_.is_padding(*label) &&
                          sources_.at(source).undefined_in_row[from.row] < sources_.at(source).cols;
  spoil(out, meets_data ? origins_.summed(*label, op_) : *label);
}

void TracedLabels::lends_bit(Element out, const Role& source, Element from) {
  const auto label = label_at(source, from);
  if (label && !origins_.is_padding(*label)) spoil(out, *label);
}

Patches TracedLabels::result() const {
  Patches patches;
  for (int64_t position = 0; position < std::ssize(result_.labels); ++position) {
    const std::optional<Label>& label = result_.labels[position];
    if (!label) continue;
    const int64_t col = position % result_.cols;
    if (col == 0 || result_.labels[position - 1] != label)
      patches.push_back({.row = position / result_.cols, .col = col, .rows = 1, .label = *label});
    ++patches.back().cols;
  }
  return patches;
}

}  // namespace cubesim
