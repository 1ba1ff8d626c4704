#include "primitives/common/functions.hpp"
#include "primitives/common/host_items.hpp"
#include "primitives/common/tiles.hpp"

namespace lanewise {
namespace {

using namespace primitives;

struct Scan {
  AnyBuffer in;
  AnyBuffer out;
  std::optional<AnyBuffer> heads;
  ItemCount count;
  /// Its bits.
  std::optional<std::uint64_t> initial;
  bool exclusive;
  bool in_place;
};

void run_on_host(Call& call, const Scan& job, Operator::Kind op) {
  call.on_host([job, op] {
    cpu::scan(host_items(job.in, job.count.now()), data_of(job.out),
              {op, job.exclusive, job.initial ? &*job.initial : nullptr});
  });
}

void run_kernel(Call& call, const Scan& job, const Operator& op) {
  const Scalar type = *job.out.element().scalar;
  // A state with flags beside its value takes more registers.
  const std::size_t state_words = 1 + (op.kind == Operator::Custom ? 1 : 0) + (job.heads ? 1 : 0);
  GroupShape shape = tuning_of(call.device()).scan;
  if (state_words > 1) shape = tuning_of(call.device()).rich_scan;

  TiledKernel kernel(call, "scan/scan.cu", shape, job.count, {job.in, job.out, job.heads});
  kernel.spec.type("In", *job.in.element().scalar).type("Out", type);
  kernel.spec.type("Head", word_of(job.heads ? job.heads->element().size : 1))
      .define("SEGMENTED", job.heads.has_value());
  kernel.spec.define("EXCLUSIVE", job.exclusive).define("IN_PLACE", job.in_place);
  const Bytes combine = declare_operator(call, kernel.spec, op, type);
  kernel.run_chained(state_words * size_of(type),
                     {untyped(job.in), job.out, untyped(job.heads), job.count.most(), job.count.argument(), combine,
                      value_argument(job.initial.value_or(0), type), job.initial ? 1 : 0});
}

void scan(bool exclusive, const Input& in, const Output& out, const ScanOptions& options) {
  Call call(exclusive ? "exclusive_scan" : "inclusive_scan", options.on,
            {{in, "in"}, {out, "out"}, {options.heads, "heads"}, {options.count, "count"}});
  const Scalar in_type = require_type(call, {in, "in"}, Types::Numbers);
  const Scalar type = require_type(call, {out, "out"}, Types::WideNumbers);
  const bool is_segmented = options.heads.is_given();
  if (is_segmented) {
    require_type(call, {options.heads, "heads"}, Types::Integers);
    require_same_size(call, {in, "in"}, {options.heads, "heads"});
    require_disjoint(call, {options.heads, "heads"}, {out, "out"});
  }
  require_disjoint(call, {options.count, "count"}, {out, "out"});
  const std::optional<Number> initial = exclusive && !options.initial ? identity_of(options.op, type) : options.initial;
  if (exclusive && !initial) {
    call.refuse(ErrorKind::Argument, "the operator has no identity for the first result; give it one, or 'initial'");
  }
  const ItemCount count(call, in.size(), options.count);
  const Scan job{.in = call.input({in, "in"}),
                 .out = call.output({out, "out"}, in.size(), count.contents()),
                 .heads = is_segmented ? std::optional(call.input({options.heads, "heads"})) : std::nullopt,
                 .count = count,
                 .initial = initial ? std::optional(bits_of(call, "initial", *initial, type)) : std::nullopt,
                 .exclusive = exclusive,
                 .in_place = is_in_place(call, {in, "in"}, {out, "out"})};
  if (call.on_cpu() && in_type == type && options.op.kind != Operator::Custom && !is_segmented) {
    run_on_host(call, job, options.op.kind);
  } else {
    run_kernel(call, job, options.op);
  }
  call.finish();
}

}  // namespace

void inclusive_scan(const Input& in, const Output& out, const ScanOptions& options) { scan(false, in, out, options); }

void exclusive_scan(const Input& in, const Output& out, const ScanOptions& options) { scan(true, in, out, options); }

}  // namespace lanewise
