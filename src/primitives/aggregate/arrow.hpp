// Reads Arrow's C data and stream interfaces.
#pragma once

#include <memory>
#include <string_view>

#include "primitives/aggregate/column.hpp"

namespace lanewise::primitives {

/// Where one column lies in arrays of some schema.
class ArrowField {
 public:
  /// Refuses a name that is not there, and a type that aggregates do not take.
  ArrowField(const ArrowSchema& schema, std::string_view name);

  ColumnState empty_column() const { return {.type = type_}; }
  /// Adds a view of the array's rows.
  void append_to(ColumnState& column, const ArrowArray& array) const;

 private:
  std::optional<std::int64_t> child_;
  Scalar type_ = Scalar::I64;
  /// Arrow's null type has rows and no buffers.
  bool all_null_ = false;
};

class ArrowReader {
 public:
  explicit ArrowReader(ArrowArrayStream& stream);

  const ArrowSchema& schema() const { return *schema_; }
  /// Null at the end.
  std::shared_ptr<const ArrowArray> next();

 private:
  void check(int status) const;

  ArrowArrayStream& stream_;
  std::shared_ptr<ArrowSchema> schema_;
};

}  // namespace lanewise::primitives
