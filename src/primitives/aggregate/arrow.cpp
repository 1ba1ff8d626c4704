#include "primitives/aggregate/arrow.hpp"

#include <algorithm>
#include <system_error>

#include "core/diagnostics.hpp"
#include "primitives/cpu/host.hpp"

namespace lanewise {
namespace primitives {
namespace {

constexpr std::pair<std::string_view, Scalar> kFormats[] = {
    {"c", Scalar::I8},  {"C", Scalar::U8},  {"s", Scalar::I16}, {"S", Scalar::U16}, {"i", Scalar::I32},
    {"I", Scalar::U32}, {"l", Scalar::I64}, {"L", Scalar::U64}, {"f", Scalar::F32}, {"g", Scalar::F64},
};

/// The other types, by how their format begins.
constexpr std::pair<std::string_view, std::string_view> kOtherFormats[] = {
    {"b", "bool"},
    {"e", "float16"},
    {"z", "binary"},
    {"Z", "large_binary"},
    {"vz", "binary_view"},
    {"u", "string"},
    {"U", "large_string"},
    {"vu", "string_view"},
    {"d:", "decimal"},
    {"w:", "fixed_size_binary"},
    {"td", "date"},
    {"tt", "time"},
    {"ts", "timestamp"},
    {"tD", "duration"},
    {"ti", "interval"},
    {"+l", "list"},
    {"+L", "large_list"},
    {"+v", "list_view"},
    {"+w", "fixed_size_list"},
    {"+s", "struct"},
    {"+m", "map"},
    {"+u", "union"},
    {"+r", "run_end_encoded"},
};

std::string_view name_of(const ArrowSchema& schema) { return schema.name ? schema.name : ""; }

[[noreturn]] void refuse_type(const ArrowSchema& schema) {
  const std::string_view format = schema.format;
  const auto* other =
      std::ranges::find_if(kOtherFormats, [&](const auto& row) { return format.starts_with(row.first); });
  const std::string_view type = schema.dictionary                  ? "dictionary"
                                : other != std::end(kOtherFormats) ? other->second
                                                                   : "unknown";
  const std::string column = name_of(schema).empty() ? "the array" : fmt::format("column '{}'", name_of(schema));
  fail(ErrorKind::ArgumentType, "{} has the Arrow type {} (format '{}'); aggregates take integers, float32 and float64",
       column, type, format);
}

std::int64_t child_named(const ArrowSchema& schema, std::string_view name) {
  const std::span children(schema.children, static_cast<std::size_t>(schema.n_children));
  if (name.empty() && children.size() == 1) return 0;
  const auto matches = [&](const ArrowSchema* child) { return name_of(*child) == name; };
  const auto found = std::ranges::count_if(children, matches);
  if (found == 1) return std::ranges::find_if(children, matches) - children.begin();
  if (found > 1) fail(ErrorKind::Argument, "the Arrow data has {} columns named '{}'", found, name);

  std::string names;
  for (const ArrowSchema* child : children) names += fmt::format("{}'{}'", names.empty() ? "" : ", ", name_of(*child));
  if (name.empty()) fail(ErrorKind::Argument, "the Arrow data has the columns {}; name one as the field", names);
  fail(ErrorKind::Argument, "the Arrow data has no column '{}'; it has {}", name, names);
}

void require(bool holds, std::string_view what) {
  if (!holds) fail(ErrorKind::Argument, "the Arrow data is not valid: {}", what);
}

void check_extent(const ArrowArray& array) {
  require(array.length >= 0 && array.offset >= 0, "an array's length or offset is negative");
}

/// A null count of -1 means that nobody has counted.
Input validity_of(const ArrowArray& array) {
  if (array.null_count == 0 || array.n_buffers < 1 || !array.buffers[0]) return {};
  return {Element::of(Scalar::U8), array.buffers[0], cpu::divide_up(array.offset + array.length, 8)};
}

/// A row of a struct that is null is null in each field.
void inherit_nulls(Piece& piece, const ArrowArray& parent, ColumnState& column) {
  const Piece outer{piece.values, validity_of(parent), static_cast<std::size_t>(parent.offset)};
  if (!outer.validity.is_given()) return;
  const auto both = std::make_shared<std::vector<std::uint64_t>>(cpu::divide_up(piece.size(), 64));
  set_rows(piece.size(), both->data());
  clear_nulls(piece, 0, piece.size(), both->data());
  clear_nulls(outer, 0, piece.size(), both->data());
  piece = {piece.values, {Element::of(Scalar::U8), both->data(), 8 * both->size()}};
  column.owners.push_back(both);
}

/// Stands in for the buffers that the null type does not have.
void append_nulls(ColumnState& column, std::size_t rows) {
  static const std::vector<std::int64_t> zeros(64 << 10);
  const Piece nulls{zeros, {Element::of(Scalar::U8), zeros.data(), zeros.size() / 8}};
  for (std::size_t first = 0; first < rows; first += nulls.size()) column.append(nulls.slice(0, rows - first));
}

template <typename Struct>
std::shared_ptr<Struct> make_released() {
  return {new Struct{}, [](Struct* held) {
            if (held->release) held->release(held);
            delete held;
          }};
}

}  // namespace

ArrowField::ArrowField(const ArrowSchema& schema, std::string_view name) {
  require(schema.release && schema.format, "its schema has been released");
  if (std::string_view(schema.format) == "+s") {
    child_ = child_named(schema, name);
  } else if (!name.empty() && name != name_of(schema)) {
    fail(ErrorKind::Argument, "the Arrow data is one array, and has no column '{}'", name);
  }
  const ArrowSchema& leaf = child_ ? *schema.children[*child_] : schema;
  all_null_ = std::string_view(leaf.format) == "n";
  if (all_null_) return;
  const auto* row = std::ranges::find(kFormats, leaf.format, [](const auto& entry) { return entry.first; });
  if (row == std::end(kFormats) || leaf.dictionary) refuse_type(leaf);
  type_ = row->second;
}

void ArrowField::append_to(ColumnState& column, const ArrowArray& array) const {
  require(array.release, "its array has been released");
  require(!child_ || *child_ < array.n_children, "its array has fewer columns than its schema");
  check_extent(array);
  const auto rows = static_cast<std::size_t>(array.length);
  if (rows == 0) return;
  if (all_null_) return append_nulls(column, rows);

  const ArrowArray& leaf = child_ ? *array.children[*child_] : array;
  check_extent(leaf);
  require(leaf.n_buffers == 2 && leaf.buffers[1], "an array of numbers lacks its buffers");
  require(!child_ || array.length <= leaf.length - array.offset, "a column is shorter than its record batch");
  const auto first = static_cast<std::size_t>(leaf.offset + (child_ ? array.offset : 0));
  Piece piece = Piece{{Element::of(type_), leaf.buffers[1], first + rows}, validity_of(leaf)}.slice(first, rows);
  if (child_) inherit_nulls(piece, array, column);
  column.append(std::move(piece));
}

ArrowReader::ArrowReader(ArrowArrayStream& stream) : stream_(stream), schema_(make_released<ArrowSchema>()) {
  require(stream.release, "its stream has been released");
  check(stream.get_schema(&stream, schema_.get()));
}

std::shared_ptr<const ArrowArray> ArrowReader::next() {
  const auto array = make_released<ArrowArray>();
  check(stream_.get_next(&stream_, array.get()));
  return array->release ? array : nullptr;
}

void ArrowReader::check(int status) const {
  if (status == 0) return;
  const char* const message = stream_.get_last_error(&stream_);
  fail(ErrorKind::File, "the Arrow stream failed: {}", message ? message : std::generic_category().message(status));
}

}  // namespace primitives

Column::Column(const ArrowSchema& schema, const ArrowArray& array, std::string_view field) {
  const primitives::ArrowField place(schema, field);
  auto state = std::make_shared<primitives::ColumnState>(place.empty_column());
  place.append_to(*state, array);
  state_ = std::move(state);
}

Column::Column(ArrowArrayStream& stream, std::string_view field) {
  primitives::ArrowReader reader(stream);
  const primitives::ArrowField place(reader.schema(), field);
  auto state = std::make_shared<primitives::ColumnState>(place.empty_column());
  while (const auto array = reader.next()) {
    place.append_to(*state, *array);
    state->owners.push_back(array);
  }
  state_ = std::move(state);
}

}  // namespace lanewise
