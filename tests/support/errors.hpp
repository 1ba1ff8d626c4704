#pragma once

#include <gmock/gmock.h>

#include <ostream>
#include <string>
#include <vector>

#include "lanewise/error.hpp"

namespace lanewise::test {

/// Calls a function, and matches if it throws an `Error` of one kind whose message holds every piece of text.
class FailsWithMatcher {
 public:
  using is_gtest_matcher = void;

  FailsWithMatcher(ErrorKind kind, std::vector<std::string> pieces) : kind_(kind), pieces_(std::move(pieces)) {}

  template <typename Function>
  bool MatchAndExplain(const Function& function, testing::MatchResultListener* listener) const {
    // GoogleTest asks a second time to explain a mismatch, and the function may not do the same twice.
    if (outcome_->empty()) {
      try {
        static_cast<void>(function());
        *outcome_ = "it throws nothing";
      } catch (const Error& error) {
        if (matches(error)) return true;
        *outcome_ = "it throws '" + std::string(to_string(error.kind())) + "': " + error.what();
      }
    }
    *listener << *outcome_;
    return false;
  }

  void DescribeTo(std::ostream* stream) const {
    *stream << "throws '" << to_string(kind_) << "' with " << testing::PrintToString(pieces_);
  }
  void DescribeNegationTo(std::ostream* stream) const { DescribeTo(&(*stream << "never ")); }

 private:
  bool matches(const Error& error) const {
    const std::string_view message = error.what();
    for (const std::string& piece : pieces_) {
      if (message.find(piece) == std::string_view::npos) return false;
    }
    return error.kind() == kind_;
  }

  ErrorKind kind_;
  std::vector<std::string> pieces_;
  std::shared_ptr<std::string> outcome_ = std::make_shared<std::string>();
};

/// `EXPECT_THAT([&] { device.wait(); }, fails_with(ErrorKind::Fault, "kernel.cu:3", "out of range"))`
template <typename... Pieces>
FailsWithMatcher fails_with(ErrorKind kind, const Pieces&... pieces) {
  return {kind, {std::string(pieces)...}};
}

}  // namespace lanewise::test

/// `EXPECT_ERROR(device.wait(), Fault, "kernel.cu:3", "out of range")`
#define EXPECT_ERROR(expression, kind, ...)           \
  EXPECT_THAT([&] { static_cast<void>(expression); }, \
              ::lanewise::test::fails_with(::lanewise::ErrorKind::kind __VA_OPT__(, ) __VA_ARGS__))
