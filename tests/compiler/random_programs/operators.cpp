#include <algorithm>
#include <bit>

#include "compiler/random_programs/program.hpp"

namespace lanewise::test::random {
namespace {

using Signed = std::int32_t;
using Lanes = std::span<const Word>;

constexpr Operator kOperators[] = {
    {"{0} + {1}", "{0} + {1}", [](Word a, Word b) { return a + b; }},
    {"{0} - {1}", "{0} - {1}", [](Word a, Word b) { return a - b; }},
    {"{0} * {1}", "{0} * {1}", [](Word a, Word b) { return a * b; }},
    {"{0} ^ {1}", "{0} ^ {1}", [](Word a, Word b) { return a ^ b; }},
    {"{0} + 3u * {1} % 7u", "{0} + 3u * {1} % 7u", [](Word a, Word b) { return a + 3 * b % 7; }},
    {"{0} | ({1} >> 3u)", "{0} | ({1} >> 3u)", [](Word a, Word b) { return a | b >> 3; }},
    {"{0} >> ({1} & 7u)", "{0} >> ({1} & 7u)", [](Word a, Word b) { return a >> (b & 7); }},
    {"({0} << ({1} & 31u)) + 1u", "({0} << ({1} & 31u)) + 1u", [](Word a, Word b) { return (a << (b & 31)) + 1; }},
    {"{0} / ({1} | 1u)", "{0} / ({1} | 1u)", [](Word a, Word b) { return a / (b | 1); }},
    {"u32(i32({0}) % i32(({1} & 254u) + 3u))", "unsigned(int({0}) % int(({1} & 254u) + 3u))",
     [](Word a, Word b) { return static_cast<Word>(static_cast<Signed>(a) % static_cast<Signed>((b & 254) + 3)); }},
    {"u32(i32({0} << 24u) >> 25u) + {1}", "unsigned((signed char){0} >> 1) + {1}",
     [](Word a, Word b) { return static_cast<Word>(static_cast<Signed>(a << 24) >> 25) + b; }},
    {"min({0}, {1})", "min({0}, {1})", [](Word a, Word b) { return std::min(a, b); }},
    {"u32({0} < {1})", "unsigned({0} < {1})", [](Word a, Word b) { return Word{a < b}; }},
    {"u32({0} % 3u == 0u && {1} % 2u == 0u)", "unsigned({0} % 3u == 0u && {1} % 2u == 0u)",
     [](Word a, Word b) { return Word{a % 3 == 0 && b % 2 == 0}; }},
    {"u32({0} % 5u == 0u || {1} % 3u == 0u)", "unsigned({0} % 5u == 0u || {1} % 3u == 0u)",
     [](Word a, Word b) { return Word{a % 5 == 0 || b % 3 == 0}; }},
    {"countOneBits({0}) + countLeadingZeros({1})", "unsigned(__popc({0}) + __clz({1}))",
     [](Word a, Word b) { return static_cast<Word>(std::popcount(a) + std::countl_zero(b)); }},
};

template <typename Combine>
Word fold(Lanes values, std::uint64_t active, Combine combine) {
  Word result = 0;
  for (; active != 0; active &= active - 1) {
    const Word lane = std::countr_zero(active);
    result = combine(result, values[lane], lane);
  }
  return result;
}

Word sum(Lanes values, std::uint64_t active) {
  return fold(values, active, [](Word total, Word value, Word) { return total + value; });
}

constexpr Collective kCollectives[] = {
    {"dot(subgroupBallot({0} % 2u == 1u), vec4(1u))", "__ballot_sync(~0u, {0} % 2u)", false,
     [](Lanes values, std::uint64_t active, Word, Word) {
       return fold(values, active, [](Word total, Word value, Word lane) { return total + (value % 2 << lane % 32); });
     }},
    {"subgroupShuffleXor({0}, 2u)", "__shfl_xor_sync(~0u, {0}, 2)", true,
     [](Lanes values, std::uint64_t, Word lane, Word) { return values[lane ^ 2]; }},
    {"subgroupShuffle({0}, {1} % 4u)", "__shfl_sync(~0u, {0}, {1} % 4u)", true,
     [](Lanes values, std::uint64_t, Word, Word choice) { return values[choice % 4]; }},
    {"subgroupAdd({0})", nullptr, false,
     [](Lanes values, std::uint64_t active, Word, Word) { return sum(values, active); }},
    {"subgroupExclusiveAdd({0})", nullptr, false,
     [](Lanes values, std::uint64_t active, Word lane, Word) { return sum(values, active & ((1ULL << lane) - 1)); }},
    {"subgroupMax({0})", nullptr, false,
     [](Lanes values, std::uint64_t active, Word, Word) {
       return fold(values, active, [](Word most, Word value, Word) { return std::max(most, value); });
     }},
    {"subgroupBroadcastFirst({0})", nullptr, false,
     [](Lanes values, std::uint64_t active, Word, Word) { return values[std::countr_zero(active)]; }},
};

}  // namespace

std::span<const Operator> operators() { return kOperators; }
std::span<const Collective> collectives() { return kCollectives; }

}  // namespace lanewise::test::random
