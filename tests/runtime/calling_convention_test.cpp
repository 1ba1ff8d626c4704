#include "support/devices.hpp"

namespace lanewise::test {
namespace {

/// Calls as GCC may: with anything above the argument's one byte.
template <typename Result, typename Enum>
Result call_with_stray_bits(Result (*function)(Enum), Enum value) {
  const auto untyped = reinterpret_cast<std::uintptr_t>(function);
  return reinterpret_cast<Result (*)(std::uint32_t)>(untyped)(0x5a5a5a00 | static_cast<std::uint32_t>(value));
}

TEST(CallingConvention, OnlyTheLowByteOfAnEnumerationCounts) {
#if defined(__has_feature)
#if __has_feature(undefined_behavior_sanitizer)
  GTEST_SKIP() << "skipped: the sanitizer objects to the cast that stands in for another compiler";
#endif
#endif
  EXPECT_EQ(call_with_stray_bits(static_cast<std::string_view (*)(DeviceKind)>(to_string), DeviceKind::Cuda), "cuda");
  EXPECT_EQ(call_with_stray_bits(static_cast<std::string_view (*)(ErrorKind)>(to_string), ErrorKind::Grid), "grid");
  EXPECT_EQ(call_with_stray_bits(size_of, Scalar::F64), 8);
  EXPECT_TRUE(call_with_stray_bits(is_float, Scalar::F32));
  EXPECT_EQ(call_with_stray_bits(Type::of, Scalar::I16).name, "i16");
}

}  // namespace
}  // namespace lanewise::test
