#include "core/serialize.hpp"

#include <bit>
#include <cstring>
#include <map>
#include <type_traits>

#include "core/digest.hpp"

namespace lanewise {
namespace {

static_assert(std::endian::native == std::endian::little);

// A structured binding must name every member, so a member added to one of these structs cannot be forgotten here.
#define LW_FIELDS(Struct, ...)                    \
  template <typename Archive>                     \
  void fields(Archive& archive, Struct& object) { \
    auto& [__VA_ARGS__] = object;                 \
    archive(__VA_ARGS__);                         \
  }

LW_FIELDS(Dim3, x, y, z)
LW_FIELDS(SourceLocation, file, line, column)
LW_FIELDS(Source, language, text, name)
LW_FIELDS(CompileOptions, entry, defines, include_dirs, overrides, faults, strict_float, pedantic)
LW_FIELDS(Type, kind, name, size, alignment, scalar, count, stride, members)
LW_FIELDS(Member, name, offset, type)
LW_FIELDS(Parameter, name, kind, type, writable, read, written, group, binding, initial)
LW_FIELDS(Override, name, type, id, has_default)
LW_FIELDS(KernelInterface, language, entry, parameters, overrides, workgroup_size, max_threads, min_groups, result,
          workgroup_bytes, uses_dynamic_shared, loads_pointers)
LW_FIELDS(FaultSite, kind, location, detail)
LW_FIELDS(Slot, offset, can_inline)
LW_FIELDS(ArgumentLayout, slots, result, live_buffers, print_buffer, size)
LW_FIELDS(Dependency, path, digest)
LW_FIELDS(RangeStep, op, bits, is_unsigned, a, b, c, number)
LW_FIELDS(Divisor, step, offset)
LW_FIELDS(RangeProof, steps, claims, divisors)
LW_FIELDS(Facts, words)
LW_FIELDS(Program, interface, layout, sites, formats, dependencies, strict_float, proof, code)
LW_FIELDS(Binary, code, sites, workgroup_bytes, merged_groups, scratch_bytes, scratch_per_thread, subgroup_size,
          spills_arguments)
LW_FIELDS(Target, kind, arch, subgroup_size, min_subgroup_size, max_subgroup_size, push_constant_bytes, features)
LW_FIELDS(Specialization, block, distinct_buffers, inline_uniforms, facts, many_groups)
LW_FIELDS(PackedBinary, target, binary)
LW_FIELDS(PackedKernel, program, binaries)

constexpr auto last(Scalar) { return Scalar::Pointer; }
constexpr auto last(Type::Kind) { return Type::Kind::Opaque; }
constexpr auto last(Language) { return Language::Cuda; }
constexpr auto last(ParameterKind) { return ParameterKind::Variable; }
constexpr auto last(FaultKind) { return FaultKind::LoopLimit; }
constexpr auto last(TargetKind) { return TargetKind::Spirv; }

class Writer {
 public:
  template <typename... T>
  void operator()(const T&... values) {
    (put(values), ...);
  }

  std::string bytes;

 private:
  template <typename T>
  void put(const T& value) {
    if constexpr (std::is_scalar_v<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (requires { value.begin(); }) {
      put(std::uint64_t{value.size()});
      for (const auto& item : value) put(item);
    } else {
      fields(*this, const_cast<T&>(value));
    }
  }

  void put(const std::string& text) {
    put(std::uint64_t{text.size()});
    bytes += text;
  }

  template <typename T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }

  template <typename First, typename Second>
  void put(const std::pair<First, Second>& pair) {
    (*this)(pair.first, pair.second);
  }
};

/// After its first failure it reads only zeros, so every loop ends and no caller has to check.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  template <typename... T>
  void operator()(T&... values) {
    (get(values), ...);
  }

  bool read_all() const { return good_ && rest_.empty(); }

 private:
  /// Far above any nesting that the front ends accept, and far below the stack's.
  static constexpr unsigned kMaxDepth = 1024;

  bool expect(bool condition) { return good_ = good_ && condition; }

  std::string_view take(std::uint64_t size) {
    if (!expect(size <= rest_.size())) return {};
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <typename T>
  T number() {
    T value{};
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  template <typename T>
  void get(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      value = number<T>();
      if constexpr (requires { last(value); }) expect(value <= last(value));
    } else {
      if (expect(++depth_ <= kMaxDepth)) fields(*this, value);
      --depth_;
      if constexpr (std::is_same_v<T, Type>) {
        expect(value.alignment != 0 && (value.kind != Type::Kind::Array || value.members.size() == 1));
      }
    }
  }

  void get(bool& value) { value = number<std::uint8_t>() != 0; }
  void get(std::string& text) { text = take(number<std::uint64_t>()); }

  template <typename T>
  void get(std::optional<T>& value) {
    if (number<std::uint8_t>() != 0) get(value.emplace());
  }

  template <typename T>
  void get(std::vector<T>& items) {
    for (auto count = number<std::uint64_t>(); count != 0 && good_; --count) get(items.emplace_back());
  }

  template <typename T, std::size_t N>
  void get(std::array<T, N>& items) {
    expect(number<std::uint64_t>() == N);
    for (T& item : items) get(item);
  }

  template <typename T>
  void get(std::map<std::string, T>& items) {
    for (auto count = number<std::uint64_t>(); count != 0 && good_; --count) {
      get(items[std::string(take(number<std::uint64_t>()))]);
    }
  }

  std::string_view rest_;
  unsigned depth_ = 0;
  bool good_ = true;
};

std::string checksum(std::string_view bytes, std::string_view context) { return digest(digest(bytes).append(context)); }

}  // namespace

template <typename T>
std::string serialize(const T& value) {
  Writer writer;
  writer(value);
  return std::move(writer.bytes);
}

template <typename T>
std::optional<T> deserialize(std::string_view bytes) {
  Reader reader(bytes);
  std::optional<T> value(std::in_place);
  reader(*value);
  if (!reader.read_all()) value.reset();
  return value;
}

template std::string serialize(const Source&);
template std::string serialize(const CompileOptions&);
template std::string serialize(const Target&);
template std::string serialize(const Specialization&);
template std::string serialize(const Program&);
template std::string serialize(const Binary&);
template std::string serialize(const std::vector<PackedKernel>&);
template std::optional<Source> deserialize(std::string_view);
template std::optional<CompileOptions> deserialize(std::string_view);
template std::optional<Target> deserialize(std::string_view);
template std::optional<Specialization> deserialize(std::string_view);
template std::optional<Program> deserialize(std::string_view);
template std::optional<Binary> deserialize(std::string_view);
template std::optional<std::vector<PackedKernel>> deserialize(std::string_view);

std::string with_checksum(std::string_view bytes, std::string_view context) {
  return checksum(bytes, context).append(bytes);
}

std::optional<std::string_view> checked_bytes(std::string_view bytes, std::string_view context) {
  constexpr std::size_t kDigits = 32;
  if (bytes.size() < kDigits || !bytes.starts_with(checksum(bytes.substr(kDigits), context))) return std::nullopt;
  return bytes.substr(kDigits);
}

}  // namespace lanewise
