#include "devices/cuda/occupancy.hpp"

#include <cstdlib>

#include "core/abi.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::backend::cuda {
namespace {

/// Of every architecture so far.
constexpr int kRegistersPerMultiprocessor = 64 << 10;
constexpr int kRegisterStep = 8;
constexpr int kWarp = 32;
constexpr std::string_view kBlockDirective = ".reqntid ";

struct Demand {
  int registers = 0;
  int local_bytes = 0;
};

Demand demand_of(const Context& context, const std::string& cubin) {
  const Module module(context, cubin);
  FunctionHandle function = module.function(abi::kPtxEntry);
  const Context::Scope scope(context);
  Demand demand;
  check(api().cuFuncGetAttribute(&demand.registers, FunctionAttribute::Registers, function), "describe the kernel");
  check(api().cuFuncGetAttribute(&demand.local_bytes, FunctionAttribute::LocalBytes, function), "describe the kernel");
  return demand;
}

/// Of extents such as "32, 8, 1", in whole warps.
int threads_in(const char* extents) {
  long threads = 1;
  for (char* end = nullptr; end == nullptr || *end == ','; extents = end + 1) threads *= std::strtol(extents, &end, 10);
  return static_cast<int>((threads + kWarp - 1) / kWarp * kWarp);
}

}  // namespace

std::string assemble_for_occupancy(const Context& context, const std::string& code) {
  std::string cubin = assemble(context, code);
  const std::size_t directive = code.find(kBlockDirective);
  if (directive == std::string::npos || code.find(".minnctapersm") != std::string::npos) return cubin;

  const int threads = threads_in(code.c_str() + directive + kBlockDirective.size());
  // Smaller blocks lose only a small share of a multiprocessor.
  constexpr int kLeastThreads = 512;
  if (threads < kLeastThreads) return cubin;
  const Demand first = demand_of(context, cubin);
  const int allotted = (first.registers + kRegisterStep - 1) / kRegisterStep * kRegisterStep;
  const int wanted_blocks = kRegistersPerMultiprocessor / (threads * allotted) + 1;
  const int allowed = kRegistersPerMultiprocessor / (threads * wanted_blocks) / kRegisterStep * kRegisterStep;
  const int most_threads = device_attribute(context.device(), DeviceAttribute::MaxThreadsPerMultiprocessor);
  if (wanted_blocks * threads > most_threads || 5 * allowed < 4 * first.registers) return cubin;

  std::string lean =
      assemble(context, std::string(code).insert(directive, fmt::format(".minnctapersm {}\n", wanted_blocks)));
  return demand_of(context, lean).local_bytes <= first.local_bytes ? lean : cubin;
}

}  // namespace lanewise::backend::cuda
