// Shuffles, votes, matches and reductions within a warp of 32 threads.
namespace __lw {

__device__ unsigned lane() asm("lw.lane_id");
__device__ void sync_lanes(unsigned members) asm("lw.subgroup_barrier");
__device__ unsigned ballot_word(unsigned members, bool predicate, int word) asm("lw.ballot");
__device__ unsigned shuffle_word(unsigned members, unsigned value, unsigned source) asm("lw.shuffle");

typedef float matrix_tile __attribute__((ext_vector_type(4)));
__device__ matrix_tile matrix_multiply(int format, unsigned a0, unsigned a1, unsigned a2, unsigned a3, unsigned b0,
                                       unsigned b1, float c0, float c1, float c2, float c3) asm("lw.matrix_multiply");

// As `members`, it means whichever lanes are active.
constexpr unsigned active = 0;

LW_FN unsigned vote(unsigned members, bool predicate) {
  return ballot_word(members, predicate, 0) & (members == active ? ~0u : members);
}

template <class T>
struct words_of {
  unsigned words[(sizeof(T) + 3) / 4] = {};

  LW_FN explicit words_of(const T& value) { __builtin_memcpy(words, &value, sizeof(T)); }
};

template <class T>
LW_FN T shuffle(unsigned members, T value, unsigned source) {
  if constexpr (sizeof(T) == 4 && __is_arithmetic(T)) {
    return bits_as<T>(shuffle_word(members, bits_as<unsigned>(value), source));
  } else {
    words_of<T> parts(value);
    for (unsigned& word : parts.words) word = shuffle_word(members, word, source);
    __builtin_memcpy(&value, parts.words, sizeof(T));
    return value;
  }
}

// Each gives the lane to read. As in PTX, one that is out of reach is replaced by the reader's own.
LW_FN unsigned lane_at(unsigned index, int width) { return (lane() & 31 & -width) | (index & (width - 1)); }
LW_FN unsigned lane_below(unsigned gap, int width) {
  return (lane() & (width - 1)) >= (gap & 31) ? lane() - (gap & 31) : lane();
}
LW_FN unsigned lane_above(unsigned gap, int width) {
  return (lane() & (width - 1)) + (gap & 31) < width ? lane() + (gap & 31) : lane();
}
LW_FN unsigned lane_across(unsigned bits, int width) {
  const unsigned other = lane() ^ (bits & 31);
  return width == 32 || other <= (lane() | (width - 1)) ? other : lane();
}

template <class T>
LW_FN bool same_bits(const T& a, const T& b) {
  return bits_as<word_of<sizeof(T)>>(a) == bits_as<word_of<sizeof(T)>>(b);
}

// Every member makes as many trips as there are distinct values, so none leaves the others waiting.
template <class T>
LW_FN unsigned match(unsigned members, T value) {
  unsigned mine = 0;
  for (unsigned left = vote(members, true); left != 0;) {
    const bool same = same_bits(value, shuffle(members, value, __builtin_ctz(left)));
    const unsigned group = vote(members, same);
    mine = same ? group : mine;
    left &= ~group;
  }
  return mine;
}

template <class T, class Operation>
LW_FN T reduce_lanes(unsigned members, T value, Operation operation) {
  unsigned left = vote(members, true);
  if (left == ~0u) {
    for (int gap = 16; gap > 0; gap /= 2) value = operation(value, shuffle(members, value, lane() ^ gap));
    return value;
  }
  T total = shuffle(members, value, __builtin_ctz(left));
  while ((left &= left - 1) != 0) total = operation(total, shuffle(members, value, __builtin_ctz(left)));
  return total;
}

// Small integers are promoted, as by nvcc's overloads.
template <class T>
using shuffled = either<integer<T> && sizeof(T) < 4, int, T>;

}  // namespace __lw

LW_FN void __syncwarp(unsigned members = ~0u) { __lw::sync_lanes(members); }
LW_FN unsigned __activemask() { return __lw::vote(__lw::active, true); }
LW_FN unsigned __ballot_sync(unsigned members, int predicate) { return __lw::vote(members, predicate); }
LW_FN int __any_sync(unsigned members, int predicate) { return __lw::vote(members, predicate) != 0; }
LW_FN int __all_sync(unsigned members, int predicate) { return __lw::vote(members, !predicate) == 0; }
LW_FN int __uni_sync(unsigned members, int predicate) {
  return __all_sync(members, predicate) | !__any_sync(members, predicate);
}
LW_WEAK unsigned __ballot(int predicate) { return __ballot_sync(__lw::active, predicate); }
LW_WEAK int __any(int predicate) { return __any_sync(__lw::active, predicate); }
LW_WEAK int __all(int predicate) { return __all_sync(__lw::active, predicate); }

#define LW_SHUFFLE(name, old_name, source)                                                    \
  template <class T>                                                                          \
  LW_FN __lw::shuffled<T> name(unsigned members, T value, unsigned operand, int width = 32) { \
    return __lw::shuffle<__lw::shuffled<T>>(members, value, source(operand, width));          \
  }                                                                                           \
  template <class T>                                                                          \
  LW_FN __lw::shuffled<T> old_name(T value, unsigned operand, int width = 32) {               \
    return name(__lw::active, value, operand, width);                                         \
  }
LW_SHUFFLE(__shfl_sync, __shfl, __lw::lane_at);
LW_SHUFFLE(__shfl_up_sync, __shfl_up, __lw::lane_below);
LW_SHUFFLE(__shfl_down_sync, __shfl_down, __lw::lane_above);
LW_SHUFFLE(__shfl_xor_sync, __shfl_xor, __lw::lane_across);

template <class T>
LW_FN unsigned __match_any_sync(unsigned members, T value) {
  return __lw::match(members, value);
}
template <class T>
LW_FN unsigned __match_all_sync(unsigned members, T value, int* all_same) {
  const T first = __lw::shuffle(members, value, __builtin_ctz(__lw::vote(members, true)));
  *all_same = __all_sync(members, __lw::same_bits(value, first));
  return *all_same ? members : 0;
}

#define LW_REDUCE_AS(name, T, ...)                                                        \
  LW_FN T name(unsigned members, T value) {                                               \
    return __lw::reduce_lanes(members, value, [](T a, T b) -> T { return __VA_ARGS__; }); \
  }
#define LW_REDUCE(name, ...) LW_REDUCE_AS(name, int, __VA_ARGS__) LW_REDUCE_AS(name, unsigned, __VA_ARGS__)
LW_REDUCE(__reduce_add_sync, a + b);
LW_REDUCE(__reduce_min_sync, a < b ? a : b);
LW_REDUCE(__reduce_max_sync, a > b ? a : b);
LW_REDUCE_AS(__reduce_and_sync, unsigned, a& b);
LW_REDUCE_AS(__reduce_or_sync, unsigned, a | b);
LW_REDUCE_AS(__reduce_xor_sync, unsigned, a ^ b);
