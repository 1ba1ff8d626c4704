// Sine, cosine and tangent. Only huge angles take a branch.
#include "pair.hpp"
#include "unpacked.hpp"

namespace lanewise::routines {
namespace {

/// An angle as `quadrant * pi / 2 + rest`, with |rest| about pi / 4 at most. Only the quadrant's lowest two bits count.
template <typename T>
struct Reduced {
  Pair<T> rest;
  Bits<T> quadrant;
};

/// The bits of 2 / pi, after one word of zeros.
constexpr U64 [[clang::address_space(4)]] kTwoOverPi[] = {
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41,
    0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};
constexpr U64 kQuarterPi = 0xc90fdaa22168c234;

/// Payne and Hanek's method: of the bits of 2 / pi, the early ones add whole turns and the late ones nothing.
template <typename T>
[[gnu::always_inline]] Reduced<T> reduce_huge(T angle) {
  const U64 significand = (bits_of(angle) & ((U64{1} << kFraction<T>)-1)) | U64{1} << kFraction<T>;
  const U32 first = static_cast<U32>(bits_of(angle) >> kFraction<T>) - kBias<T> - kFraction<T> + 62;
  const auto window = [&](U32 word) {
    const U32 at = first / 64 + word;
    return kTwoOverPi[at] << first % 64 | kTwoOverPi[at + 1] >> 1 >> (63 - first % 64);
  };
  U128 turns = multiply_wide(significand, window(1));
  turns.high += significand * window(0);
  if constexpr (!kSingle<T>) turns = add(turns, {0, multiply_wide(significand, window(2)).high});

  const bool negative = (turns.high >> 61 & 1) != 0;
  const U128 part = negate_if(negative, {turns.high << 2 | turns.low >> 62, turns.low << 2});
  const int shift = __builtin_clzg(part.high | 1);
  const U64 rest = multiply_wide(part.high << shift | part.low >> 1 >> (63 - shift), kQuarterPi).high >> 1;
  const U64 head = rest & ~U64{0} << (62 - kFraction<T>);
  const T scale = pick(is_finite(angle), pick(negative, T{-1}, T{1}) * power_of_two<T>(-62 - shift), kNan<T>);
  return {ordered_sum(static_cast<T>(head) * scale, static_cast<T>(rest - head) * scale),
          static_cast<Bits<T>>((turns.high >> 62) + negative)};
}

/// Cody and Waite's method, with pi / 2 in parts whose first product is exact.
template <typename T, typename... Parts>
Reduced<T> reduce_by_parts(T angle, T first, Parts... parts) {
  const T shifted = mad(angle, static_cast<T>(0.6366197723675814), kRounder<T>);
  const T count = shifted - kRounder<T>;
  const auto subtract_parts = [&](T x) { return ((x = mad(count, -parts, x)), ...); };
  const T rough = mad(count, -first, angle);
  const T rest = subtract_parts(rough);
  // The difference is exact only where the rest outweighs the later parts.
  const T lost = pick(abs(rest) > T{0x1p-7}, subtract_parts(rough - rest), T{0});
  return {{rest, lost}, bits_of(shifted)};
}

/// `angle` has no sign.
Reduced<float> reduce(float angle) {
  if (angle > (kFused ? 1e5F : 400.F)) [[unlikely]]
    return reduce_huge(angle);
  if constexpr (kFused) return reduce_by_parts(angle, 0x1.921fb6p+0F, -0x1.777a5cp-25F, -0x1.ee59dap-50F);
  return reduce_by_parts(angle, 0x1.922p+0F, -0x1.2aeep-18F, -0x1.e974p-35F, 0x1.1a6264p-54F);
}

Reduced<double> reduce(double angle) {
  if (angle > (kFused ? 0x1p31 : 0x1p20)) [[unlikely]]
    return reduce_huge(angle);
  if constexpr (kFused)
    return reduce_by_parts(angle, 0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110);
  return reduce_by_parts(angle, 0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69, 0x1.b839a252049c1p-104);
}

/// (sin(r) - r) / r^3 for a reduced angle, with z = r^2.
float sine_tail(float z) { return polynomial(z, -0.16666654F, 0.0083321035F, -0.00019507186F); }

double sine_tail(double z) {
  return polynomial(z, -0.16666666666666632, 0.008333333333322486, -0.00019841269829853236, 2.755731370496506e-06,
                    -2.505075986575021e-08, 1.5896884687482925e-10);
}

/// (cos(r) - 1) / r^2.
float cosine_tail(float z) { return polynomial(z, -0.5F, 0.041666646F, -0.0013887301F, 2.4430665e-05F); }

double cosine_tail(double z) {
  return polynomial(z, -0.5, 0.0416666666666666, -0.001388888888887447, 2.4801587289666912e-05, -2.755731439926975e-07,
                    2.08757289950656e-09, -1.1359917382630741e-11);
}

template <typename T>
T flip_sign(T x, Bits<T> flip) {
  return from_bits<T>(bits_of(x) ^ (flip & kSignBit<T>));
}

/// The sine of a reduced angle and some quadrants.
template <typename T>
T in_quadrant(T sine, T cosine, Bits<T> quadrant) {
  return flip_sign(pick((quadrant & 1) != 0, cosine, sine), quadrant << (8 * sizeof(T) - 2));
}

/// The sine, `ahead` quadrants further on. A kernel that takes both sine and cosine shares all but the last line.
template <typename T>
T wave(T angle, unsigned ahead) {
  const auto [rest, start] = reduce(abs(angle));
  const T r = kFused ? rest.high : rest.high + rest.low;
  const T z = r * r;
  const T sine = mad(z * sine_tail(z), r, r);
  return in_quadrant(sine, mad(z, cosine_tail(z), T{1}), start + ahead);
}

template <typename T>
T sin(T x) {
  return flip_sign(wave(x, 0), bits_of(x));
}

template <typename T>
T cos(T x) {
  return wave(x, 1);
}

template <typename T>
T tan(T x) {
  const auto [rest, quadrant] = reduce(abs(x));
  const auto [r, lost] = rest;
  const T z = r * r;
  const Pair<T> sine = ordered_sum(r, mad(z * sine_tail(z), r, lost));
  const Pair<T> cosine = ordered_sum(T{1}, mad(z, cosine_tail(z), -r * lost));
  const bool odd = (quadrant & 1) != 0;
  const auto [high, low] = pick(odd, cosine, sine) / pick(odd, sine, cosine);
  return flip_sign(high + low, bits_of(x) ^ quadrant << (8 * sizeof(T) - 1));
}

/// sin(pi x), `ahead` quadrants further on. Whole quadrants come off exactly.
template <typename T>
T wave_of_half_turns(T x, unsigned ahead) {
  constexpr T kPiSquared = static_cast<T>(9.869604401089358);
  const T within_turn = mad(nearest(x * T{0.5}), T{-2}, x);
  const T shifted = mad(within_turn, T{2}, kRounder<T>);
  const T r = mad(shifted - kRounder<T>, T{-0.5}, within_turn);
  const T z = r * r * kPiSquared;
  const T sine = mad(r, kPi<T>.high, r * mad(z * sine_tail(z), kPi<T>.high, kPi<T>.low));
  return in_quadrant(sine, mad(z, cosine_tail(z), T{1}), bits_of(shifted) + ahead);
}

template <typename T>
T sinpi(T x) {
  const T sine = wave_of_half_turns(x, 0);
  return pick(sine == 0, with_sign(sine, x), sine);
}

/// Adding zero turns -0 into 0.
template <typename T>
T cospi(T x) {
  return wave_of_half_turns(x, 1) + T{0};
}

}  // namespace

LW_EXPORT(1, sin, sin)
LW_EXPORT(1, cos, cos)
LW_EXPORT(1, tan, tan)
LW_EXPORT(1, sinpi, sinpi)
LW_EXPORT(1, cospi, cospi)

}  // namespace lanewise::routines
