#include "primitives/common/item_count.hpp"

#include <algorithm>
#include <cstring>

#include "primitives/common/checks.hpp"

namespace lanewise::primitives {

ItemCount::ItemCount(Call& call, std::size_t size, const Input& count) : size_(size) {
  if (!count.is_given()) return;
  require_type(call, {count, "count"}, Types::WideIntegers);
  require_one_item(call, {count, "count"});
  buffer_ = call.input({count, "count"});
}

std::size_t ItemCount::now() const {
  if (!buffer_) return size_;
  const Number count = Number::load(*buffer_->element().scalar, data_of(*buffer_));
  std::uint64_t value = 0;
  return count.store(Scalar::U64, &value) ? std::min<std::size_t>(value, size_) : 0;
}

void ItemCount::define(KernelSpec& spec) const {
  spec.define("COUNTED", buffer_.has_value()).type("Count", buffer_ ? *buffer_->element().scalar : Scalar::U64);
}

void require_one_item(const Call& call, Named operand) {
  if (operand.operand.size() == 1) return;
  call.refuse(ErrorKind::Argument, "'{}' has {} items, but must have one; view(index, 1) picks one", operand.name,
              operand.operand.size());
}

void store_integer(const AnyBuffer& buffer, std::uint64_t value) {
  std::memcpy(data_of(buffer), &value, buffer.element().size);
}

}  // namespace lanewise::primitives
