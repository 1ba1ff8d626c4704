// The little of the CUDA driver's interface that Lanewise uses, so that building needs no toolkit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "devices/common/origin.hpp"
#include "lanewise/dim3.hpp"
#include "lanewise/error.hpp"

namespace lanewise::backend::cuda {

using ContextHandle = struct OpaqueContext*;
using StreamHandle = struct OpaqueStream*;
using EventHandle = struct OpaqueEvent*;
using ModuleHandle = struct OpaqueModule*;
using FunctionHandle = struct OpaqueFunction*;
using GraphHandle = struct OpaqueGraph*;
using NodeHandle = struct OpaqueNode*;
using ExecutableHandle = struct OpaqueExecutable*;

enum class Result : int {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  Deinitialized = 4,
  InvalidHandle = 400,
  NotReady = 600,
};

enum class DeviceAttribute : int {
  MaxThreads = 1,
  MaxBlockX = 2,
  MaxBlockY = 3,
  MaxBlockZ = 4,
  Multiprocessors = 16,
  MaxThreadsPerMultiprocessor = 39,
  CapabilityMajor = 75,
  CapabilityMinor = 76,
  SharedBytesPerMultiprocessor = 81,
  RegistersPerMultiprocessor = 82,
  MaxSharedBytesOptIn = 97,
  MaxBlocksPerMultiprocessor = 106,
  ReservedSharedBytes = 111,
};

enum class FunctionAttribute : int {
  MaxThreads = 0,
  StaticSharedBytes = 1,
  LocalBytes = 3,
  Registers = 4,
  MaxDynamicSharedBytes = 8
};
enum class PointerAttribute : int { DeviceOrdinal = 9, RangeStart = 11, RangeSize = 12 };
enum class JitOption : int { ErrorLog = 5, ErrorLogBytes = 6 };

inline constexpr unsigned kHostAllocDeviceMap = 2;

/// CUDA_KERNEL_NODE_PARAMS_v1.
struct KernelNode {
  FunctionHandle function = nullptr;
  Dim3 grid;
  Dim3 block;
  unsigned shared_bytes = 0;
  const void* const* parameters = nullptr;
  void** extra = nullptr;
};

struct Api {
#define LANEWISE_CUDA(name, suffix, ...) Result (*name)(__VA_ARGS__) = nullptr;
#include "devices/cuda/functions.def"

  Origin origin;
};

/// The loaded and initialized driver. Throws `NoDevice`.
const Api& api();

ErrorKind kind_of(Result result);

/// Throws the `Error` that says `action` failed, with `detail` after the driver's reason.
[[noreturn]] void raise(Result result, std::string_view action, std::string_view detail = {});

inline void check(Result result, std::string_view action) {
  if (result != Result::Success) raise(result, action);
}

}  // namespace lanewise::backend::cuda
