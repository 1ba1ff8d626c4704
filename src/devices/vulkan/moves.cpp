#include "devices/vulkan/moves.hpp"

#include "devices/common/commands.hpp"
#include "devices/vulkan/shaders.hpp"

namespace lanewise::backend::vulkan {
namespace {

/// Past this, the transfer engine's rate across the bus makes up for its late start.
constexpr std::uint64_t kMaxMovedHostBytes = 1 << 20;

Range part(const Range& range, std::uint64_t offset, std::uint64_t size) {
  return {range.memory, range.offset + offset, size};
}
Copy part(const Copy& copy, std::uint64_t offset, std::uint64_t size) {
  return {part(copy.to, offset, size), part(copy.from, offset, size)};
}
Fill part(const Fill& fill, std::uint64_t offset, std::uint64_t size) {
  return {part(fill.to, offset, size), fill.pattern, fill.width};
}

const Range& source_of(const Copy& copy) { return copy.from; }
const Range& source_of(const Fill& fill) { return fill.to; }

template <typename Work>
Piece<Work> piece_of(const Work& work) {
  const std::uint64_t bounds = address_of(work.to) | address_of(source_of(work)) | work.to.size;
  if (bounds % kWideItemBytes == 0 && work.to.size > kBriefBytes) return {work, kWideItemBytes};
  return {work, bounds % kWordBytes == 0 ? kWordBytes : 0};
}

}  // namespace

template <typename Work>
std::array<Piece<Work>, 3> pieces_of(const Work& work) {
  const std::uint64_t size = work.to.size;
  if (size <= kBriefBytes) return {piece_of(work)};
  if (work.to.memory->host || source_of(work).memory->host) {
    return {size > kMaxMovedHostBytes ? Piece<Work>{work} : piece_of(work)};
  }
  const std::uint64_t head = -address_of(work.to) % kWideItemBytes;
  const std::uint64_t tail = (size - head) % kWideItemBytes;
  return {piece_of(part(work, 0, head)), piece_of(part(work, head, size - head - tail)),
          piece_of(part(work, size - tail, tail))};
}

template std::array<Piece<Copy>, 3> pieces_of(const Copy&);
template std::array<Piece<Fill>, 3> pieces_of(const Fill&);

}  // namespace lanewise::backend::vulkan
