#include "base/storage.h"

#include <sys/mman.h>

#include <new>

namespace cubesim {

Storage::Storage(Bytes size) {
  if (size == Bytes(0)) return;
  const auto length = static_cast<size_t>(size.count());
  void* pages = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  // Each row of a tile lies on another small page, which would overflow the host's TLB.
  if (size >= mebibytes(4)) madvise(pages, length, MADV_HUGEPAGE);
  bytes_ = {static_cast<uint8_t*>(pages), Release{length}};
}

void Storage::Release::operator()(uint8_t* bytes) const { munmap(bytes, size); }

}  // namespace cubesim
