#include "runtime/front/yaml.h"

#include <yaml-cpp/eventhandler.h>

#include <map>
#include <optional>
#include <sstream>
#include <vector>

#include "base/lexer.h"
#include "base/text.h"

namespace cubesim {
namespace {

// Notes where a document starts and whether it holds anything, and bounds its depth and its size. An alias
// repeats what it names, so a short file can stand for a huge tree, or for an endless one.
class DocumentWatcher : public YAML::EventHandler {
 public:
  DocumentWatcher(Bytes room, int& line) : room_(room), line_(line) {}

  YAML::Mark start;
  bool has_content = false;

  void OnDocumentStart(const YAML::Mark& mark) override {
    start = mark;
    has_content = false;
    anchored_sizes_.clear();
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add_leaf(mark, anchor, Bytes(1)); }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto named = anchored_sizes_.find(anchor);
    if (named == anchored_sizes_.end()) {
      line_ = mark.line + 1;
      fail("this alias is inside what it names, so it nests without end; remove it");
    }
    require_room_for(named->second, mark);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    has_content = true;
    add_leaf(mark, anchor, Bytes(1 + std::ssize(value)));
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_collection(mark, anchor);
  }
  void OnSequenceEnd() override { close_collection(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_collection(mark, anchor);
  }
  void OnMapEnd() override { close_collection(); }

 private:
  struct OpenCollection {
    YAML::anchor_t anchor;
    Bytes taken_before;
  };

  void require_room_for(Bytes size, const YAML::Mark& mark) {
    taken_ += size;
    if (taken_ > room_) {
      line_ = mark.line + 1;
      fail("with its aliases written out, this file is larger than the limit of {}; split it",
           size_text(room_));
    }
  }

  void add_leaf(const YAML::Mark& mark, YAML::anchor_t anchor, Bytes size) {
    require_room_for(size, mark);
    anchored_sizes_[anchor] = size;
  }

  void open_collection(const YAML::Mark& mark, YAML::anchor_t anchor) {
    has_content = true;
    if (std::ssize(open_) == kMaxNesting) {
      line_ = mark.line + 1;
      fail("this nests past the limit of {}; check its brackets and its indents", kMaxNesting);
    }
    open_.push_back({anchor, taken_});
    require_room_for(Bytes(1), mark);
  }

  void close_collection() {
    anchored_sizes_[open_.back().anchor] = taken_ - open_.back().taken_before;
    open_.pop_back();
  }

  Bytes room_, taken_;
  int& line_;
  std::vector<OpenCollection> open_;
  std::map<YAML::anchor_t, Bytes> anchored_sizes_;  // of nodes that have ended; no alias names NullAnchor
};

}  // namespace

// YAML::LoadAll would not do: one release of it stops at an empty document, and another never gets past a
// stray comma.
YAML::Node load_only_document(const std::string& text, Bytes room, int& line) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  std::optional<int> previous_start;
  DocumentWatcher document(room, line);
  while (parser.HandleNextDocument(document)) {
    if (previous_start == document.start.pos)
      throw YAML::ParserException(document.start, "this text belongs to no document");
    if (previous_start && document.has_content) {
      line = document.start.line + 1;
      fail("a second YAML document starts here; merge it into the first, or give it a file of its own");
    }
    previous_start = document.start.pos;
  }
  return YAML::Load(text);
}

}  // namespace cubesim
