// The jobs, their checks and their clock, which every contender shares. A contender is a program:
//
//     PROGRAM DEVICE SALT JOB...
//
// It prints "JOB SECONDS" for each job. SALT goes into the sources that it compiles, so a new one misses every cache.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <map>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {

using Words = std::vector<std::uint32_t>;

inline constexpr std::uint32_t kChain = 1000;
inline constexpr std::size_t kTransferWords = (256 << 20) / sizeof(std::uint32_t);
/// The compiled kernel sets `x[i] = i * salt` for this many.
inline constexpr std::uint32_t kCompiledThreads = 1024;

/// Has a counter on the device that starts at 0, and a kernel of one thread that adds 1 to it.
class Contender {
 public:
  virtual ~Contender() = default;

  virtual void launch(std::uint32_t times) = 0;
  /// Launches `kChain` times, from a recording where there is such a thing.
  virtual void replay() { launch(kChain); }
  virtual std::uint32_t read_counter() = 0;

  /// These return when the bytes have arrived.
  virtual void upload(const Words& from) = 0;
  virtual void download(Words& to) = 0;

  /// Compiles a kernel, runs it and gives its last element.
  virtual std::uint32_t compile_and_run(std::uint32_t /*salt*/) { throw std::runtime_error("it does not compile"); }
};

inline void require(bool condition, const std::string& problem) {
  if (!condition) throw std::runtime_error(problem);
}

inline double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The first two runs warm up: they allocate, compile and record.
inline double median_seconds(const std::function<void()>& work) {
  constexpr double kBudgetSeconds = 0.15;
  work();
  work();
  std::vector<double> samples;
  for (double total = 0; samples.size() < 5 || total < kBudgetSeconds;) total += samples.emplace_back(seconds_of(work));
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

class Jobs {
 public:
  Jobs(Contender& contender, std::uint32_t salt) : contender_(contender), salt_(salt) {}

  double run(const std::string& job) {
    const std::map<std::string, std::function<double()>> jobs = {
        {"round-trip", [&] { return per_launch(1, [&] { contender_.launch(1); }); }},
        {"stream", [&] { return per_launch(kChain, [&] { contender_.launch(kChain); }); }},
        {"replay", [&] { return per_launch(kChain, [&] { contender_.replay(); }); }},
        {"upload", [&] { return transfer(true); }},
        {"download", [&] { return transfer(false); }},
        {"first-compile", [&] { return seconds_of([&] { compile(); }); }},
        {"later-compile", [&] { return median_seconds([&] { compile(); }); }},
    };
    require(jobs.contains(job), "there is no job " + job);
    return jobs.at(job)();
  }

 private:
  double per_launch(std::uint32_t launches, const std::function<void()>& launch) {
    const auto launch_and_read = [&] {
      launch();
      counter_ += launches;
      if (contender_.read_counter() != counter_) throw std::runtime_error("the counter is wrong");
    };
    return median_seconds(launch_and_read) / launches;
  }

  double transfer(bool upward) {
    if (sent_.empty()) {
      sent_.resize(kTransferWords);
      std::ranges::generate(sent_, std::minstd_rand(salt_));
    }
    received_.assign(kTransferWords, 0);
    const std::function<void()> up = [&] { contender_.upload(sent_); };
    const std::function<void()> down = [&] { contender_.download(received_); };
    if (!upward) up();
    const double seconds = median_seconds(upward ? up : down);
    if (upward) down();
    require(received_ == sent_, "the bytes changed on the way");
    return seconds;
  }

  void compile() {
    ++salt_;
    require(contender_.compile_and_run(salt_) == (kCompiledThreads - 1) * salt_, "the compiled kernel is wrong");
  }

  Contender& contender_;
  std::uint32_t salt_;
  std::uint32_t counter_ = 0;
  Words sent_;
  Words received_;
};

/// `Implementation` is a `Contender` that is made from the device's name.
template <typename Implementation>
int serve(int argc, char** argv) try {
  require(argc > 3, "give a device, a salt and some jobs");
  Implementation contender(argv[1]);
  Jobs jobs(contender, std::stoul(argv[2]));
  for (int index = 3; index < argc; ++index) {
    std::printf("%s %.9g\n", argv[index], jobs.run(argv[index]));
    std::fflush(stdout);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  return 1;
}

}  // namespace bench
