#include "devices/cuda/api.hpp"

#include "devices/common/library.hpp"

namespace lanewise::backend::cuda {
namespace {

const char* describe(const Api& driver, Result result) {
  const char* text = nullptr;
  driver.cuGetErrorString(result, &text);
  return text ? text : "unknown error";
}

Api load() {
  void* library = open_library("libcuda.so.1", "the CUDA driver");
  Api driver;
#define LANEWISE_CUDA(name, suffix, ...) bind_function(driver.name, dlsym(library, #name suffix), #name suffix);
#include "devices/cuda/functions.def"
  if (const Result result = driver.cuInit(0); result != Result::Success) {
    fail(ErrorKind::NoDevice, "the CUDA driver does not start: {}", describe(driver, result));
  }
  return driver;
}

ErrorKind kind_of(Result result) {
  switch (result) {
    case Result::OutOfMemory:
      return ErrorKind::OutOfMemory;
    case Result::InvalidValue:
    case Result::InvalidImage:
    case Result::NoBinaryForGpu:
    case Result::InvalidPtx:
    case Result::NoJitCompiler:
    case Result::UnsupportedPtxVersion:
    case Result::NotFound:
    case Result::LaunchOutOfResources:
    case Result::NotSupported:
      return ErrorKind::Unsupported;
    default:
      return ErrorKind::DeviceLost;
  }
}

}  // namespace

const Api& api() {
  static const Api kApi = load();
  return kApi;
}

void raise(Result result, std::string_view action, std::string_view detail) {
  fail(kind_of(result), "CUDA cannot {}: {} (error {}){}{}", action, describe(api(), result), static_cast<int>(result),
       detail.empty() ? "" : "\n", detail);
}

}  // namespace lanewise::backend::cuda
