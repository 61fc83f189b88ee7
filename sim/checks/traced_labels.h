// Carries the labels of undefined elements through an instruction that says, element by element, what its
// result is made from.
#pragma once

#include "sim/checks/origins.h"

namespace cubesim {

class TracedLabels : public Trace {
 public:
  TracedLabels(Origins& origins, const Issued& op) : origins_(origins), op_(op) {}

  void add_source(const Role& role, const Tile& tile, const Patches& patches);
  bool any_undefined() const { return sources_.size() > 0; }

  void copies(Element out, const Role& source, Element from) override;
  void mixes(Element out, const Role& source, Element from) override;
  void lends_bit(Element out, const Role& source, Element from) override;
  Patches result() const;

 private:
  // A label for each element of a window, or none where it is defined.
  struct Grid {
    int64_t cols = 0;
    std::vector<std::optional<Label>> labels;
    std::vector<int64_t> undefined_in_row;
  };

  std::optional<Label> label_at(const Role& source, Element from) const;
  void spoil(Element out, Label label);

  Origins& origins_;
  const Issued& op_;
  Keyed<Role, Grid> sources_;  // only those with undefined elements
  Grid result_;
};

}  // namespace cubesim
