#include "runtime/launch/variant.hpp"

#include <array>
#include <mutex>
#include <unordered_map>

#include "core/diagnostics.hpp"

namespace lanewise::detail {
namespace {

struct Tags {
  std::mutex mutex;
  std::uint32_t last = 0;
  std::unordered_map<std::uint32_t, std::weak_ptr<const Variant>> variants;
};

/// Never destroyed, because a kernel in a global variable may outlive any static.
Tags& tags() {
  static Tags* const kTags = new Tags;
  return *kTags;
}

struct FaultText {
  std::string_view what;
  /// Wraps the site's detail.
  std::string_view detail;
  std::string_view advice;
};

constexpr std::string_view kContain =
    ". A read there gave zero and a write was dropped; if that is intended, compile with faults set to contain";

/// By `FaultKind`.
constexpr auto kFaults = std::to_array<FaultText>({
    {"access out of range", " of '{}'", kContain},
    {"access misaligned or out of range", " of '{}'", kContain},
    {"integer division by zero", " ({})", ""},
    {"assertion failed", ": {}", ""},
    {"trap or unreachable code", " ({})", ""},
    {"a loop passed this driver's limit of 65,535 trips", " ({})", ". Use a newer driver or another device"},
});
static_assert(kFaults.size() == static_cast<std::size_t>(FaultKind::LoopLimit) + 1);

}  // namespace

std::shared_ptr<const Variant> Variant::load(backend::Backend& backend, const Program& program, const Binary& binary,
                                             std::optional<Recipe> recipe) {
  const auto variant = std::make_shared<Variant>();
  variant->entry = program.interface.entry;
  variant->sites = binary.sites;
  variant->formats = program.formats;
  variant->workgroup_bytes = binary.workgroup_bytes;
  variant->merged_groups = binary.merged_groups;
  variant->loads_pointers = program.interface.loads_pointers;
  variant->prints = program.layout.print_buffer.has_value();
  variant->layout = program.layout;
  variant->recipe = std::move(recipe);
  variant->pipeline = backend.load(binary);
  const std::lock_guard lock(tags().mutex);
  variant->tag = ++tags().last;
  tags().variants[variant->tag] = variant;
  return variant;
}

std::shared_ptr<const Variant> Variant::find(std::uint32_t tag) {
  const std::lock_guard lock(tags().mutex);
  const auto found = tags().variants.find(tag);
  return found == tags().variants.end() ? nullptr : found->second.lock();
}

Variant::~Variant() {
  const std::lock_guard lock(tags().mutex);
  tags().variants.erase(tag);
}

Error fault_error(const abi::FaultRecord& record) {
  const std::shared_ptr<const Variant> variant = Variant::find(record.tag);
  if (variant && record.site == abi::kNoScratchSite) {
    return {ErrorKind::OutOfMemory,
            fmt::format("out of memory: the host had no room for the variables of kernel '{}', so its results are "
                        "unfinished; a smaller workgroup or fewer LANEWISE_CPU_THREADS need less",
                        variant->entry)};
  }
  if (!variant || record.site > variant->sites.size()) {
    return {ErrorKind::Fault, "a kernel that was compiled without checks wrote outside its buffers"};
  }
  const FaultSite& site = variant->sites[record.site - 1];
  const FaultText& text = kFaults[static_cast<std::size_t>(site.kind)];
  const std::string detail = site.detail.empty() ? "" : fmt::format(fmt::runtime(text.detail), site.detail);
  return {ErrorKind::Fault,
          fmt::format("{}: {}{}, in kernel '{}', workgroup ({}, {}, {}), thread ({}, {}, {}){}",
                      to_string(site.location), text.what, detail, variant->entry, record.group[0], record.group[1],
                      record.group[2], record.local[0], record.local[1], record.local[2], text.advice),
          site.location};
}

}  // namespace lanewise::detail
