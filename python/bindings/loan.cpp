#include "loan.hpp"

#include <mutex>

#include "bindings.hpp"

namespace lanewise::python {
namespace {

struct Loans {
  std::mutex mutex;
  std::multiset<std::uint64_t> ids;
};

/// Never destroyed, since a consumer may let go as the process exits.
Loans& loans() {
  static auto* const kLoans = new Loans;
  return *kLoans;
}

}  // namespace

Loan::Loan(AnyBuffer buffer) : buffer_(std::move(buffer)) {
  const std::lock_guard lock(loans().mutex);
  entry_ = loans().ids.insert(buffer_.id());
}

Loan::~Loan() {
  const std::lock_guard lock(loans().mutex);
  loans().ids.erase(entry_);
}

void free_unless_lent(const AnyBuffer& buffer) {
  if (const std::lock_guard lock(loans().mutex); loans().ids.contains(buffer.id())) {
    throw nb::buffer_error("another library's array shares this buffer; delete that array before freeing it");
  }
  buffer.free();
}

}  // namespace lanewise::python
