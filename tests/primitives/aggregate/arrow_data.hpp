// A small producer of Arrow data.
#pragma once

#include <cerrno>
#include <optional>
#include <string>
#include <vector>

#include "lanewise/aggregate.hpp"

namespace lanewise::test {

/// Owns an array and its schema, which point into it.
struct ArrowData {
  ArrowData(const char* format, const char* name, std::int64_t length) {
    schema = {.format = format, .name = name, .release = [](ArrowSchema* self) { self->release = nullptr; }};
    array = {.length = length, .n_buffers = 1, .buffers = buffers, .release = [](ArrowArray* self) {
               if (self->private_data) ++*static_cast<int*>(self->private_data);
               self->release = nullptr;
             }};
  }

  template <typename T>
  ArrowData(const char* format, const char* name, const std::vector<std::optional<T>>& rows)
      : ArrowData(format, name, static_cast<std::int64_t>(rows.size())) {
    values.resize(rows.size() * sizeof(T));
    for (std::size_t row = 0; row < rows.size(); ++row) {
      // What lies under a null must not count.
      reinterpret_cast<T*>(values.data())[row] = rows[row].value_or(std::numeric_limits<T>::max());
      if (!rows[row]) set_null(row);
    }
    array.n_buffers = 2;
    buffers[1] = values.data();
  }

  ArrowData(const std::vector<ArrowData*>& fields) : ArrowData("+s", "", fields.front()->array.length) {
    for (ArrowData* field : fields) {
      child_schemas.push_back(&field->schema);
      child_arrays.push_back(&field->array);
    }
    schema.n_children = array.n_children = static_cast<std::int64_t>(fields.size());
    schema.children = child_schemas.data();
    array.children = child_arrays.data();
  }

  ArrowData(const ArrowData&) = delete;

  void set_null(std::size_t row) {
    validity.resize((array.length + 7) / 8, 0xff);
    validity[row / 8] &= ~(1 << row % 8);
    buffers[0] = validity.data();
    array.null_count = -1;
  }

  void slice(std::int64_t first, std::int64_t count) {
    array.offset += first;
    array.length = count;
  }

  ArrowSchema schema{};
  ArrowArray array{};
  std::vector<std::byte> values;
  std::vector<std::uint8_t> validity;
  const void* buffers[2] = {};
  std::vector<ArrowSchema*> child_schemas;
  std::vector<ArrowArray*> child_arrays;
};

/// Gives each array in turn, then ends or fails.
struct ArrowChunks {
  explicit ArrowChunks(std::vector<const ArrowData*> chunks, const char* failure = nullptr)
      : chunks(std::move(chunks)), failure(failure) {
    stream.private_data = this;
    stream.get_schema = [](ArrowArrayStream* self, ArrowSchema* out) { return *out = of(self).chunks[0]->schema, 0; };
    stream.get_next = [](ArrowArrayStream* self, ArrowArray* out) { return of(self).next(*out); };
    stream.get_last_error = [](ArrowArrayStream* self) { return of(self).failure; };
    stream.release = [](ArrowArrayStream* self) { self->release = nullptr; };
  }

  static ArrowChunks& of(ArrowArrayStream* self) { return *static_cast<ArrowChunks*>(self->private_data); }

  int next(ArrowArray& out) {
    out = {};
    if (given == static_cast<int>(chunks.size())) return failure ? EIO : 0;
    most_held = std::max(most_held, given + 1 - released);
    out = chunks[given++]->array;
    out.private_data = &released;
    return 0;
  }

  std::vector<const ArrowData*> chunks;
  const char* failure;
  ArrowArrayStream stream{};
  int given = 0;
  int released = 0;
  int most_held = 0;
};

}  // namespace lanewise::test
