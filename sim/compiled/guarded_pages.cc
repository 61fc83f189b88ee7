#include "sim/compiled/guarded_pages.h"

#include <sys/mman.h>

#include <new>

namespace cubesim {

GuardedPages::GuardedPages(Bytes size, Bytes guard) : size_(size), guard_(guard) {
  const auto length = static_cast<size_t>((size + guard * 2).count());
  void* pages = mmap(nullptr, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  pages_ = {static_cast<uint8_t*>(pages), Release{length}};
  if (mprotect(data(), size.count(), PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
}

void GuardedPages::Release::operator()(uint8_t* pages) const { munmap(pages, size); }

}  // namespace cubesim
