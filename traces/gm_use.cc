#include "traces/gm_use.h"

namespace cubesim {
namespace {

// A kernel has a few forms of tile for a tensor. One with more has no usual form to speak of.
constexpr size_t kMostForms = 64;

}  // namespace

void GmUse::on(const Executed& event) {
  if (event.transfer.requests == 0) return;
  l2_busy_ += event.transfer.l2_busy;
  hbm_busy_ += event.transfer.hbm_busy;
  const Tile& tile = event.op.a().space == Space::kGm ? event.op.a() : event.op.out();
  if (tile.space != Space::kGm) return;
  std::map<Form, Moved>& forms = tensors_[tile.argument];
  const Form form{tile.type, tile.layout, tile.rows, tile.cols, tile.pitch};
  auto found = forms.find(form);
  if (found == forms.end()) {
    if (forms.size() == kMostForms) return;
    found = forms.emplace(form, Moved()).first;
    Geometry(tile).for_each_runs([&](const Runs& rows) { found->second.rows = rows; });
  }
  found->second.bytes += tile.size();
}

void GmUse::add_to(Report& report) const {
  for (pb::PathReport& path : *report.mutable_paths()) {
    if (report.cycles() > 0 && (path.name() == "hbm" || path.name() == "l2"))
      path.set_busy_ratio((path.name() == "hbm" ? hbm_busy_ : l2_busy_) /
                          static_cast<double>(report.cycles()));
  }
  for (int i = 0; i < report.tensors_size(); ++i) {
    const auto usual =
        std::ranges::max_element(tensors_[i], {}, [](const auto& entry) { return entry.second.bytes; });
    if (usual == tensors_[i].end()) continue;
    pb::TensorReport& tensor = *report.mutable_tensors(i);
    const Runs& rows = usual->second.rows;
    tensor.set_dtype(std::string(name_of(usual->first.type)));
    tensor.set_row_bytes(rows.length);
    if (rows.count > 1) tensor.set_pitch_bytes(rows.stride);
  }
}

}  // namespace cubesim
