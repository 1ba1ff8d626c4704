// DLPack and Arrow promise a consumer the memory until it lets go.
#pragma once

#include <cstdint>
#include <set>

#include "lanewise/buffer.hpp"

namespace lanewise::python {

/// Keeps a buffer for a consumer. It may end on any thread.
class Loan {
 public:
  explicit Loan(AnyBuffer buffer);
  ~Loan();
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

 private:
  AnyBuffer buffer_;
  std::multiset<std::uint64_t>::iterator entry_;
};

/// Raises `BufferError` while any part of the buffer is on loan.
void free_unless_lent(const AnyBuffer& buffer);

}  // namespace lanewise::python
