#include "devices/cpu/processor.hpp"

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "core/diagnostics.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#include <xmmintrin.h>
#endif

namespace lanewise::backend::cpu {
namespace {

#if defined(__x86_64__)

constexpr unsigned long kDefaultFloatControl = _MM_MASK_MASK;
unsigned long float_control() { return _mm_getcsr(); }
void set_float_control(unsigned long control) { _mm_setcsr(control); }

/// Lowest first. The compiler's test covers whether the system saves the wider registers.
std::vector<std::string_view> supported_levels() {
  std::vector<std::string_view> levels;
  if (__builtin_cpu_supports("x86-64-v2")) levels.emplace_back("x86-64-v2");
  if (__builtin_cpu_supports("x86-64-v3")) levels.emplace_back("x86-64-v3");
  if (__builtin_cpu_supports("x86-64-v4")) levels.emplace_back("x86-64-v4");
  return levels;
}

std::string brand() {
  constexpr unsigned kFirstLeaf = 0x80000002;
  unsigned words[13] = {};
  for (unsigned part = 0; part < 3; ++part) {
    unsigned* at = words + 4 * part;
    __get_cpuid(kFirstLeaf + part, at, at + 1, at + 2, at + 3);
  }
  return reinterpret_cast<const char*>(words);
}

#elif defined(__aarch64__)

constexpr unsigned long kDefaultFloatControl = 0;
unsigned long float_control() {
  unsigned long control;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  return control;
}
void set_float_control(unsigned long control) { asm volatile("msr fpcr, %0" : : "r"(control)); }

std::vector<std::string_view> supported_levels() { return {"aarch64"}; }
std::string brand() { return "64-bit Arm processor"; }

#else
#error "Lanewise runs on x86-64 and AArch64"
#endif

}  // namespace

std::string processor_name() {
  std::string name = brand();
  name.erase(name.find_last_not_of(' ') + 1);
  name.erase(0, name.find_first_not_of(' '));
  return name;
}

std::string instruction_set() {
  const std::vector<std::string_view> levels = supported_levels();
  if (levels.empty()) fail(ErrorKind::NoDevice, "the CPU device needs a processor of level x86-64-v2 or higher");
  const char* wanted = std::getenv("LANEWISE_CPU_ISA");
  if (!wanted || !*wanted) return std::string(levels.back());
  if (std::ranges::find(levels, wanted) != levels.end()) return wanted;
  std::string choices;
  for (const std::string_view level : levels) choices += fmt::format("{}{}", choices.empty() ? "" : ", ", level);
  fail(ErrorKind::Argument, "LANEWISE_CPU_ISA is '{}'; this processor runs {}", wanted, choices);
}

DefaultFloatMode::DefaultFloatMode() : saved_(float_control()) { set_float_control(kDefaultFloatControl); }

DefaultFloatMode::~DefaultFloatMode() { set_float_control(saved_); }

}  // namespace lanewise::backend::cpu
