#include "devices/cuda/module.hpp"

#include <array>

#include "core/abi.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::backend::cuda {
namespace {

/// The options that collect the assembler's complaints.
struct ErrorLog {
  static constexpr unsigned kCount = 2;

  void check(Result result, std::string_view action) const {
    if (result != Result::Success) raise(result, action, text.data());
  }

  std::array<char, 4096> text{};
  JitOption options[kCount] = {JitOption::ErrorLog, JitOption::ErrorLogBytes};
  void* values[kCount] = {text.data(), reinterpret_cast<void*>(text.size() - 1)};
};

}  // namespace

Module::Module(const Context& context, const std::string& code) : context_(context), handle_(context) {
  const Context::Scope scope(context);
  ErrorLog log;
  log.check(api().cuModuleLoadDataEx(handle_.out(), code.c_str(), ErrorLog::kCount, log.options, log.values),
            "load the kernel");
}

FunctionHandle Module::function(const char* name) const {
  const Context::Scope scope(context_);
  FunctionHandle function = nullptr;
  check(api().cuModuleGetFunction(&function, handle_, name), "find the kernel in its code");
  return function;
}

Kernel::Kernel(const Context& context, const Binary& binary)
    : module_(context, binary.code),
      function_(module_.function(abi::kPtxEntry)),
      implicit_shared_bytes_(binary.workgroup_bytes > abi::kPtxStaticSharedBytes ? binary.workgroup_bytes : 0) {
  const Context::Scope scope(context);
  max_threads_ = static_cast<int>(attribute(FunctionAttribute::MaxThreads));
  const std::uint32_t static_bytes = attribute(FunctionAttribute::StaticSharedBytes);
  // Past 48 KiB a kernel has to ask. Asking costs nothing in launches that use less.
  const int room = device_attribute(context.device(), DeviceAttribute::MaxSharedBytesOptIn) - static_bytes;
  check(api().cuFuncSetAttribute(function_, FunctionAttribute::MaxDynamicSharedBytes, room), "allow shared memory");
}

std::uint32_t Kernel::attribute(FunctionAttribute which) const {
  const Context::Scope scope(module_.context());
  int value = 0;
  check(api().cuFuncGetAttribute(&value, which, function_), "describe the kernel");
  return value;
}

FunctionHandle Kernel::function_for(const Dim3& block) const {
  if (block.volume() > static_cast<std::uint64_t>(max_threads_)) {
    fail(ErrorKind::Unsupported, "this kernel's registers allow {} threads in a block on this device, not {}",
         max_threads_, block.volume());
  }
  return function_;
}

}  // namespace lanewise::backend::cuda
