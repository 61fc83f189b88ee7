// Where undefined bytes come from, under the labels that follow them, and the findings when they reach GM.
#pragma once

#include <functional>
#include <map>

#include "sim/checks/context.h"
#include "sim/checks/definedness.h"

namespace cubesim {

// Lasts for a launch, or for a chain of them.
class Origins {
 public:
  // Each gives the label of bytes that `reading` meets in `tile`.
  Label never_written(const CheckContext& context, const Started& reading, const Tile& tile);
  Label wrong_pitch(const Started& reading, const Tile& tile, const Site& writer, int64_t written_pitch,
                    int64_t read_pitch);
  // What lies in a tile's box beyond the window that `writer` gave it.
  Label padding(const CheckContext& context, const Site& writer, const Tile& window);
  // What a pop finds in a FIFO's slot beyond the entry. It counts as padding.
  Label unpushed(const Issued& pop);
  // What a gather fetches from outside its source. `describe` gives the whole complaint.
  Label stray(const Issued& gather, const std::function<std::string()>& describe);
  Label scratch(const CheckContext& context, const Issued& user, const Tile& tile);
  // What `padding` becomes once it is part of a sum with data in it.
  Label summed(Label padding, const Issued& sum);

  bool is_padding(Label label) const { return origins_[label].cause == Cause::kPadding; }
  bool is_scratch(Label label) const { return origins_[label].cause == Cause::kScratch; }

  // `patch` leaves the core through `leaving`, for GM or for a scalar variable.
  void report(const CheckContext& context, const Started& leaving, const Patch& patch);
  // C++ states no boxes, so its padding looks like any bytes that nothing wrote. Storing those is only a
  // warning if the launch loads that store again, as it does a workspace. The label returned follows them
  // there.
  bool may_be_padding(const Issued& store, Label label) const {
    return store.site->origin && origins_[label].cause == Cause::kNeverWritten;
  }
  Label report_later(const CheckContext& context, const Started& storing, const Patch& patch);
  void note_load(const Tile& source);
  // A wrong pitch is worth a warning even if nothing of it was stored. It also gives the findings of
  // `report_later`.
  void report_unstored(Findings& findings) const;

  // Only the padding that reached GM outlives its launch. The other labels become free.
  void begin_next_launch();

 private:
  enum class Cause : uint8_t {
    kNeverWritten,
    kSumNotStarted,
    kPadding,
    kSummedPadding,
    kWrongPitch,
    kScratch,
    kVacant,
    kStrayIndex
  };

  struct Origin {
    Cause cause;
    std::vector<Place> places;
    std::string story;  // follows "They come from"
    bool stored = false;
  };

  // Of one buffer in GM.
  struct DoubtfulStores {
    Findings findings;
    ByteSet windows;
    bool loaded_again = false;
  };

  void report_to(Findings& findings, const CheckContext& context, const Started& leaving, const Patch& patch);
  template <class Tell>
  Label label_of(Cause cause, std::vector<Place> places, Tell&& tell);
  static std::string cure(const Origin& origin);

  std::vector<Origin> origins_{{Cause::kNeverWritten, {}, "bytes that nothing wrote"}};  // by label
  std::map<std::pair<Cause, std::vector<Place>>, Label> labels_;
  std::map<int32_t, DoubtfulStores> doubtful_;
};

}  // namespace cubesim
