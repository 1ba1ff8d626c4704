#include "core/probes.hpp"

#include <array>
#include <cstring>
#include <string_view>

namespace lanewise {
namespace {

/// By `Probing`.
constexpr auto kSuffixes = std::to_array<std::string_view>({"+check", "+count"});

}  // namespace

Target probed_target(const std::string& cpu_arch, Probing probing) {
  return {.kind = TargetKind::Cpu, .arch = cpu_arch + std::string(kSuffixes[static_cast<std::size_t>(probing)])};
}

std::optional<Probing> take_probing(Target& target) {
  for (std::size_t index = 0; index < kSuffixes.size(); ++index) {
    if (target.kind != TargetKind::Cpu || !target.arch.ends_with(kSuffixes[index])) continue;
    target.arch.resize(target.arch.size() - kSuffixes[index].size());
    return static_cast<Probing>(index);
  }
  return std::nullopt;
}

void append_probes(std::string& code, const std::vector<Probe>& probes) {
  const std::uint64_t count = probes.size();
  code.append(reinterpret_cast<const char*>(probes.data()), count * sizeof(Probe));
  code.append(reinterpret_cast<const char*>(&count), sizeof count);
}

std::vector<Probe> read_probes(const std::string& code) {
  std::uint64_t count = 0;
  const char* end = code.data() + code.size() - sizeof count;
  std::memcpy(&count, end, sizeof count);
  std::vector<Probe> probes(count);
  std::memcpy(probes.data(), end - count * sizeof(Probe), count * sizeof(Probe));
  return probes;
}

}  // namespace lanewise
