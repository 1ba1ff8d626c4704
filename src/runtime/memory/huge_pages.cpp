#include <sys/mman.h>

#include "lanewise/buffer.hpp"

namespace lanewise {

void detail::ask_for_huge_pages(void* data, std::size_t bytes) {
  constexpr std::uintptr_t kHugePage = 2 << 20;
  if (bytes < 2 * kHugePage) return;
  const auto address = reinterpret_cast<std::uintptr_t>(data);
  const std::uintptr_t first = (address + kHugePage - 1) / kHugePage * kHugePage;
  madvise(reinterpret_cast<void*>(first), (address + bytes - first) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace lanewise
