// <curand_kernel.h>: the XORWOW and Philox generators, with cuRAND's layouts and streams.
namespace __lw {

// A polynomial over GF(2), modulo the characteristic one of XORWOW's shifts. Stepping n times is applying x^n.
struct jump {
  unsigned words[5];

  LW_FN void add_if(bool wanted, const unsigned (&other)[5]) {
    for (int i = 0; i < 5; ++i) words[i] ^= wanted ? other[i] : 0;
  }

  // Drops the lowest coefficient, and gives it.
  LW_FN bool take() {
    const bool lowest = words[0] & 1;
    for (int i = 0; i < 5; ++i) words[i] = __funnelshift_r(words[i], i < 4 ? words[i + 1] : 0, 1);
    return lowest;
  }

  friend LW_FN jump operator*(jump a, jump b) {
    jump product = {};
#pragma unroll 1
    for (int bit = 0; bit < 160; ++bit) {
      product.add_if(b.take(), a.words);
      const bool overflows = a.words[4] >> 31;
      for (int i = 4; i >= 0; --i) a.words[i] = __funnelshift_l(i > 0 ? a.words[i - 1] : 0, a.words[i], 1);
      a.add_if(overflows, {0x60001, 0x8610030, 0x62121, 0xf3c0035, 0xf0e});
    }
    return product;
  }
};

// Box and Muller's method makes two normal values at a time.
struct spare_normals {
  int boxmuller_flag, boxmuller_flag_double;
  float boxmuller_extra;
};

template <class State>
concept generator = requires(State state) { state.__next(); };

LW_FN float open_unit(unsigned bits) { return bits * 0x1p-32f + 0x1p-33f; }

template <class State>
LW_FN double fine_unit(State* state) {
  const unsigned low = state->__next();
  return (low ^ (unsigned long long)state->__next() << 21) * 0x1p-53 + 0x1p-54;
}

}  // namespace __lw

struct curandStateXORWOW {
  unsigned d, v[5];
  __lw::spare_normals __spare;
  double boxmuller_extra_double;

  LW_FN void __shift() {
    const unsigned t = v[0] ^ v[0] >> 2;
    for (int i = 0; i < 4; ++i) v[i] = v[i + 1];
    v[4] ^= v[4] << 4 ^ t ^ t << 1;
  }
  LW_FN unsigned __next() {
    __shift();
    return v[4] + (d += 362437);
  }
  LW_FN double __uniform_double() { return __lw::fine_unit(this); }

  LW_FN void __seed(unsigned long long seed) {
    const unsigned a = 1099087573 * ((unsigned)seed ^ 0xaad26b49),
                   b = 2591861531u * ((unsigned)(seed >> 32) ^ 0xf7dcefdd);
    *this = {6615241 + a + b, {123456789 + a, 362436069 ^ a, 521288629 + b, 88675123 ^ b, 5783321 + a}};
  }
  LW_FN void __skip(unsigned long long count) {
    __leap({2}, count);
    d += 362437 * count;
  }
  // A subsequence is 2^67 steps.
  LW_FN void __skip_subsequences(unsigned long long count) {
    __leap({0x26294934, 0x77bbc248, 0x1a87dad0, 0x930052d4, 0x947e6dd2}, count);
  }

  LW_FN void __leap(__lw::jump stride, unsigned long long count) {
    if (count == 0) return;
    __lw::jump total = {1}, sum = {};
#pragma unroll 1
    for (; count != 0; count >>= 1, stride = stride * stride) {
      if (count & 1) total = total * stride;
    }
#pragma unroll 1
    for (int bit = 0; bit < 160; ++bit, __shift()) sum.add_if(total.take(), v);
    for (int i = 0; i < 5; ++i) v[i] = sum.words[i];
  }
};
typedef curandStateXORWOW curandState, curandState_t, curandStateXORWOW_t;

struct curandStatePhilox4_32_10 {
  uint4 ctr, output;
  uint2 key;
  unsigned STATE;
  __lw::spare_normals __spare;
  double boxmuller_extra_double;

  LW_FN unsigned __next() {
    const unsigned word = STATE == 0 ? output.x : STATE == 1 ? output.y : STATE == 2 ? output.z : output.w;
    if (++STATE == 4) STATE = 0, __advance(1, 0);
    return word;
  }
  LW_FN double __uniform_double() { return __next() * 0x1p-32 + 0x1p-32; }

  LW_FN void __seed(unsigned long long seed) { *this = {{}, {}, {(unsigned)seed, (unsigned)(seed >> 32)}}; }
  LW_FN void __skip(unsigned long long count) {
    STATE += count % 4;
    __advance(count / 4 + STATE / 4, 0);
    STATE %= 4;
  }
  LW_FN void __skip_subsequences(unsigned long long count) { __advance(0, count); }

  LW_FN void __advance(unsigned long long blocks, unsigned long long subsequences) {
    const unsigned long long low = __lw::joined(ctr.x, ctr.y) + blocks;
    const unsigned long long high = __lw::joined(ctr.z, ctr.w) + subsequences + (low < blocks);
    uint4 x = ctr = {(unsigned)low, (unsigned)(low >> 32), (unsigned)high, (unsigned)(high >> 32)};
    for (unsigned round = 0; round < 10; ++round) {
      x = {__umulhi(0xcd9e8d57, x.z) ^ x.y ^ (key.x + round * 0x9e3779b9), 0xcd9e8d57 * x.z,
           __umulhi(0xd2511f53, x.x) ^ x.w ^ (key.y + round * 0xbb67ae85), 0xd2511f53 * x.x};
    }
    output = x;
  }
};
typedef curandStatePhilox4_32_10 curandStatePhilox4_32_10_t;

template <__lw::generator State>
LW_FN void curand_init(unsigned long long seed, unsigned long long subsequence, unsigned long long offset,
                       State* state) {
  State fresh;
  fresh.__seed(seed);
  fresh.__skip_subsequences(subsequence);
  fresh.__skip(offset);
  *state = fresh;
}

#define LW_SKIP(name, ...)                                  \
  template <__lw::generator State>                          \
  LW_FN void name(unsigned long long count, State* state) { \
    __VA_ARGS__;                                            \
  }
LW_SKIP(skipahead, state->__skip(count));
LW_SKIP(skipahead_sequence, state->__skip_subsequences(count));

#define LW_DRAW(name, Result, ...)  \
  template <__lw::generator State>  \
  LW_FN Result name(State* state) { \
    __VA_ARGS__;                    \
  }
#define LW_DRAW_FOUR(name, Result, one) LW_DRAW(name, Result, return {one(state), one(state), one(state), one(state)})
#define LW_DRAW_HALF(name, T, pair, flag, spare) \
  LW_DRAW(                                       \
      name, T, if (state->__spare.flag ^= 1) {   \
        const auto both = pair(state);           \
        spare = both.y;                          \
        return both.x;                           \
      } return spare)
LW_DRAW(curand, ::uint, return state->__next());
LW_DRAW(curand_uniform, float, return __lw::open_unit(state->__next()));
LW_DRAW(curand_uniform_double, double, return state->__uniform_double());
LW_DRAW_FOUR(curand4, ::uint4, curand);
LW_DRAW_FOUR(curand_uniform4, ::float4, curand_uniform);

template <__lw::generator State>
LW_FN float2 curand_normal2(State* state) {
  const float radius = sqrtf(-2 * logf(curand_uniform(state))), angle = 6.2831855f * curand_uniform(state);
  return {radius * __sinf(angle), radius * __cosf(angle)};
}
template <__lw::generator State>
LW_FN float4 curand_normal4(State* state) {
  const float2 low = curand_normal2(state), high = curand_normal2(state);
  return {low.x, low.y, high.x, high.y};
}
template <__lw::generator State>
LW_FN double2 curand_normal2_double(State* state) {
  const double radius = sqrt(-2 * log(__lw::fine_unit(state))), half_turns = 2 * __lw::fine_unit(state);
  return {radius * sinpi(half_turns), radius * cospi(half_turns)};
}
LW_DRAW_HALF(curand_normal, float, curand_normal2, boxmuller_flag, state->__spare.boxmuller_extra);
LW_DRAW_HALF(curand_normal_double, double, curand_normal2_double, boxmuller_flag_double, state->boxmuller_extra_double);

template <__lw::generator State>
LW_FN float curand_log_normal(State* state, float mean, float deviation) {
  return expf(mean + deviation * curand_normal(state));
}
