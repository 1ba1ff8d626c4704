#include "devices/cuda/calls.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "devices/common/commands.hpp"

namespace lanewise::backend::cuda {
namespace {

constexpr std::uint32_t kThreads = 256;
constexpr std::uint32_t kFillWidth = 16;

/// Thread i moves element i, and byte i of the head and then the tail. The parameter is a `Call::Move`.
constexpr std::string_view kMover = R"(
.visible .entry {name}(.param .align 8 .b8 move[56]) {{
  .reg .b64 to, source, head, count, tail, flag, i, at, from, a, b;
  .reg .b32 group, thread, word;
  .reg .pred p;
  ld.param.u64 to, [move];
  ld.param.u64 source, [move+8];
  ld.param.u64 head, [move+16];
  ld.param.u64 count, [move+24];
  ld.param.u64 tail, [move+32];
  ld.param.u64 flag, [move+40];
  mov.u32 group, %ctaid.x;
  mov.u32 thread, %tid.x;
  cvt.u64.u32 i, thread;
  mad.wide.u32 i, group, {threads}, i;
  setp.ge.u64 p, i, count;
  @p bra EDGES;
  mad.lo.u64 at, i, {width}, head;
  add.u64 from, source, at;
  add.u64 at, to, at;
  {element}
EDGES:
  add.u64 a, head, tail;
  setp.ge.u64 p, i, a;
  @p bra ANNOUNCE;
  setp.ge.u64 p, i, head;
  @p mad.lo.u64 i, count, {width}, i;
  add.u64 from, source, i;
  add.u64 at, to, i;
  {byte}
ANNOUNCE:
  setp.eq.u64 p, flag, 0;
  @p ret;
  bar.sync 0;
  setp.ne.u32 p, thread, 0;
  @p ret;
  ld.param.u32 word, [move+48];
  {release} [flag], word;
  ret;
}}
)";

constexpr std::string_view kCopyByte = "ld.global.u8 word, [from]; st.global.u8 [at], word;";
constexpr std::array<std::string_view, Movers::kCopyWidths.size()> kCopyElement = {
    "ld.global.v2.u64 {a, b}, [from]; st.global.v2.u64 [at], {a, b};",
    "ld.global.u32 word, [from]; st.global.u32 [at], word;", kCopyByte};
constexpr std::string_view kFillElement = "st.global.v2.u64 [at], {source, source};";
constexpr std::string_view kFillByte =
    "cvt.u32.u64 word, at; and.b32 word, word, 7; shl.b32 word, word, 3; shr.u64 a, source, word; st.global.u8 [at], "
    "a;";

std::string copy_name(std::size_t index) { return fmt::format("lanewise_copy{}", Movers::kCopyWidths[index]); }
constexpr const char* kFillName = "lanewise_fill";

std::string movers_ptx(const Context& context) {
  const bool has_release = device_attribute(context.device(), DeviceAttribute::CapabilityMajor) >= 7;
  const std::string_view release = has_release ? "st.release.sys.global.u32" : "membar.sys; st.volatile.global.u32";
  std::string ptx = fmt::format(".version 7.0\n.target sm_{}\n.address_size 64\n", has_release ? 70 : 60);
  const auto add = [&](std::string_view name, std::uint32_t width, std::string_view element, std::string_view byte) {
    ptx += fmt::format(fmt::runtime(kMover), fmt::arg("name", name), fmt::arg("threads", kThreads),
                       fmt::arg("width", width), fmt::arg("element", element), fmt::arg("byte", byte),
                       fmt::arg("release", release));
  };
  for (std::size_t index = 0; index < kCopyElement.size(); ++index) {
    add(copy_name(index), Movers::kCopyWidths[index], kCopyElement[index], kCopyByte);
  }
  add(kFillName, kFillWidth, kFillElement, kFillByte);
  return ptx;
}

}  // namespace

Movers::Movers(const Context& context) : module(context, movers_ptx(context)), fill(module.function(kFillName)) {
  for (std::size_t index = 0; index < copy.size(); ++index) copy[index] = module.function(copy_name(index).c_str());
}

Call::Call(const Movers& movers, const Command& command) {
  std::visit(Visitor{[&](const Launch& launch) {
                       parameter_ = launch.arguments.data();
                       const auto& kernel = static_cast<const Kernel&>(*launch.pipeline);
                       node_.function = kernel.function_for(launch.block);
                       node_.grid = launch.grid;
                       node_.block = launch.block;
                       node_.shared_bytes = kernel.implicit_shared_bytes() + launch.dynamic_shared_bytes;
                     },
                     [&](const Copy& copy) {
                       const std::uint64_t distance = address_of(copy.to) - address_of(copy.from);
                       std::size_t index = 0;
                       while (distance % Movers::kCopyWidths[index] != 0) ++index;
                       set_move(movers.copy[index], Movers::kCopyWidths[index], copy.to, address_of(copy.from));
                     },
                     [&](const Fill& fill) {
                       const auto phase = static_cast<int>(address_of(fill.to) % 8);
                       set_move(movers.fill, kFillWidth, fill.to, std::rotl(widened_pattern(fill), 8 * phase));
                     }},
             command.work);
}

void Call::set_move(FunctionHandle function, std::uint32_t width, const Range& to, std::uint64_t source) {
  const std::uint64_t head = std::min(to.size, -address_of(to) % width);
  move_ = {address_of(to), source, head, (to.size - head) / width, (to.size - head) % width};
  node_.function = function;
  node_.grid.x = std::max<std::uint64_t>(round_up(move_.count, kThreads) / kThreads, 1);
  node_.block.x = kThreads;
}

bool Call::announce(std::uint64_t address, std::uint32_t value) {
  if (parameter_ != &move_ || node_.grid.x != 1) return false;
  move_.flag = address;
  move_.flag_value = value;
  return true;
}

void Call::launch(StreamHandle stream) const {
  const auto& [function, grid, block, shared_bytes, parameters, extra] = node_;
  check(api().cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared_bytes, stream,
                             parameters, extra),
        "launch a kernel");
}

}  // namespace lanewise::backend::cuda
