#include "cli/transfer.hpp"

#include <algorithm>
#include <vector>

namespace lanewise::cli {
namespace {

constexpr std::uint64_t kPieceBytes = 4 << 20;

/// Calls `enter` with a piece's offset and room, `visit` with the scalars that lie in it, and then `leave`.
void for_each_piece(const Layout& layout, auto enter, auto visit, auto leave) {
  std::vector<std::byte> room(std::min(layout.bytes(), kPieceBytes));
  std::span<std::byte> piece;
  std::uint64_t start = 0;
  for_each_run(layout.type(), [&](Run run) {
    const std::uint64_t size = size_of(run.scalar);
    while (run.count != 0) {
      if (run.offset + size > start + piece.size()) {
        if (!piece.empty()) leave(start, piece);
        start = run.offset;
        piece = std::span(room).first(std::min(room.size(), layout.bytes() - start));
        enter(start, piece);
      }
      const std::uint64_t count = std::min(run.count, (start + piece.size() - run.offset) / size);
      visit(run.scalar, piece.subspan(run.offset - start, count * size));
      run.offset += count * size;
      run.count -= count;
    }
  });
  if (!piece.empty()) leave(start, piece);
}

}  // namespace

void upload(Contents& contents, const AnyBuffer& buffer) {
  if (const std::optional<AnyBuffer>& ready = contents.ready; ready && ready->id() != buffer.id()) {
    buffer.view(0, ready->size()).write_bytes({reinterpret_cast<const std::byte*>(ready->address()), ready->size()});
  }
  if (!contents.fill) return;
  for_each_piece(
      contents.layout, [](std::uint64_t, std::span<std::byte> piece) { std::ranges::fill(piece, std::byte{0}); },
      [&](Scalar scalar, std::span<std::byte> to) { contents.fill(scalar, to.size() / size_of(scalar), to.data()); },
      [&](std::uint64_t at, std::span<std::byte> piece) { buffer.view(at, piece.size()).write_bytes(piece); });
}

void for_each_downloaded(const AnyBuffer& buffer, const Layout& layout,
                         const std::function<void(Scalar, std::span<const std::byte>)>& visit) {
  for_each_piece(
      layout, [&](std::uint64_t at, std::span<std::byte> piece) { buffer.view(at, piece.size()).read_bytes(piece); },
      visit, [](std::uint64_t, std::span<std::byte>) {});
}

}  // namespace lanewise::cli
