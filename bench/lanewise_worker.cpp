// Lanewise's side of the kernel benchmarks. worker.py describes the jobs and the timing, and does the same for peers.
#include <chrono>
#include <cmath>
#include <iostream>
#include <lanewise/files.hpp>
#include <lanewise/lanewise.hpp>
#include <nlohmann/json.hpp>

namespace {

namespace lw = lanewise;
using nlohmann::json;

double seconds_of(lw::Batch& batch) {
  const auto start = std::chrono::steady_clock::now();
  batch.submit().wait();
  return lw::Seconds(std::chrono::steady_clock::now() - start).count();
}

std::vector<double> run_job(const lw::Device& device, const json& job, const std::string& language) {
  const bool is_cuda = language == "cu";
  const lw::Kernel kernel = device.compile(lw::read_source(job["source"].get<std::string>() + "." + language));
  lw::Grid grid = lw::groups(job["grid"][0], job["grid"][1]);
  if (is_cuda) grid = grid.block(job["block"][0], job["block"][1]);

  std::vector<lw::Argument> arguments;
  lw::AnyBuffer result;
  for (const json& buffer : job["buffers"]) {
    const std::string bytes = buffer["file"].is_null() ? "" : lw::read_file(buffer["file"]);
    result = bytes.empty() ? device.zeros({}, buffer["bytes"]) : device.upload({}, std::as_bytes(std::span(bytes)));
    arguments.push_back(lw::arg(buffer["name"], result));
  }
  for (const json& scalar : job["scalars"]) {
    const std::string name = scalar["name"];
    arguments.push_back(lw::arg(is_cuda ? name : "params." + name, scalar["value"].get<double>()));
  }

  lw::Batch batch = device.batch();
  const auto add_launch = [&] { batch.run(kernel, grid, lw::Arguments(arguments)); };
  add_launch();
  seconds_of(batch);
  std::string bytes(result.size_bytes(), '\0');
  result.read_bytes(std::as_writable_bytes(std::span(bytes)));
  lw::write_file(job["result"], bytes);

  const double launches = std::ceil(job["sample_seconds"].get<double>() / seconds_of(batch));
  while (static_cast<double>(batch.size()) < launches) add_launch();
  std::vector<double> samples;
  for (double spent = 0; samples.size() < 3 || (samples.size() < job["samples"] && spent < job["budget_seconds"]);) {
    const double seconds = seconds_of(batch);
    samples.push_back(seconds / launches);
    spent += seconds;
  }
  return samples;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: lanewise_bench_worker DEVICE wgsl|cu JOBS.json; bench/run calls it\n";
    return 2;
  }
  const lw::Device device = lw::Device::open(argv[1]);
  for (const json& job : json::parse(lw::read_file(argv[3]))) {
    json answer{{"name", job["name"]}};
    try {
      answer["seconds"] = run_job(device, job, argv[2]);
    } catch (const lw::Error& error) {
      answer["error"] = error.what();
    }
    std::cout << answer << '\n' << std::flush;
  }
}
