#include "sim/compiled/guarded_pages.h"

#include <sys/mman.h>

#include <new>

namespace cubesim {
namespace {

constexpr auto kHugePage = static_cast<size_t>(mebibytes(2).count());

// Zeros take their place, so that nothing else is mapped there.
bool move_pages(std::span<uint8_t> from, uint8_t* to) {
  return from.empty() ||
         (mremap(from.data(), from.size(), from.size(), MREMAP_MAYMOVE | MREMAP_FIXED, to) != MAP_FAILED &&
          mmap(from.data(), from.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
               0) != MAP_FAILED);
}

}  // namespace

GuardedPages::GuardedPages(Bytes size, Bytes guard, std::span<uint8_t> lent) : size_(size) {
  const size_t length = (size + guard * 2).count() + kHugePage;
  void* pages = mmap(nullptr, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  const std::span mapping(static_cast<uint8_t*>(pages), length);
  // Huge pages stay whole only at the same alignment.
  uint8_t* start = mapping.data() + guard.count();
  start += (reinterpret_cast<uintptr_t>(lent.data()) - reinterpret_cast<uintptr_t>(start)) % kHugePage;
  data_ = {start, Release{mapping}};
  if (mprotect(start, size.count(), PROT_READ | PROT_WRITE) != 0 || !move_pages(lent, start))
    throw std::bad_alloc();
  data_.get_deleter().lent = lent;
}

void GuardedPages::Release::operator()(uint8_t* data) const {
  // Without its bytes, their owner would go on with zeros.
  if (!move_pages({data, lent.size()}, lent.data())) std::abort();
  munmap(mapping.data(), mapping.size());
}

}  // namespace cubesim
