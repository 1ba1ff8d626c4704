#include "runtime/launch/bind.hpp"

#include <algorithm>
#include <cstring>

#include "core/diagnostics.hpp"
#include "runtime/compile/stages.hpp"
#include "runtime/launch/match.hpp"
#include "runtime/launch/shape.hpp"
#include "runtime/launch/values.hpp"
#include "runtime/text.hpp"

namespace lanewise::detail {
namespace {

/// Merged workgroups need this much dynamic shared memory each.
constexpr std::uint64_t kMaxMergedSharedBytes = 4096;

const AnyBuffer* buffer_in(const Argument* argument) {
  return argument == nullptr ? nullptr : std::get_if<AnyBuffer>(&argument->value());
}

bool is_null(const Argument* argument) {
  return argument != nullptr && std::holds_alternative<std::nullptr_t>(argument->value());
}

std::uint64_t saturating_product(std::initializer_list<std::uint64_t> factors) {
  std::uint64_t product = 1;
  for (const std::uint64_t factor : factors) {
    if (__builtin_mul_overflow(product, factor, &product)) product = UINT64_MAX;
  }
  return product;
}

class Binder {
 public:
  Binder(KernelState& kernel, Translation& translation, Arguments arguments, const Match& match, BoundLaunch& out)
      : device_(kernel.device()),
        kernel_(kernel),
        translation_(translation),
        interface_(translation.program().interface),
        layout_(translation.program().layout),
        arguments_(arguments),
        match_(match),
        out_(out),
        launch_(out.launch) {}

  void bind(const Grid& grid) {
    const Dim3 block = block_for(interface_, device_.info, grid.block_size);
    const Dim3 groups = groups_for(interface_, grid, block);
    launch_.arguments.resize(layout_.size);
    launch_.uses.reserve(interface_.parameters.size() + 2);

    Specialization specialization{.inline_uniforms = can_inline_uniforms()};
    if (!interface_.workgroup_size) specialization.block = block;
    for (std::size_t index = 0; index < interface_.parameters.size(); ++index) {
      bind_parameter(index, specialization.inline_uniforms);
    }
    specialization.distinct_buffers = are_buffers_distinct();

    backend::Launch work{.grid = groups, .block = block};
    if (grid.from) work.grid_from = bind_grid_buffer(*grid.from);
    choose_variant(specialization, grid, work);
    launch_.work = work;

    out_.is_empty = groups.volume() == 0;
    const auto& [x, y, z] = grid.extent;
    out_.work_items = grid.from ? 0 : saturating_product({x, y, z, grid.counts_threads ? 1 : block.volume()});
  }

 private:
  /// The names come from the kernel and not the translation, because uses keep them.
  Subject subject(std::size_t index) const { return {kernel_.interface().parameters[index].name, interface_.entry}; }

  template <typename T>
  void put(std::uint32_t offset, const T& value) {
    std::memcpy(&launch_.arguments[offset], &value, sizeof value);
  }

  void choose_variant(Specialization specialization, const Grid& grid, backend::Launch& work) {
    put(0, abi::Header{0, 0, static_cast<std::uint32_t>(grid.shared_bytes)});
    bind_runtime_slots();
    LaunchValues values{launch_.arguments, specialization.inline_uniforms, work.block, work.grid};
    if (grid.from) values.grid.reset();
    specialization.many_groups = !grid.from && grid.shared_bytes <= kMaxMergedSharedBytes &&
                                 has_many_groups(device_.info, work.grid, work.block);
    launch_.variant = translation_.variant(specialization, values);
    work.pipeline = launch_.variant->pipeline.get();
    work.dynamic_shared_bytes = checked_shared_bytes(grid.shared_bytes);
    put(0, abi::Header{0, launch_.variant->tag, work.dynamic_shared_bytes});

    const std::uint32_t merged = launch_.variant->merged_groups;
    if (merged <= 1) return;
    launch_.arguments.resize(layout_.size + 8);
    put(layout_.size, work.grid.x);
    work.grid.x = work.grid.x / merged + work.grid.x % merged;
    work.dynamic_shared_bytes = merged * ((work.dynamic_shared_bytes + 15) & ~15U);
  }

  void put_use(std::uint32_t offset, const Use& use) {
    put(offset, abi::BufferSlot{use.address, use.size});
    launch_.uses.push_back(use);
  }

  void put_temporary(std::uint32_t offset, std::shared_ptr<Allocation> allocation, bool written) {
    put_use(offset, whole(*allocation, !written, written));
    launch_.temporaries.push_back(std::move(allocation));
  }

  bool can_inline_uniforms() const {
    bool any = false;
    for (std::size_t index = 0; index < layout_.slots.size(); ++index) {
      if (!layout_.slots[index].can_inline) continue;
      if (buffer_in(match_.parameters[index].whole) != nullptr) return false;
      any = true;
    }
    return any && !translation_.is_precompiled();
  }

  void bind_parameter(std::size_t index, bool inline_uniforms) {
    const Parameter& parameter = interface_.parameters[index];
    const Match::Given& given = match_.parameters[index];
    const Slot& slot = layout_.slots[index];
    if (parameter.kind == ParameterKind::Value || (slot.can_inline && inline_uniforms)) {
      encode_parameter(index, std::span(launch_.arguments).subspan(slot.offset, parameter.type.size));
    } else if (parameter.kind == ParameterKind::Buffer || buffer_in(given.whole) != nullptr) {
      bind_buffer_argument(index);
    } else if (parameter.kind == ParameterKind::Uniform) {
      std::pmr::vector<std::byte> bytes(parameter.type.size, launch_.arguments.get_allocator());
      encode_parameter(index, bytes);
      put_temporary(slot.offset, allocate(device_, Allocation::Kind::Temporary, bytes.size(), bytes.data()), false);
    } else {
      for_each_given(index, [&](const Argument& argument, Place place, Subject name) {
        set_variable(kernel_.variable(index), argument, place, name);
      });
      bind_buffer(index, kernel_.variable(index));
    }
  }

  /// Calls `take` for the parameter's whole value, and then for each of its members that was given.
  template <typename Take>
  void for_each_given(std::size_t index, Take take) {
    const Parameter& parameter = interface_.parameters[index];
    const Match::Given& given = match_.parameters[index];
    if (given.whole != nullptr) take(*given.whole, Place{&parameter.type, 0}, subject(index));
    if (!given.members) return;
    for (const Argument& argument : arguments_) {
      if (&argument == given.whole || root_of(argument.name()) != parameter.name) continue;
      const Subject member{argument.name(), interface_.entry};
      take(argument, locate(parameter.type, member), member);
    }
  }

  void encode_parameter(std::size_t index, std::span<std::byte> to) {
    for_each_given(index, [&](const Argument& argument, Place place, Subject name) {
      encode_value(argument, *place.type, to.subspan(place.offset, place.type->size), name, false);
    });
  }

  /// A pointer inside a value takes a buffer, and holds its address.
  std::uint64_t encode_value(const Argument& argument, const Type& type, std::span<std::byte> to, Subject name,
                             bool may_be_short) {
    if (type.kind != Type::Kind::Scalar || type.scalar != Scalar::Pointer) {
      return encode(argument.value(), type, to, name, may_be_short);
    }
    if (is_null(&argument)) return encode(Number(0), type, to, name);
    const AnyBuffer* buffer = buffer_in(&argument);
    if (buffer == nullptr) return encode(argument.value(), type, to, name);
    Use use = checked_use(device_, *buffer, true, false, name);
    use.name = "a pointer";
    launch_.uses.push_back(use);
    return encode(Number(use.address), type, to, name);
  }

  void set_variable(const AnyBuffer& variable, const Argument& argument, Place place, Subject name) {
    std::vector<std::byte> bytes(place.type->size);
    const std::uint64_t size = encode_value(argument, *place.type, bytes, name, true);
    if (size == 0) return;
    const Use use = checked_use(device_, variable.as({}).view(place.offset, size), false, true, {"a variable"});
    out_.before.push_back(copy_from_host(device_, use, bytes.data()));
  }

  void bind_buffer_argument(std::size_t index) {
    const Parameter& parameter = interface_.parameters[index];
    const Match::Given& given = match_.parameters[index];
    const AnyBuffer* buffer = buffer_in(given.whole);
    if (given.members) {
      fail(ErrorKind::ArgumentType, "{} is a buffer, so its members cannot be given by name", subject(index).text());
    }
    if (is_null(given.whole) && parameter.type.size == 0) return;
    if (buffer == nullptr) {
      fail(ErrorKind::ArgumentType, "{} takes a buffer of type {}, but was given {}; Device::upload makes one",
           subject(index).text(), parameter.type.name, is_null(given.whole) ? "a null pointer" : "a value");
    }
    bind_buffer(index, *buffer);
  }

  void bind_buffer(std::size_t index, const AnyBuffer& buffer) {
    const Parameter& parameter = interface_.parameters[index];
    const Type& type = parameter.type;
    const Use use = checked_use(device_, buffer, parameter.read, parameter.written, subject(index));
    require_elements(type, buffer.element(), subject(index));
    if (use.size < type.size) {
      fail(ErrorKind::Argument, "{} has {}, but {} needs at least {}", subject(index).text(), counted(use.size, "byte"),
           type.name, type.size);
    }
    if (use.size != 0 && (use.address & (type.alignment - 1)) != 0) {
      fail(ErrorKind::Argument, "{} is misaligned: {} must start at a multiple of {} bytes, and this is {} past one",
           subject(index).text(), type.name, type.alignment, use.address % type.alignment);
    }
    put_use(layout_.slots[index].offset, use);
  }

  bool are_buffers_distinct() const {
    for (const Use& use : launch_.uses) {
      for (const Use* earlier = launch_.uses.data(); earlier != &use; ++earlier) {
        if (!use.conflicts_with(*earlier)) continue;
        if (interface_.language == Language::Cuda) return false;
        fail(ErrorKind::Argument,
             "arguments '{}' and '{}' of kernel '{}' overlap and one is written, which WGSL forbids; pass a copy",
             earlier->name, use.name, interface_.entry);
      }
    }
    return !interface_.loads_pointers;
  }

  backend::Range bind_grid_buffer(const AnyBuffer& buffer) {
    constexpr std::uint64_t kBytes = 3 * sizeof(std::uint32_t);
    Use use = checked_use(device_, buffer, true, false, {"the grid"});
    const Scalar scalar = buffer.element().scalar.value_or(Scalar::U32);
    if (use.size < kBytes || use.address % 4 != 0 || (scalar != Scalar::U32 && scalar != Scalar::I32)) {
      fail(ErrorKind::Grid, "the grid of kernel '{}' must be three aligned u32, but its buffer has {} of {}",
           interface_.entry, counted(buffer.size(), "element"), element_text(buffer.element()));
    }
    use.size = kBytes;
    launch_.uses.push_back(use);
    return use.range();
  }

  std::uint32_t checked_shared_bytes(std::uint64_t bytes) const {
    if (bytes == 0) return 0;
    if (interface_.language == Language::Wgsl) {
      fail(ErrorKind::Grid, "kernel '{}' is WGSL, which has no dynamic shared memory", interface_.entry);
    }
    require_workgroup_memory(interface_, device_.info, std::max(bytes, bytes + launch_.variant->workgroup_bytes));
    return static_cast<std::uint32_t>(bytes);
  }

  void bind_runtime_slots() {
    if (layout_.result) {
      out_.result = allocate(device_, Allocation::Kind::Temporary, sizeof(std::uint64_t), nullptr);
      put_temporary(*layout_.result, out_.result, true);
    }
    if (layout_.live_buffers) put_temporary(*layout_.live_buffers, device_.pointer_table(), false);
    if (layout_.print_buffer) put(*layout_.print_buffer, device_.printer.slot());
  }

  DeviceState& device_;
  KernelState& kernel_;
  Translation& translation_;
  const KernelInterface& interface_;
  const ArgumentLayout& layout_;
  const Arguments arguments_;
  const Match& match_;
  BoundLaunch& out_;
  Operation& launch_;
};

}  // namespace

BoundLaunch bind_launch(DeviceState& device, KernelState& kernel, const Grid& grid, Arguments arguments,
                        std::pmr::memory_resource* memory) {
  if (&kernel.device() != &device) {
    fail(ErrorKind::WrongDevice, "kernel '{}' was compiled for {}, but the work is for {}; compile it there too",
         kernel.interface().entry, device_id(kernel.device().info), device_id(device.info));
  }
  const Match match(kernel.interface(), arguments, memory);
  const std::shared_ptr<Translation> overridden =
      match.overrides.empty() ? nullptr : kernel.with_overrides(match.overrides);
  Translation& translation = overridden ? *overridden : kernel.base();
  translation.require_complete();
  BoundLaunch bound(memory);
  Binder(kernel, translation, arguments, match, bound).bind(grid);
  return bound;
}

void require_no_result(const KernelInterface& interface) {
  if (interface.result) {
    fail(ErrorKind::Grid, "kernel '{}' returns a value, so it takes no grid; use Device::call", interface.entry);
  }
}

}  // namespace lanewise::detail
