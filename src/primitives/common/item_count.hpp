#pragma once

#include <optional>

#include "primitives/common/call.hpp"

namespace lanewise::primitives {

/// How many items a call processes: all `size`, or fewer if a count on the device says so. See count.cuh.
class ItemCount {
 public:
  ItemCount(Call& call, std::size_t size, const Input& count);

  std::size_t most() const { return size_; }
  /// What an output of `most()` items must be taken to hold beforehand.
  Contents contents() const { return buffer_ ? Contents::Kept : Contents::Overwritten; }
  /// On the CPU, in a step of `Call::on_host`.
  std::size_t now() const;

  void define(KernelSpec& spec) const;
  /// The kernel's `count` parameter.
  Argument argument() const { return buffer_ ? Argument(*buffer_) : Argument(nullptr); }

 private:
  std::size_t size_;
  std::optional<AnyBuffer> buffer_;
};

/// Refuses an operand that is not exactly one item.
void require_one_item(const Call& call, Named operand);

/// On the CPU: stores a count or an index in a buffer's one integer.
void store_integer(const AnyBuffer& buffer, std::uint64_t value);

}  // namespace lanewise::primitives
