#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "cli/errors.hpp"
#include "cli/npy.hpp"
#include "cli/numbers.hpp"
#include "cli/python_literal.hpp"
#include "lanewise/files.hpp"

namespace lanewise::cli {
namespace {

static_assert(std::endian::native == std::endian::little);

/// The name of a scalar type whose bytes are still to be reversed.
constexpr std::string_view kBigEndian = "big-endian";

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
      return repeated(scalar('u', 1), size);
    case 'U':
      return repeated(scalar('u', 4), size);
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

bool has_big_endian(const Type& type) {
  return type.name == kBigEndian || std::ranges::any_of(type.members, has_big_endian, &Member::type);
}

void reverse_bytes(const Type& type, char* value) {
  if (type.name == kBigEndian) std::reverse(value, value + type.size);
  for (std::uint64_t i = 0; i < (type.kind == Type::Kind::Array ? type.count : 1); ++i) {
    for (const Member& member : type.members) reverse_bytes(member.type, value + i * type.stride + member.offset);
  }
}

std::string to_row_major(const NpyArray& array) {
  std::string rows(array.data.size(), '\0');
  const std::uint64_t size = array.record.size;
  for (std::uint64_t from = 0; from < array.count(); ++from) {
    std::uint64_t to = 0;
    std::uint64_t rest = from;
    for (const std::uint64_t extent : array.shape) {
      to = to * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(&rows[to * size], &array.data[from * size], size);
  }
  return rows;
}

/// Removes everything before the data, and gives the header.
PythonLiteral take_header(std::string& file) {
  if (!file.starts_with(kNpyMagic)) reject("it is not a .npy file");
  const std::size_t version_at = kNpyMagic.size();
  if (file.size() < version_at + 6) reject("it is cut short");
  const int version = static_cast<unsigned char>(file[version_at]);
  if (version < 1 || version > 3) reject("it has version {} of the format; the known ones are 1 to 3", version);
  std::uint32_t length = 0;
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  std::memcpy(&length, &file[version_at + 2], length_bytes);
  const std::size_t start = version_at + 2 + length_bytes;
  if (file.size() - start < length) reject("it is cut short");
  PythonLiteral header = parse_python_literal(std::string_view(file).substr(start, length));
  file.erase(0, start + length);
  return header;
}

NpyArray parse_npy(std::string file) {
  const PythonLiteral header = take_header(file);
  NpyArray array{parse_type(header.at("descr")), {}, std::move(file)};
  std::uint64_t count = 1;
  for (const PythonLiteral& extent : header.at("shape").items) {
    count = times(count, array.shape.emplace_back(leading_count(extent.text)));
  }
  const Type whole = repeated(array.record, count);
  if (array.data.size() < whole.size) reject("it is cut short: it has {} of {} bytes", array.data.size(), whole.size);
  array.data.resize(whole.size);
  if (whole.size != 0 && has_big_endian(whole)) reverse_bytes(whole, array.data.data());
  if (header.at("fortran_order").text == "True") array.data = to_row_major(array);
  return array;
}

}  // namespace

void NpyArray::reinterpret(Scalar scalar) {
  if (data.size() % size_of(scalar) != 0)
    reject("its {} bytes are no whole number of {}", data.size(), to_string(scalar));
  record = Type::of(scalar);
  shape = {count()};
}

NpyArray read_npy(const std::string& path) {
  std::string file = read_file(path);
  try {
    return parse_npy(std::move(file));
  } catch (const Error& error) {
    reject("cannot use {}: {}", path, error.what());
  }
}

NpyReader::NpyReader(const NpyArray& array) : record_(array.data.data()), stride_(array.record.size) {
  if (array.count() != 0) for_each_run(array.record, [&](Run run) { runs_.push_back(run); });
  if (runs_.size() == 1 && runs_.front().bytes() == stride_) {
    runs_.front().count *= array.count();
    stride_ = array.data.size();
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
