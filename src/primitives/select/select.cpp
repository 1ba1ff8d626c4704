#include "primitives/common/functions.hpp"
#include "primitives/common/host_items.hpp"
#include "primitives/common/tiles.hpp"

namespace lanewise {
namespace {

using namespace primitives;

struct Selection {
  AnyBuffer in;
  AnyBuffer out;
  AnyBuffer kept;
  ItemCount count;
};

Selection checked_selection(Call& call, const Input& in, const Output& out, const Output& kept,
                            const Options& options) {
  require_same_type(call, {in, "in"}, {out, "out"});
  require_index_type(call, {kept, "kept"}, in.size());
  require_apart(call, {{in, "in"}, {options.count, "count"}}, {{out, "out"}, {kept, "kept"}});
  return {call.input({in, "in"}), call.output({out, "out"}, in.size(), Contents::Kept), call.output({kept, "kept"}, 1),
          ItemCount(call, in.size(), options.count)};
}

Signature signature_of_predicate(Scalar type) { return {"Predicate", "predicate", "const Item a, const i64 i", type}; }

void mark_and_keep(Call& call, const Selection& job, Scalar type, const Expression& expression) {
  constexpr std::uint32_t kWords = 64;
  KernelSpec spec = spec_for(call, "select/marks.cu", {32, kWords, 1});
  spec.type("Item", type).define("WORDS", kWords);
  job.count.define(spec);
  const Bytes predicate = declare_function(call, spec, signature_of_predicate(type), expression);
  const std::size_t warps = job.count.most() / (32 * kWords) + 1;
  const AnyBuffer marks = call.scratch(Scalar::U32, warps * kWords);
  call.run(call.kernel(spec), groups(warps).block(32), job.in, marks, job.count.most(), job.count.argument(),
           predicate);
  call.on_host([job, marks] {
    const cpu::Items items = host_words(job.in, job.count.now());
    store_integer(job.kept, cpu::select_marked(items, data_of<std::uint64_t>(marks), data_of(job.out)));
  });
}

/// Has either a mask or a predicate.
void run_kernel(Call& call, const Selection& job, Scalar type, const std::optional<AnyBuffer>& mask,
                const Expression& expression) {
  const Scalar offset = offset_type(call, job.count.most());
  TiledKernel kernel(call, "select/select.cu", tuning_of(call.device()).select, job.count, {job.in, mask}, 1);
  kernel.spec.type("Item", type).type("Kept", *job.kept.element().scalar).type("Offset", offset);
  kernel.spec.type("Mask", word_of(mask ? mask->element().size : 1)).define("MASKED", mask.has_value());
  const Signature signature = signature_of_predicate(type);
  const Bytes predicate = mask ? declare_builtin(kernel.spec, signature, "true")
                               : declare_function(call, kernel.spec, signature, expression);
  kernel.run_chained(size_of(offset), {untyped(job.in), untyped(mask), untyped(job.out), job.kept, job.count.most(),
                                       job.count.argument(), predicate});
}

}  // namespace

void select(const Input& in, const Input& mask, const Output& out, const Output& kept, const Options& options) {
  Call call("select", options.on, {{in, "in"}, {mask, "mask"}, {out, "out"}, {kept, "kept"}, {options.count, "count"}});
  const Scalar type = require_words(call, {in, "in"});
  require_type(call, {mask, "mask"}, Types::Integers);
  require_same_size(call, {in, "in"}, {mask, "mask"});
  require_apart(call, {{mask, "mask"}}, {{out, "out"}, {kept, "kept"}});
  const Selection job = checked_selection(call, in, out, kept, options);
  const AnyBuffer flags = call.input({mask, "mask"});
  if (call.on_cpu()) {
    call.on_host([job, flags] {
      const std::size_t size = job.count.now();
      store_integer(job.kept, cpu::select(host_words(job.in, size), host_words(flags, size), data_of(job.out)));
    });
  } else {
    run_kernel(call, job, type, flags, {});
  }
  call.finish();
}

void select_if(const Input& in, const Expression& predicate, const Output& out, const Output& kept,
               const Options& options) {
  Call call("select_if", options.on, {{in, "in"}, {out, "out"}, {kept, "kept"}, {options.count, "count"}});
  const Scalar type = require_type(call, {in, "in"}, Types::WideNumbers);
  const Selection job = checked_selection(call, in, out, kept, options);
  call.on_cpu() ? mark_and_keep(call, job, type, predicate) : run_kernel(call, job, type, std::nullopt, predicate);
  call.finish();
}

void run_length_encode(const Input& in, const Output& values, const Output& lengths, const Output& runs,
                       const Options& options) {
  Call call("run_length_encode", options.on,
            {{in, "in"}, {values, "values"}, {lengths, "lengths"}, {runs, "runs"}, {options.count, "count"}});
  const Scalar type = require_type(call, {in, "in"}, Types::WideNumbers);
  require_same_type(call, {in, "in"}, {values, "values"});
  const Scalar length_type = require_index_type(call, {lengths, "lengths"}, in.size());
  const Scalar runs_type = require_index_type(call, {runs, "runs"}, in.size());
  require_apart(call, {{in, "in"}, {options.count, "count"}},
                {{values, "values"}, {lengths, "lengths"}, {runs, "runs"}});
  const ItemCount count(call, in.size(), options.count);
  const AnyBuffer firsts = call.output({values, "values"}, in.size(), Contents::Kept);
  const AnyBuffer sizes = call.output({lengths, "lengths"}, in.size(), Contents::Kept);
  const AnyBuffer total = call.output({runs, "runs"}, 1);
  const AnyBuffer items = call.input({in, "in"});
  if (call.on_cpu()) {
    call.on_host([=] {
      const std::size_t size = count.now();
      store_integer(total, cpu::run_length_encode(host_items(items, size), data_of(firsts), host_words(sizes, size)));
    });
  } else {
    const Scalar offset = offset_type(call, in.size());
    TiledKernel kernel(call, "select/run_lengths.cu", tuning_of(call.device()).rich_scan, count, {items});
    kernel.spec.type("Item", type).type("Length", length_type).type("Runs", runs_type).type("Offset", offset);
    kernel.run_chained(2 * size_of(offset), {items, firsts, sizes, total, in.size(), count.argument()});
  }
  call.finish();
}

}  // namespace lanewise
