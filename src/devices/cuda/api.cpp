#include "devices/cuda/api.hpp"

#include "devices/common/library.hpp"

namespace lanewise::backend::cuda {
namespace {

constexpr int kOldestDriver = 12000;

const char* describe(const Api& driver, Result result) {
  const char* text = nullptr;
  driver.cuGetErrorString(result, &text);
  return text ? text : "unknown error";
}

Api load() {
  void* library = open_library("libcuda.so.1", "the CUDA driver");
  Api driver;
#define LANEWISE_CUDA(name, suffix, ...) bind_function(driver.name, dlsym(library, #name suffix), #name suffix);
#include <algorithm>
#include "devices/cuda/functions.def"
  if (const Result result = driver.cuInit(0); result != Result::Success) {
    fail(ErrorKind::NoDevice, "the CUDA driver does not start: {}", describe(driver, result));
  }
  if (int version = 0; driver.cuDriverGetVersion(&version) != Result::Success || version < kOldestDriver) {
    fail(ErrorKind::NoDevice, "the driver has CUDA {}.{}, and Lanewise needs 12.0 or later", version / 1000,
         version % 1000 / 10);
  }
  return driver;
}

/// The errors after which, as the driver's header says, the context can do no more work.
constexpr int kFatal[] = {4, 214, 220, 226, 700, 702, 709, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911, 999};
/// The device is taken, is not licensed, or its driver or server is not ready.
constexpr int kUnavailable[] = {34, 46, 100, 101, 102, 802, 803, 804, 805, 806, 807, 808, 809};

}  // namespace

/// Any other error refuses one call, such as one made while another library captures a graph, and loses nothing.
ErrorKind kind_of(Result result) {
  if (result == Result::OutOfMemory) return ErrorKind::OutOfMemory;
  if (result == Result::InvalidHandle) return ErrorKind::Argument;
  if (std::ranges::count(kFatal, static_cast<int>(result)) != 0) return ErrorKind::DeviceLost;
  return std::ranges::count(kUnavailable, static_cast<int>(result)) != 0 ? ErrorKind::NoDevice : ErrorKind::Unsupported;
}

const Api& api() {
  static const Api kApi = load();
  return kApi;
}

void raise(Result result, std::string_view action, std::string_view detail) {
  fail(kind_of(result), "CUDA cannot {}: {} (error {}){}{}", action, describe(api(), result), static_cast<int>(result),
       detail.empty() ? "" : "\n", detail);
}

}  // namespace lanewise::backend::cuda
