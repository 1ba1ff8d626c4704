// The benchmark's jobs, on Lanewise's public API.
#pragma once

#include <lanewise/analysis.hpp>
#include <lanewise/primitives.hpp>
#include <map>

#include "harness.hpp"

namespace bench {

namespace lw = lanewise;

class Jobs {
 public:
  explicit Jobs(const lw::Device& device) : device_(device) {}

  void run(const Case& which) {
    const std::map<std::string, lw::Scalar> key_types{{"sort-u32", lw::Scalar::U32},
                                                      {"sort-f32", lw::Scalar::F32},
                                                      {"sort-pairs", lw::Scalar::U32},
                                                      {"sort-u64", lw::Scalar::U64},
                                                      {"sort-f64", lw::Scalar::F64}};
    key_types.contains(which.job) ? sort_job(which, key_types.at(which.job)) : stream_job(which);
  }

  bool lists_launches = false;

 private:
  void time(const Case& which, const Trial& trial) const {
    measure(which, trial);
    if (!lists_launches) return;
    if (trial.reset) trial.reset();
    lw::analysis::clear_trace();
    lw::analysis::set_tracing(true);
    trial.run();
    lw::analysis::set_tracing(false);
    std::printf("#");
    for (const auto& launch : lw::analysis::trace_events({.kind = lw::analysis::EventKind::Launch})) {
      std::printf(" %s %.1f", launch.name.c_str(), launch.duration * 1e6);
    }
    std::printf("\n");
  }

  const lw::Kernel& kernel(const std::string& entry) {
    const auto [found, is_new] = kernels_.try_emplace(entry);
    if (is_new) found->second = device_.compile(lw::cuda(kDeviceCode), {.entry = entry});
    return found->second;
  }

  void generate(const lw::AnyBuffer& out, int data) {
    const bool is_float = lw::is_float(*out.element().scalar);
    const std::string type =
        out.element().size == 4 ? (is_float ? "float" : "unsigned") : (is_float ? "double" : "u64");
    device_.run(kernel("generate<" + type + ">"), lw::threads(out.size()), out, out.size(), data).wait();
  }

  std::uint64_t checksum_of(const lw::AnyBuffer& items) {
    const auto sum = device_.zeros<std::uint64_t>(1);
    const std::string word = items.element().size == 4 ? "unsigned" : "u64";
    device_.run(kernel("add_checksum<" + word + ">"), lw::groups(256), items.as({}), items.size(), sum);
    return sum.at(0);
  }

  void stream_job(const Case& which) {
    const auto in = device_.zeros<std::uint32_t>(which.size);
    const auto out = device_.zeros<std::uint32_t>(which.size);
    const auto one = device_.zeros<std::uint32_t>(1);
    const std::map<std::string, std::function<void()>> calls{
        {"copy", [&] { out.copy_from(in); }},
        {"map", [&] { lw::map(in, out, "a * 3 + 1"); }},
        {"sum", [&] { lw::reduce(in, out, lw::Operator::Sum); }},
        {"scan", [&] { lw::inclusive_scan(in, out); }},
        {"scan-in-place", [&] { lw::inclusive_scan(in, in); }},
        {"select", [&] { lw::select_if(in, "a < 0x80000000u", out, one); }},
        {"histogram", [&] { lw::histogram(in, out.view(0, 256), {.range = {{0, 1LL << 32}}}); }},
    };
    const auto call = calls.find(which.job);
    if (call == calls.end()) throw std::invalid_argument("there is no job called '" + which.job + "'");
    generate(in, which.data);
    time(which, {{}, [&] { call->second(), device_.wait(); }, [&] { return checksum_of(out); }});
  }

  void sort_job(const Case& which, lw::Scalar type) {
    const bool has_values = which.job == "sort-pairs";
    const lw::AnyBuffer keys = device_.zeros(lw::Element::of(type), which.size);
    const auto values = device_.zeros<std::uint32_t>(has_values ? which.size : 1);
    const auto reset = [&] {
      generate(keys, which.data);
      generate(values, 1);
    };
    const auto run = [&] {
      has_values ? lw::sort_pairs(keys, values) : lw::sort(keys);
      device_.wait();
    };
    time(which, {reset, run, [&] { return checksum_of(keys) + (has_values ? checksum_of(values) : 0); }});
  }

  lw::Device device_;
  std::map<std::string, lw::Kernel> kernels_;
};

}  // namespace bench
