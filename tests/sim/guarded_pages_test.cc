#include "sim/compiled/guarded_pages.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/storage.h"

namespace cubesim {
namespace {

TEST(GuardedPages, TakeAStoragesBytesAndGiveThemBackAsChanged) {
  constexpr Bytes kSlack = kibibytes(64);
  // Less than a page, some pages and a part, and enough for huge pages.
  for (const Bytes size : {Bytes(100), Bytes(10'000), mebibytes(5)}) {
    const int64_t last = size.count() - 1;
    Storage storage(size);
    storage.data()[0] = 42;
    for (int loan = 1; loan <= 2; ++loan) {
      GuardedPages first(size + kSlack, mebibytes(1), storage.span());
      GuardedPages pages = std::move(first);
      EXPECT_EQ(pages.data()[0], 42);
      EXPECT_EQ(std::count(pages.data() + size.count(), pages.data() + (size + kSlack).count(), 0),
                kSlack.count());
      ++pages.data()[last];
      pages = {};
      EXPECT_EQ(storage.data()[0], 42);
      EXPECT_EQ(storage.data()[last], loan);
    }
  }
}

}  // namespace
}  // namespace cubesim
