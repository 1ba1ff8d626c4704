#include <cstring>

#include "primitives/common/functions.hpp"
#include "primitives/common/host_items.hpp"
#include "primitives/common/tiles.hpp"

namespace lanewise {
namespace {

using namespace primitives;

struct Reduction {
  AnyBuffer in;
  AnyBuffer out;
  ItemCount count;
  bool finds_index;
  /// The bits of the result of no items.
  std::uint64_t if_empty;
};

void run_on_host(Call& call, const Reduction& job, Operator::Kind op) {
  call.on_host([job, op] {
    const cpu::Items items = host_items(job.in, job.count.now());
    if (items.size == 0) return store_integer(job.out, job.if_empty);
    job.finds_index ? store_integer(job.out, cpu::find_extreme(items, op)) : cpu::reduce(items, op, data_of(job.out));
  });
}

void run_kernel(Call& call, const Reduction& job, const Operator& op, const Expression& expression) {
  const Scalar in_type = *job.in.element().scalar;
  const Scalar out_type = *job.out.element().scalar;
  TiledKernel kernel(call, "reduce/reduce.cu", tuning_of(call.device()).reduce, job.count, {job.in});
  kernel.spec.type("In", in_type).type("Out", out_type).define("FINDS_INDEX", job.finds_index);
  const Signature signature{"Transform", "transform", "const In a, const i64 i",
                            is_float(out_type) && in_type != Scalar::F64 ? out_type : in_type,
                            !job.finds_index && keeps_integers(in_type, out_type)};
  const Bytes transform = expression.text.empty() ? declare_builtin(kernel.spec, signature, "a")
                                                  : declare_function(call, kernel.spec, signature, expression);
  const Bytes combine = declare_operator(call, kernel.spec, op, out_type);
  const std::size_t state_bytes = job.finds_index ? 16 : size_of(out_type) * (op.kind == Operator::Custom ? 2 : 1);
  kernel.run_chained(state_bytes, {untyped(job.in), job.out, job.count.most(), job.count.argument(), transform, combine,
                                   value_argument(job.if_empty, out_type)});
}

void run(Call& call, const Reduction& job, const Operator& op, const Expression& transform) {
  const bool has_host_form = job.finds_index ? job.in.element().size >= 4 : job.in.element() == job.out.element();
  if (call.on_cpu() && has_host_form && op.kind != Operator::Custom && transform.text.empty()) {
    run_on_host(call, job, op.kind);
  } else {
    run_kernel(call, job, op, transform);
  }
  call.finish();
}

void find_extreme(std::string_view name, Operator::Kind op, const Input& in, const Output& index,
                  const ReduceOptions& options) {
  Call call(name, options.on, {{in, "in"}, {index, "index"}, {options.count, "count"}});
  require_type(call, {in, "in"}, Types::Numbers);
  require_index_type(call, {index, "index"}, in.size());
  require_apart(call, {{in, "in"}, {options.count, "count"}}, {{index, "index"}});
  if (in.size() == 0) call.refuse(ErrorKind::Argument, "'in' is empty, so there is no index to give");
  const AnyBuffer result = call.output({index, "index"}, 1);
  run(call, {call.input({in, "in"}), result, ItemCount(call, in.size(), options.count), true, UINT64_MAX}, op,
      options.transform);
}

}  // namespace

void reduce(const Input& in, const Output& out, const Operator& op, const ReduceOptions& options) {
  Call call("reduce", options.on, {{in, "in"}, {out, "out"}, {options.count, "count"}});
  require_type(call, {in, "in"}, Types::Numbers);
  const Scalar type = require_type(call, {out, "out"}, Types::WideNumbers);
  require_apart(call, {{in, "in"}, {options.count, "count"}}, {{out, "out"}});
  const std::optional<Number> identity = identity_of(op, type);
  if (!identity && (in.size() == 0 || options.count.is_given())) {
    call.refuse(ErrorKind::Argument, "{} no items, and the operator has no identity; give it one",
                in.size() == 0 ? "there are" : "with 'count' there may be");
  }
  const std::uint64_t if_empty = bits_of(call, "identity", identity.value_or(0), type);
  const AnyBuffer result = call.output({out, "out"}, 1);
  run(call, {call.input({in, "in"}), result, ItemCount(call, in.size(), options.count), false, if_empty}, op,
      options.transform);
}

void argmin(const Input& in, const Output& index, const ReduceOptions& options) {
  find_extreme("argmin", Operator::Min, in, index, options);
}

void argmax(const Input& in, const Output& index, const ReduceOptions& options) {
  find_extreme("argmax", Operator::Max, in, index, options);
}

}  // namespace lanewise
