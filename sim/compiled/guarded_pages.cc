#include "sim/compiled/guarded_pages.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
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

Bytes affordable(Bytes wanted) {
  constexpr Bytes kAmple = mebibytes(256 << 10);
  constexpr Bytes kUnit = kibibytes(64);
  rlimit cap{};
  getrlimit(RLIMIT_AS, &cap);
  const double share = std::min(static_cast<double>(cap.rlim_cur) / kAmple.real(), 1.0);
  return kUnit * std::max<int64_t>(static_cast<int64_t>(share * wanted.real() / kUnit.real()), 1);
}

GuardedPages::GuardedPages(Bytes size, Bytes guard, std::span<uint8_t> lent) : size_(size) {
  // Huge pages stay whole only at the same alignment.
  const size_t alignment = lent.size() >= kHugePage ? kHugePage : 1;
  const size_t length = (size + guard * 2).count() + alignment - 1;
  void* pages = mmap(nullptr, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  const std::span mapping(static_cast<uint8_t*>(pages), length);
  uint8_t* start = mapping.data() + guard.count();
  start += (reinterpret_cast<uintptr_t>(lent.data()) - reinterpret_cast<uintptr_t>(start)) % alignment;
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
