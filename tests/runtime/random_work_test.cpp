// Random programs over overlapping views must leave what running their commands one by one on the host leaves.
#include <algorithm>
#include <random>
#include <thread>

#include "runtime/kernels.hpp"

namespace lanewise::test {
namespace {

constexpr std::size_t kThreads = 4;
constexpr std::size_t kRegionWords = 40'000;

/// `to[i]` mixes in `from[i]` in a way that shows any change of order.
constexpr const char* kMix = R"(
  __global__ void mix(unsigned* to, const unsigned* from, unsigned salt, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) to[i] = to[i] * 31 + from[i] + salt;
  })";

struct Command {
  enum class Kind : std::uint8_t { Mix, Copy, Fill, Write } kind;
  std::size_t to;
  std::size_t from;
  std::size_t size;
  std::uint32_t salt;
};

/// Issues random work on one region of a buffer, and does the same to a copy on the host.
class Author {
 public:
  Author(Kernel mix, Buffer<std::uint32_t> region, unsigned seed)
      : mix_(std::move(mix)), region_(std::move(region)), random_(seed) {}

  void step() {
    switch (below(8)) {
      case 0:
        return run_batch();
      case 1:
        return check(below(2) == 0 ? pick() : Command{.size = kRegionWords});
      case 2:
        return go_through_a_temporary(pick());
      default:
        const Command command = pick();
        issue(command);
        model(command);
    }
  }

  void check(const Command& range) const {
    const Words found = to(range).download();
    EXPECT_TRUE(std::equal(found.begin(), found.end(), &expected_[range.to]));
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  Buffer<std::uint32_t> to(const Command& command) const { return region_.view(command.to, command.size); }
  Buffer<std::uint32_t> from(const Command& command) const { return region_.view(command.from, command.size); }

  /// Small ranges crowd the start of the region, so that they meet. A launch's two ranges are the same or apart.
  Command pick() {
    const std::size_t room = below(4) == 0 ? kRegionWords : 300;
    const std::size_t size = 1 + below(room / 2);
    Command command{static_cast<Command::Kind>(below(7) % 4 * below(2)), below(room - size), below(room - size), size,
                    static_cast<std::uint32_t>(random_())};
    const bool overlaps = command.to < command.from + size && command.from < command.to + size;
    if (command.kind == Command::Kind::Mix && overlaps) command.from = command.to;
    return command;
  }

  void model(const Command& command) {
    const Words source(&expected_[command.from], &expected_[command.from] + command.size);
    std::uint32_t* word = &expected_[command.to];
    for (const std::uint32_t other : source) {
      *word = command.kind == Command::Kind::Mix    ? *word * 31 + other + command.salt
              : command.kind == Command::Kind::Copy ? other
                                                    : command.salt;
      ++word;
    }
  }

  void issue(const Command& command) const {
    switch (command.kind) {
      case Command::Kind::Mix:
        mix_.device().run(mix_, threads(command.size), to(command), from(command), command.salt, command.size);
        return;
      case Command::Kind::Copy:
        return to(command).copy_from(from(command));
      case Command::Kind::Fill:
        return to(command).fill(command.salt);
      case Command::Kind::Write:
        return to(command).write(Words(command.size, command.salt));
    }
  }

  Batch& record(Batch& batch, const Command& command) {
    switch (command.kind) {
      case Command::Kind::Mix:
        return batch.run(mix_, threads(command.size), to(command), from(command), command.salt, command.size);
      case Command::Kind::Copy:
        return batch.copy(from(command), to(command));
      case Command::Kind::Fill:
        return batch.fill(to(command), command.salt);
      case Command::Kind::Write:
        const auto write = [this, command] { issue(command); };
        return below(2) == 0 ? batch.host(write) : batch.host(write, {to(command)});
    }
    return batch;
  }

  void run_batch() {
    std::vector<Command> commands(1 + below(12));
    Batch batch = mix_.device().batch();
    for (Command& command : commands) record(batch, command = pick());
    for (std::size_t runs = 1 + below(3); runs != 0; --runs) {
      const std::size_t changed = below(commands.size());
      if (commands[changed].kind == Command::Kind::Mix) batch.set(changed, arg("salt", ++commands[changed].salt));
      const Ticket ticket = batch.submit();
      for (const Command& command : commands) model(command);
      if (below(6) == 0) ticket.wait();
    }
  }

  void go_through_a_temporary(Command command) {
    const Device device = mix_.device();
    const auto temporary =
        below(2) == 0 ? device.zeros<std::uint32_t>(command.size) : device.scratch<std::uint32_t>(command.size);
    temporary.copy_from(from(command));
    to(command).copy_from(temporary);
    if (below(2) == 0) temporary.free();
    command.kind = Command::Kind::Copy;
    model(command);
  }

  Kernel mix_;
  Buffer<std::uint32_t> region_;
  Words expected_ = Words(kRegionWords);
  std::mt19937 random_;
};

class RandomWork : public RuntimeTest {
 protected:
  /// `--gtest_random_seed` with `--gtest_shuffle` chooses other programs.
  const unsigned seed_ = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 1;
};
LANEWISE_ON_EVERY_DEVICE(RandomWork);

TEST_P(RandomWork, OfThreadsThatShareABufferEqualsItsSequentialResult) {
  const Kernel mix = device().compile(cuda(kMix));
  const auto shared = zeros(kThreads * kRegionWords);
  std::vector<std::jthread> workers(kThreads);
  for (std::size_t index = 0; index < kThreads; ++index) {
    workers[index] = std::jthread([=, seed = seed_ * kThreads + index] {
      SCOPED_TRACE(seed);
      Author author(mix, shared.view(index * kRegionWords, kRegionWords), seed);
      for (int step = 0; step < 400 && !HasFailure(); ++step) author.step();
      author.check({.size = kRegionWords});
    });
  }
}

TEST_P(RandomWork, OfThreadsThatTakeTurnsOnTheSameViewsEqualsItsSequentialResult) {
  SCOPED_TRACE(seed_);
  Author author(device().compile(cuda(kMix)), zeros(kRegionWords), seed_);
  std::mutex turn;
  {
    std::vector<std::jthread> workers(kThreads);
    for (std::jthread& worker : workers) {
      worker = std::jthread([&] {
        for (int step = 0; step < 250; ++step) {
          if (step % 50 == 0) device().wait();
          const std::lock_guard lock(turn);
          author.step();
        }
      });
    }
  }
  author.check({.size = kRegionWords});
}

}  // namespace
}  // namespace lanewise::test
