#include "analysis/profile/counter.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "analysis/profile/fields.hpp"
#include "analysis/source_lines.hpp"

namespace lanewise::analysis {
namespace {

constexpr std::uint64_t kSectorBytes = 32;
constexpr std::uint32_t kBanks = 32;
constexpr std::uint32_t kBankBytes = 4;

/// The distinct pieces of one size that some lanes touch.
class Pieces {
 public:
  Pieces(const Event& event, const Probe& probe, std::uint32_t lanes, std::uint64_t start, std::uint64_t piece_bytes) {
    for_each_lane(lanes, [&](std::uint32_t lane) {
      const std::uint64_t address = start + event.offset(probe, lane);
      const std::uint64_t last = (address + probe.bytes - 1) / piece_bytes;
      for (std::uint64_t piece = address / piece_bytes; piece <= last && size_ < pieces_.size(); ++piece) {
        if (size_ == 0 || pieces_[size_ - 1] != piece) pieces_[size_++] = piece;
      }
    });
    auto* const end = pieces_.data() + size_;
    if (!std::is_sorted(pieces_.data(), end)) std::sort(pieces_.data(), end);
    size_ = std::unique(pieces_.data(), end) - pieces_.data();
  }

  std::span<const std::uint64_t> all() const { return {pieces_.data(), size_}; }

 private:
  std::array<std::uint64_t, 4 * kProbeLanes> pieces_;
  std::size_t size_ = 0;
};

void count_sectors(const Event& event, const Probe& probe, std::uint64_t start, Counts& counts) {
  const std::uint64_t sectors = Pieces(event, probe, event->lanes, start, kSectorBytes).all().size();
  const std::uint64_t unit = std::min(probe.alignment, std::bit_ceil(probe.bytes));
  const std::uint64_t least =
      group_count(Pieces(event, probe, event->lanes, start, unit).all().size() * unit, kSectorBytes);
  ++counts.buffer_requests;
  counts.sectors += sectors;
  counts.least_sectors += least;
  // A run that merely starts between two sectors takes one more.
  if (sectors >= 2 * least && sectors > least + 1) ++counts.uncoalesced;
}

/// The banks serve 128 bytes at once, so wide accesses go by half or quarter subgroups.
void count_conflicts(const Event& event, const Probe& probe, Counts& counts) {
  const std::uint32_t width = kProbeLanes / std::max(std::bit_ceil(probe.bytes) / kBankBytes, 1U);
  ++counts.workgroup_requests;
  for (std::uint32_t first = 0; first < kProbeLanes; first += width) {
    const auto part = static_cast<std::uint32_t>(((std::uint64_t{1} << width) - 1) << first);
    const Pieces words(event, probe, event->lanes & part, 0, kBankBytes);
    std::array<std::uint8_t, kBanks> by_bank{};
    for (const std::uint64_t word : words.all()) ++by_bank[word % kBanks];
    counts.bank_conflicts += std::max<unsigned>(std::ranges::max(by_bank), 1) - 1;
  }
}

/// A vector unit has instructions for eight lanes at a time whose addresses are a short, even step apart.
bool is_gather(const Event& event, const Probe& probe) {
  constexpr std::uint32_t kRun = 8;
  constexpr std::int64_t kLongestStep = 4;
  for (std::uint32_t first = 0; first < kProbeLanes; first += kRun) {
    const std::uint32_t lanes = event->lanes & ((1U << kRun) - 1) << first;
    if (std::popcount(lanes) < 2) continue;
    const std::uint32_t low = std::countr_zero(lanes);
    const auto from_low = [&](std::uint32_t lane) {
      return static_cast<std::int64_t>(event.offset(probe, lane) - event.offset(probe, low));
    };
    const std::uint32_t high = std::bit_width(lanes) - 1;
    const std::int64_t step = from_low(high) / (high - low);
    bool is_even = std::abs(step) <= kLongestStep * probe.bytes;
    for_each_lane(lanes, [&](std::uint32_t lane) { is_even &= from_low(lane) == step * (lane - low); });
    if (!is_even) return true;
  }
  return false;
}

bool diverges(const Event& event) {
  const auto first = event.value<std::uint32_t>(std::countr_zero(event->lanes));
  bool differs = false;
  for_each_lane(event->lanes, [&](std::uint32_t lane) { differs |= event.value<std::uint32_t>(lane) != first; });
  return differs;
}

class Counter final : Runner {
 public:
  explicit Counter(const Replay& replay) : Runner(replay), by_probe(replay.probes().size()) {}

  using Runner::run_group;
  std::vector<Counts> by_probe;

 private:
  const std::byte* read(const std::byte* first, const std::byte* end, bool /*must_finish*/,
                        bool /*group_ends*/) override {
    while (first != end) {
      const Event event(first);
      first = event.end();
      if (event->lanes != 0) count(event, replay_.probes()[event->probe], by_probe[event->probe]);
    }
    return end;
  }

  void count(const Event& event, const Probe& probe, Counts& counts) const {
    const std::uint64_t lanes = std::popcount(event->lanes);
    counts.f32_operations += lanes * probe.f32_operations;
    counts.f64_operations += lanes * probe.f64_operations;
    counts.integer_operations += lanes * probe.integer_operations;
    if (probe.kind == ProbeKind::Branch) {
      ++counts.divergence.branches;
      counts.divergence.divergent += diverges(event) ? 1 : 0;
    }
    if (!probe.is_access()) return;
    counts.gathers += is_gather(event, probe) ? 1 : 0;
    if (probe.space == Space::Workgroup) return count_conflicts(event, probe, counts);
    count_sectors(event, probe, replay_.buffer_of(probe).address, counts);
    counts.bytes_read += probe.reads() ? lanes * probe.bytes : 0;
    counts.bytes_written += probe.writes() ? lanes * probe.bytes : 0;
  }
};

void add(Counts& sum, const Counts& part, double scale) {
  const auto scaled = [&](std::uint64_t count) { return std::llround(static_cast<double>(count) * scale); };
  for (const CountField& field : kCountFields) sum.*field.member += scaled(part.*field.member);
  sum.divergence.branches += scaled(part.divergence.branches);
  sum.divergence.divergent += scaled(part.divergence.divergent);
}

/// Stepping by this visits every workgroup once, and spreads the first few over the whole grid.
std::uint64_t step_through(const Replay& replay) {
  const auto may_wait = [](const Probe& probe) {
    return probe.space == Space::Buffer &&
           (probe.kind == ProbeKind::AtomicRead || probe.kind == ProbeKind::AtomicExchange);
  };
  if (std::ranges::any_of(replay.probes(), may_wait)) return 1;
  const std::uint64_t groups = replay.shape.grid.volume();
  auto step = static_cast<std::uint64_t>(static_cast<double>(groups) * (std::numbers::phi - 1));
  while (std::gcd(step, groups) > 1) ++step;
  return step;
}

/// No buffer need be read, or written, more than once.
std::uint64_t memory_bytes(const Replay& replay, const std::vector<Counts>& by_probe, double scale) {
  std::map<std::uint32_t, std::pair<std::uint64_t, Counts>> buffers;
  for (std::size_t index = 0; const Probe& probe : replay.probes()) {
    const Counts& counts = by_probe[index++];
    if (probe.space != Space::Buffer) continue;
    auto& [size, sum] = buffers[probe.variable];
    size = replay.buffer_of(probe).size;
    add(sum, counts, scale);
  }
  std::uint64_t bytes = 0;
  for (const auto& [slot, buffer] : buffers) {
    bytes += std::min(buffer.first, buffer.second.bytes_read) + std::min(buffer.first, buffer.second.bytes_written);
  }
  return bytes;
}

}  // namespace

KernelCounts count_launch(const Replay& replay, Seconds limit) {
  Counter counter(replay);
  KernelCounts result;
  const std::uint64_t groups = replay.shape.grid.volume();
  if (groups == 0) return result;
  const std::uint64_t step = step_through(replay);
  const auto start = std::chrono::steady_clock::now();
  do {
    counter.run_group(static_cast<unsigned __int128>(result.counted_groups) * step % groups);
  } while (++result.counted_groups < groups && std::chrono::steady_clock::now() - start < limit);

  const double scale = static_cast<double>(groups) / static_cast<double>(result.counted_groups);
  std::map<std::pair<std::string, std::uint32_t>, Counts> lines;
  for (std::size_t index = 0; const Probe& probe : replay.probes()) {
    const Counts& counts = counter.by_probe[index++];
    if (probe.kind == ProbeKind::Start) continue;
    const SourceLocation& location = replay.site(probe).location;
    add(lines[{location.file, location.line}], counts, scale);
    add(result.total, counts, scale);
  }
  SourceLines text(replay.source());
  for (const auto& [place, counts] : lines) {
    const SourceLocation location{place.first, place.second};
    result.lines.push_back({location, text.at(location), counts});
  }
  result.memory_bytes = memory_bytes(replay, counter.by_probe, scale);
  return result;
}

}  // namespace lanewise::analysis
