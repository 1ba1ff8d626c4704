#include "primitives/common/host_items.hpp"
#include "primitives/sort/sample_sort.hpp"

namespace lanewise {
namespace {

using namespace primitives;

cpu::Order checked_order(const Call& call, const Input& keys, const SortOptions& options) {
  const Scalar type = require_type(call, {keys, "keys"}, Types::WideNumbers);
  const unsigned bits = 8 * size_of(type);
  const cpu::Order order{options.descending, options.begin_bit, options.end_bit.value_or(bits)};
  if (order.begin_bit >= order.end_bit || order.end_bit > bits) {
    call.refuse(ErrorKind::Argument, "'begin_bit' is {} and 'end_bit' is {}, but they must rise, to at most {}",
                order.begin_bit, order.end_bit, bits);
  }
  if (is_float(type) && order.end_bit - order.begin_bit != bits) {
    call.refuse(ErrorKind::Argument, "a range of bits needs integer keys, and these are {}", to_string(type));
  }
  return order;
}

void sort_in_place(Call& call, const Output& keys, const Output& values, const SortOptions& options) {
  const cpu::Order order = checked_order(call, keys, options);
  require_apart(call, {{options.count, "count"}}, {{keys, "keys"}, {values, "values"}});
  const ItemCount count(call, keys.size(), options.count);
  const AnyBuffer own_keys = call.output({keys, "keys"}, keys.size(), Contents::Kept);
  std::optional<AnyBuffer> own_values;
  if (values.is_given()) own_values = call.output({values, "values"}, keys.size(), Contents::Kept);
  if (call.on_cpu()) {
    const std::uint32_t value_bytes = own_values ? values.element().size : 0;
    const AnyBuffer spare =
        call.scratch(Element{}, cpu::sort_spare_bytes(keys.size(), keys.element().size, value_bytes));
    call.on_host([=] {
      const std::size_t size = count.now();
      cpu::sort(host_items(own_keys, size), own_values ? host_words(*own_values, size) : cpu::Items{Scalar::U32}, order,
                data_of(spare));
    });
  } else {
    sample_sort(call, own_keys, own_values, count, order);
  }
  call.finish();
}

}  // namespace

void sort(const Output& keys, const SortOptions& options) {
  Call call("sort", options.on, {{keys, "keys"}, {options.count, "count"}});
  sort_in_place(call, keys, {}, options);
}

void sort_pairs(const Output& keys, const Output& values, const SortOptions& options) {
  Call call("sort_pairs", options.on, {{keys, "keys"}, {values, "values"}, {options.count, "count"}});
  require_words(call, {values, "values"});
  require_same_size(call, {keys, "keys"}, {values, "values"});
  sort_in_place(call, keys, values, options);
}

void argsort(const Input& keys, const Output& indices, const SortOptions& options) {
  Call call("argsort", options.on, {{keys, "keys"}, {indices, "indices"}, {options.count, "count"}});
  const cpu::Order order = checked_order(call, keys, options);
  require_index_type(call, {indices, "indices"}, keys.size());
  require_apart(call, {{keys, "keys"}, {options.count, "count"}}, {{indices, "indices"}});
  const ItemCount count(call, keys.size(), options.count);
  const AnyBuffer results = call.output({indices, "indices"}, keys.size(), count.contents());
  const AnyBuffer given = call.input({keys, "keys"});
  if (call.on_cpu()) {
    const AnyBuffer spare =
        call.scratch(Element{}, cpu::sort_spare_bytes(keys.size(), keys.element().size, indices.element().size));
    call.on_host(
        [=] { cpu::argsort(host_items(given, count.now()), host_words(results, count.now()), order, data_of(spare)); });
  } else {
    sample_argsort(call, given, results, count, order);
  }
  call.finish();
}

}  // namespace lanewise
