#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <memory>
#include <system_error>

#include "cli/errors.hpp"
#include "cli/npy.hpp"
#include "cli/numbers.hpp"
#include "cli/python_literal.hpp"

namespace lanewise::cli {
namespace {

static_assert(std::endian::native == std::endian::little);

/// The name of a scalar type whose bytes are still to be reversed.
constexpr std::string_view kBigEndian = "big-endian";
/// The name of an array of characters or of bytes that are no numbers.
constexpr std::string_view kRaw = "raw";

/// Anything may follow the digits: a date's unit, or the L of Python 2.
std::uint64_t leading_count(std::string_view text) {
  std::uint64_t count = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), count).ec != std::errc()) {
    reject("its header has '{}' where a size belongs", text);
  }
  return count;
}

std::uint64_t times(std::uint64_t a, std::uint64_t b) {
  std::uint64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product >> 48 != 0) reject("its header gives an impossible size");
  return product;
}

Type repeated(const Type& element, std::uint64_t count) {
  Type array = Type::array_of(element, element.size);
  array.count = count;
  array.size = times(count, element.size);
  return array;
}

Type raw(Type units) {
  units.name = kRaw;
  return units;
}

/// From a text such as `<f4`.
Type parse_simple_type(std::string_view text) {
  if (text.size() < 2) reject("its header is damaged");
  if (text[1] == 'O') reject("it holds Python objects, not numbers");
  const std::uint64_t size = leading_count(text.substr(2));
  const auto scalar = [&](char kind, std::uint64_t bytes) {
    for (auto i = static_cast<int>(Scalar::Bool); i <= static_cast<int>(Scalar::F64); ++i) {
      Type type = Type::of(static_cast<Scalar>(i));
      if (npy_kind(type.scalar) != kind || type.size != bytes) continue;
      if (text[0] == '>') type.name = kBigEndian;
      return type;
    }
    reject("no kernel has its type, '{}'; convert it with astype()", text);
  };
  switch (text[1]) {
    case 'c':
      return repeated(scalar('f', size / 2), 2);
    case 'S':
    case 'V':
      return raw(repeated(scalar('u', 1), size));
    case 'U':
      return raw(repeated(scalar('u', 4), size));
    case 'm':
    case 'M':
      return scalar('i', size);
    default:
      return scalar(text[1], size);
  }
}

Type parse_type(const PythonLiteral& description) {
  if (!description.is_sequence) return parse_simple_type(description.text);
  Type record;
  record.kind = Type::Kind::Struct;
  record.name = "record";
  for (const PythonLiteral& field : description.items) {
    Type type = parse_type(field.at(1));
    if (field.items.size() > 2) {
      const std::vector<PythonLiteral>& sizes = field.at(2).items;
      for (auto size = sizes.rbegin(); size != sizes.rend(); ++size) type = repeated(type, leading_count(size->text));
    }
    const PythonLiteral& name = field.at(0).is_sequence ? field.at(0).at(1) : field.at(0);
    // A field with no name is padding.
    if (!name.text.empty() && type.size != 0) record.members.push_back({name.text, record.size, type});
    record.size = times(1, record.size + type.size);
  }
  return record;
}

bool has_part(const Type& type, std::string_view name) {
  return type.name == name ||
         std::ranges::any_of(type.members, [&](const Member& member) { return has_part(member.type, name); });
}

void reverse_bytes(const Type& type, char* value) {
  if (type.name == kBigEndian) std::reverse(value, value + type.size);
  for (std::uint64_t i = 0; i < (type.kind == Type::Kind::Array ? type.count : 1); ++i) {
    for (const Member& member : type.members) reverse_bytes(member.type, value + i * type.stride + member.offset);
  }
}

HostBytes to_row_major(const NpyArray& array) {
  const std::span columns = array.data.span();
  HostBytes rows(columns.size());
  char* const start = rows.span().data();
  const std::uint64_t size = array.record.size;
  for (std::uint64_t from = 0, count = array.count(); from < count; ++from) {
    std::uint64_t to = 0;
    std::uint64_t rest = from;
    for (const std::uint64_t extent : array.shape) {
      to = to * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(start + to * size, &columns[from * size], size);
  }
  return rows;
}

/// Gives fewer bytes only at the end of the file.
std::size_t read_into(std::span<char> to, std::FILE* file) {
  const std::size_t size = to.empty() ? 0 : std::fread(to.data(), 1, to.size(), file);
  if (std::ferror(file) != 0) reject("{}", std::generic_category().message(errno));
  return size;
}

std::string take(std::FILE* file, std::size_t size) {
  std::string bytes(size, '\0');
  if (read_into(bytes, file) != size) reject("it is cut short");
  return bytes;
}

PythonLiteral take_header(std::FILE* file) {
  constexpr std::uint32_t kMaxHeaderBytes = 16 << 20;
  std::string magic(kNpyMagic.size(), '\0');
  magic.resize(read_into(magic, file));
  if (magic.starts_with("PK")) reject("it is an archive of arrays; unzip it, and give one of its .npy files");
  if (!kNpyMagic.starts_with(magic)) reject("it is not a .npy file");
  const int version = static_cast<unsigned char>(take(file, 2).front());
  if (version < 1 || version > 3) reject("it has version {} of the format; the known ones are 1 to 3", version);
  std::uint32_t length = 0;
  take(file, version == 1 ? 2 : 4).copy(reinterpret_cast<char*>(&length), sizeof length);
  if (length > kMaxHeaderBytes) reject("its header is damaged");
  return parse_python_literal(take(file, length));
}

HostBytes take_data(std::FILE* file, std::uint64_t size) {
  const auto require_all = [&](std::uint64_t present) {
    if (present < size) reject("it is cut short: it has {} of {} bytes", present, size);
  };
  // A damaged header must not make us ask for more memory than the file could fill.
  if (struct stat status{}; ::fstat(::fileno(file), &status) == 0 && S_ISREG(status.st_mode)) {
    require_all(status.st_size - std::ftell(file));
  }
  HostBytes data(size);
  require_all(read_into(data.span(), file));
  return data;
}

NpyArray parse_npy(std::FILE* file) {
  const PythonLiteral header = take_header(file);
  const Type record = parse_type(header.at("descr"));
  std::vector<std::uint64_t> shape;
  std::uint64_t count = 1;
  for (const PythonLiteral& extent : header.at("shape").items) {
    count = times(count, shape.emplace_back(leading_count(extent.text)));
  }
  const Type whole = repeated(record, count);
  NpyArray array{record, std::move(shape), take_data(file, whole.size), has_part(record, kRaw)};
  if (whole.size != 0 && has_part(whole, kBigEndian)) reverse_bytes(whole, array.data.span().data());
  if (header.at("fortran_order").text == "True") array.data = to_row_major(array);
  return array;
}

}  // namespace

void NpyArray::reinterpret(Scalar scalar) {
  if (const std::size_t size = data.span().size(); size % size_of(scalar) != 0) {
    reject("its {} bytes are no whole number of {}", size, to_string(scalar));
  }
  const bool keeps_shape = record.size == size_of(scalar);
  record = Type::of(scalar);
  if (!keeps_shape) shape = {count()};
}

NpyArray read_npy(const std::string& path) try {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) reject("{}", std::generic_category().message(errno));
  return parse_npy(file.get());
} catch (const Error& error) {
  throw Error(error.kind(), fmt::format("cannot use {}: {}", path, error.what()));
}

NpyReader::NpyReader(const NpyArray& array) : record_(array.data.span().data()), stride_(array.record.size) {
  if (array.count() != 0) for_each_run(array.record, [&](Run run) { runs_.push_back(run); });
  if (runs_.size() == 1 && runs_.front().bytes() == stride_) {
    runs_.front().count *= array.count();
    stride_ = array.data.span().size();
  }
}

void NpyReader::read(Scalar scalar, std::uint64_t count, std::byte* to) {
  while (count != 0) {
    const Run& run = runs_[run_];
    const std::uint64_t taken = std::min(count, run.count - used_);
    const char* from = record_ + run.offset + used_ * size_of(run.scalar);
    if (run.scalar == scalar) {
      std::memcpy(to, from, taken * size_of(scalar));
    } else {
      for (std::uint64_t i = 0; i < taken; ++i) {
        store(Number::load(run.scalar, from + i * size_of(run.scalar)), scalar, to + i * size_of(scalar));
      }
    }
    to += taken * size_of(scalar);
    count -= taken;
    used_ = (used_ + taken) % run.count;
    if (used_ == 0) run_ = (run_ + 1) % runs_.size();
    if (used_ == 0 && run_ == 0) record_ += stride_;
  }
}

}  // namespace lanewise::cli
