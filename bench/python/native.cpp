// What main.py compares with that only C++ can do. It calls these through ctypes.
#include <chrono>
#include <numeric>

#include "lanewise/lanewise.hpp"
#include "lanewise/primitives.hpp"

namespace lw = lanewise;

namespace {

template <typename Work>
double seconds_each(int repeats, const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) work();
  return lw::Seconds(std::chrono::steady_clock::now() - start).count() / repeats;
}

/// A line's first word is enough to bring in all of it.
std::uint64_t touch_lines(const std::uint64_t* words, std::size_t count) {
  std::uint64_t seen = 0;
  for (std::size_t i = 0; i < count; i += 8) seen |= words[i];
  return seen;
}

}  // namespace

extern "C" {

LANEWISE_API void standard_scan(const std::uint32_t* in, std::uint32_t* out, std::size_t size) {
  std::inclusive_scan(in, in + size, out);
}

/// Reads memory on all threads, and does next to nothing with it.
LANEWISE_API void read_all(const std::uint64_t* words, std::size_t bytes) {
  constexpr std::size_t kUnit = 32 << 10;
  lw::Device::open("cpu").parallel_for(bytes / 8 / kUnit, [words](std::size_t first, std::size_t end) {
    [[maybe_unused]] const volatile std::uint64_t seen = touch_lines(words + first * kUnit, (end - first) * kUnit);
  });
}

LANEWISE_API double time_launch(const char* device_id, const char* source, int repeats) {
  const auto device = lw::Device::open(device_id);
  const auto kernel = device.compile(lw::cuda(source));
  const auto x = device.zeros<float>(32);
  const auto launch = [&] { device.run(kernel, lw::groups(1).block(32), x, 1.F, 32); };
  launch();
  device.wait();
  const double seconds = seconds_each(repeats, launch);
  device.wait();
  return seconds;
}

/// `job` is 0 for a sum, 1 for a scan and 2 for a sort of a fresh copy. Each is waited for.
LANEWISE_API double time_primitive(const char* device_id, int job, const std::uint32_t* items, std::size_t size,
                                   int repeats) {
  const auto device = lw::Device::open(device_id);
  const auto in = device.upload(std::span(items, size));
  const auto out = device.zeros<std::uint32_t>(size);
  const auto work = [&] {
    if (job == 0) return static_cast<void>(lw::sum(in));
    if (job == 1) {
      lw::inclusive_scan(in, out);
    } else {
      out.copy_from(in);
      lw::sort(out);
    }
    device.wait();
  };
  work();
  return seconds_each(repeats, work);
}
}
