// half and bfloat16, their pairs, and their conversions.
namespace __lw {

// Rounds to odd, after which rounding to a narrower type is as if it were the only rounding.
template <class E>
LW_CONSTEXPR float odd_of(float nearest, E excess) {
  return bits_as<float>(bits_as<unsigned>(directed<to_zero>(nearest, excess)) | (excess != 0));
}

template <class T>
LW_CONSTEXPR float sticky(T x) {
  if constexpr (__is_same(T, float) || sizeof(T) < 4) {
    return x;
  } else {
    return odd_of((float)x, excess_over(x, (float)x));
  }
}

// How each format is stored, and the type in which its arithmetic is exact enough to be rounded once more.
struct half_format {
  using stored = _Float16;
  using working = _Float16;

  static LW_CONSTEXPR stored narrow(float x) { return x; }
  static LW_CONSTEXPR working widen(stored x) { return x; }
  static LW_FN stored fused(stored a, stored b, stored c) { return __builtin_elementwise_fma(a, b, c); }
};

struct bfloat16_format {
  using stored = unsigned short;
  using working = float;

  static LW_CONSTEXPR stored narrow(float x) { return bits_as<stored>((__bf16)x); }
  static LW_CONSTEXPR working widen(stored x) { return bits_as<float>((unsigned)x << 16); }
  // The product is exact, unless it leaves float's range.
  static LW_FN stored fused(stored a, stored b, stored c) {
    const float product = unfused(widen(a) * widen(b)), sum = fmaf(widen(a), widen(b), widen(c));
    const float error = isfinite(product + sum) ? sum_error(product, widen(c), sum) : 0;
    return narrow(odd_of(sum, error));
  }
};

template <class T>
concept narrow_float = requires { typename T::__format; };
template <class T>
concept narrow_pair = requires { typename T::__element; };

// Rounds the result of arithmetic in the working type.
template <class H, class T>
LW_CONSTEXPR H made(T x) {
  if constexpr (__is_same(T, typename H::__format::stored)) {
    return bits_as<H>(x);
  } else {
    return bits_as<H>(H::__format::narrow(x));
  }
}

template <rounding mode, class H, class T>
LW_FN H narrowed(T x) {
  const float exact = sticky(x);
  const H nearest = made<H>(exact);
  return mode == to_nearest ? nearest : directed<mode>(nearest, excess_over(exact, (float)nearest));
}

}  // namespace __lw

#define LW_ARITHMETIC(H, op, ...)                              \
  friend LW_FN H operator op(H a, H b) { return __VA_ARGS__; } \
  friend LW_FN H& operator op## = (H & a, H b) { return a = a op b; }
#define LW_COMPARISON(H, op, ...) \
  friend LW_FN bool operator op(H a, H b) { return __VA_ARGS__; }
#define LW_OPERATORS(H, arithmetic, comparison)                                                           \
  arithmetic(H, +) arithmetic(H, -) arithmetic(H, *) arithmetic(H, /) comparison(H, ==) comparison(H, !=) \
      comparison(H, <) comparison(H, <=) comparison(H, >) comparison(H, >=)
#define LW_SCALAR_ARITHMETIC(H, op) LW_ARITHMETIC(H, op, __lw::made<H>(a.__wide() op b.__wide()))
#define LW_SCALAR_COMPARISON(H, op) LW_COMPARISON(H, op, a.__wide() op b.__wide())
#define LW_PAIR_ARITHMETIC(H, op) LW_ARITHMETIC(H, op, {a.x op b.x, a.y op b.y})
#define LW_PAIR_COMPARISON(H, op) LW_COMPARISON(H, op, a.x op b.x&& a.y op b.y)

#define LW_NARROW(H, Raw, Format)                                              \
  struct alignas(2) Raw {                                                      \
    unsigned short x;                                                          \
  };                                                                           \
  struct alignas(2) H {                                                        \
    using __format = Format;                                                   \
    Format::stored __x;                                                        \
                                                                               \
    H() = default;                                                             \
    LW_CONSTEXPR H(Raw raw) : __x(__lw::bits_as<Format::stored>(raw)) {}       \
    LW_CONSTEXPR H(float x) : __x(Format::narrow(x)) {}                        \
    template <__lw::number T>                                                  \
    LW_CONSTEXPR H(T x) : H(__lw::sticky(x)) {}                                \
    template <__lw::narrow_float T>                                            \
    LW_CONSTEXPR explicit H(T x) : H((float)x) {}                              \
    template <int = 0>                                                         \
    LW_FN H(const volatile H& other) : __x(other.__x) {}                       \
    template <int = 0>                                                         \
    LW_FN void operator=(H other) volatile {                                   \
      __x = other.__x;                                                         \
    }                                                                          \
    LW_CONSTEXPR operator float() const { return __wide(); }                   \
    template <int = 0>                                                         \
    LW_FN operator float() const volatile {                                    \
      return Format::widen(__x);                                               \
    }                                                                          \
    LW_CONSTEXPR operator Raw() const { return __lw::bits_as<Raw>(__x); }      \
    LW_CONSTEXPR Format::working __wide() const { return Format::widen(__x); } \
    LW_FN H operator+() const { return *this; }                                \
    LW_FN H operator-() const { return __lw::made<H>(-__wide()); }             \
    LW_FN H& operator++() { return *this += 1.0f; }                            \
    LW_FN H& operator--() { return *this -= 1.0f; }                            \
    LW_FN H operator++(int) { return __lw::replaced(*this, *this + H(1.0f)); } \
    LW_FN H operator--(int) { return __lw::replaced(*this, *this - H(1.0f)); } \
    LW_OPERATORS(H, LW_SCALAR_ARITHMETIC, LW_SCALAR_COMPARISON)                \
  };
#define LW_NARROW_PAIR(Pair, Raw, H)                                        \
  struct alignas(4) Raw {                                                   \
    unsigned short x, y;                                                    \
  };                                                                        \
  struct alignas(4) Pair {                                                  \
    using __element = H;                                                    \
    H x, y;                                                                 \
                                                                            \
    Pair() = default;                                                       \
    LW_CONSTEXPR Pair(H x, H y) : x(x), y(y) {}                             \
    LW_CONSTEXPR Pair(Raw raw) : Pair(__lw::bits_as<Pair>(raw)) {}          \
    LW_CONSTEXPR operator Raw() const { return __lw::bits_as<Raw>(*this); } \
    LW_FN Pair operator+() const { return *this; }                          \
    LW_FN Pair operator-() const { return {-x, -y}; }                       \
    LW_OPERATORS(Pair, LW_PAIR_ARITHMETIC, LW_PAIR_COMPARISON)              \
  };

LW_NARROW(__half, __half_raw, __lw::half_format);
LW_NARROW(__nv_bfloat16, __nv_bfloat16_raw, __lw::bfloat16_format);
LW_NARROW_PAIR(__half2, __half2_raw, ::__half);
LW_NARROW_PAIR(__nv_bfloat162, __nv_bfloat162_raw, ::__nv_bfloat16);
typedef __half half, __nv_half, nv_half;
typedef __half2 half2, __nv_half2, nv_half2;
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

#define LW_CAST(name, To, From) \
  LW_FN To name(From x) { return (To)x; }
#define LW_TO_NARROW(rn, rz, ru, rd, H, From) LW_ROUNDED(rn, rz, ru, rd, H, (From x), __lw::narrowed<mode, H>(x))
#define LW_FROM_NARROW(rn, rz, ru, rd, To, H) LW_ROUNDED(rn, rz, ru, rd, To, (H x), __lw::saturated_whole<mode, To>(x))
#define LW_DEFINE(name, Result, parameters, ...) \
  LW_FN Result name parameters { return __VA_ARGS__; }

namespace __lw {
// Unlike a cast, these stop at the ends of a short's range too.
template <rounding mode, class To>
LW_FN To saturated_whole(float x) {
  if constexpr (sizeof(To) < 4) return saturated<To>(converted<mode, int>(x));
  return converted<mode, To>(x);
}
}  // namespace __lw

LW_CAST(__float2half, ::__half, float);
LW_CAST(__double2half, ::__half, double);
LW_CAST(__half2float, float, ::__half);
LW_TO_NARROW(__int2half_rn, __int2half_rz, __int2half_ru, __int2half_rd, ::__half, int);
LW_TO_NARROW(__uint2half_rn, __uint2half_rz, __uint2half_ru, __uint2half_rd, ::__half, unsigned);
LW_TO_NARROW(__short2half_rn, __short2half_rz, __short2half_ru, __short2half_rd, ::__half, short);
LW_TO_NARROW(__ushort2half_rn, __ushort2half_rz, __ushort2half_ru, __ushort2half_rd, ::__half, unsigned short);
LW_TO_NARROW(__ll2half_rn, __ll2half_rz, __ll2half_ru, __ll2half_rd, ::__half, long long);
LW_TO_NARROW(__ull2half_rn, __ull2half_rz, __ull2half_ru, __ull2half_rd, ::__half, unsigned long long);
LW_TO_NARROW(__float2half_rn, __float2half_rz, __float2half_ru, __float2half_rd, ::__half, float);
LW_FROM_NARROW(__half2int_rn, __half2int_rz, __half2int_ru, __half2int_rd, int, ::__half);
LW_FROM_NARROW(__half2uint_rn, __half2uint_rz, __half2uint_ru, __half2uint_rd, unsigned, ::__half);
LW_FROM_NARROW(__half2short_rn, __half2short_rz, __half2short_ru, __half2short_rd, short, ::__half);
LW_FROM_NARROW(__half2ushort_rn, __half2ushort_rz, __half2ushort_ru, __half2ushort_rd, unsigned short, ::__half);
LW_FROM_NARROW(__half2ll_rn, __half2ll_rz, __half2ll_ru, __half2ll_rd, long long, ::__half);
LW_FROM_NARROW(__half2ull_rn, __half2ull_rz, __half2ull_ru, __half2ull_rd, unsigned long long, ::__half);
LW_DEFINE(__half2char_rz, signed char, (::__half x), __lw::saturated<signed char>((float)x));
LW_DEFINE(__half2uchar_rz, unsigned char, (::__half x), __lw::saturated<unsigned char>((float)x));
LW_REINTERPRET(__half_as_short, short, ::__half);
LW_REINTERPRET(__short_as_half, ::__half, short);
LW_REINTERPRET(__half_as_ushort, unsigned short, ::__half);
LW_REINTERPRET(__ushort_as_half, ::__half, unsigned short);
LW_DEFINE(make_half2, ::__half2, (::__half x, ::__half y), {x, y});
LW_DEFINE(__halves2half2, ::__half2, (::__half x, ::__half y), {x, y});
LW_DEFINE(__half2half2, ::__half2, (::__half x), {x, x});
LW_DEFINE(__float2half2_rn, ::__half2, (float x), {x, x});
LW_DEFINE(__floats2half2_rn, ::__half2, (float x, float y), {x, y});
LW_DEFINE(__float22half2_rn, ::__half2, (float2 v), {v.x, v.y});
LW_DEFINE(__half22float2, ::float2, (::__half2 v), {v.x, v.y});
LW_DEFINE(__low2half, ::__half, (::__half2 v), v.x);
LW_DEFINE(__high2half, ::__half, (::__half2 v), v.y);
LW_DEFINE(__low2half2, ::__half2, (::__half2 v), {v.x, v.x});
LW_DEFINE(__high2half2, ::__half2, (::__half2 v), {v.y, v.y});
LW_DEFINE(__lows2half2, ::__half2, (::__half2 a, ::__half2 b), {a.x, b.x});
LW_DEFINE(__highs2half2, ::__half2, (::__half2 a, ::__half2 b), {a.y, b.y});

LW_CAST(__float2bfloat16, ::__nv_bfloat16, float);
LW_CAST(__double2bfloat16, ::__nv_bfloat16, double);
LW_CAST(__bfloat162float, float, ::__nv_bfloat16);
LW_TO_NARROW(__int2bfloat16_rn, __int2bfloat16_rz, __int2bfloat16_ru, __int2bfloat16_rd, ::__nv_bfloat16, int);
LW_TO_NARROW(__uint2bfloat16_rn, __uint2bfloat16_rz, __uint2bfloat16_ru, __uint2bfloat16_rd, ::__nv_bfloat16, unsigned);
LW_TO_NARROW(__short2bfloat16_rn, __short2bfloat16_rz, __short2bfloat16_ru, __short2bfloat16_rd, ::__nv_bfloat16,
             short);
LW_TO_NARROW(__ushort2bfloat16_rn, __ushort2bfloat16_rz, __ushort2bfloat16_ru, __ushort2bfloat16_rd, ::__nv_bfloat16,
             unsigned short);
LW_TO_NARROW(__ll2bfloat16_rn, __ll2bfloat16_rz, __ll2bfloat16_ru, __ll2bfloat16_rd, ::__nv_bfloat16, long long);
LW_TO_NARROW(__ull2bfloat16_rn, __ull2bfloat16_rz, __ull2bfloat16_ru, __ull2bfloat16_rd, ::__nv_bfloat16,
             unsigned long long);
LW_TO_NARROW(__float2bfloat16_rn, __float2bfloat16_rz, __float2bfloat16_ru, __float2bfloat16_rd, ::__nv_bfloat16,
             float);
LW_FROM_NARROW(__bfloat162int_rn, __bfloat162int_rz, __bfloat162int_ru, __bfloat162int_rd, int, ::__nv_bfloat16);
LW_FROM_NARROW(__bfloat162uint_rn, __bfloat162uint_rz, __bfloat162uint_ru, __bfloat162uint_rd, unsigned,
               ::__nv_bfloat16);
LW_FROM_NARROW(__bfloat162short_rn, __bfloat162short_rz, __bfloat162short_ru, __bfloat162short_rd, short,
               ::__nv_bfloat16);
LW_FROM_NARROW(__bfloat162ushort_rn, __bfloat162ushort_rz, __bfloat162ushort_ru, __bfloat162ushort_rd, unsigned short,
               ::__nv_bfloat16);
LW_FROM_NARROW(__bfloat162ll_rn, __bfloat162ll_rz, __bfloat162ll_ru, __bfloat162ll_rd, long long, ::__nv_bfloat16);
LW_FROM_NARROW(__bfloat162ull_rn, __bfloat162ull_rz, __bfloat162ull_ru, __bfloat162ull_rd, unsigned long long,
               ::__nv_bfloat16);
LW_DEFINE(__bfloat162char_rz, signed char, (::__nv_bfloat16 x), __lw::saturated<signed char>((float)x));
LW_DEFINE(__bfloat162uchar_rz, unsigned char, (::__nv_bfloat16 x), __lw::saturated<unsigned char>((float)x));
LW_REINTERPRET(__bfloat16_as_short, short, ::__nv_bfloat16);
LW_REINTERPRET(__short_as_bfloat16, ::__nv_bfloat16, short);
LW_REINTERPRET(__bfloat16_as_ushort, unsigned short, ::__nv_bfloat16);
LW_REINTERPRET(__ushort_as_bfloat16, ::__nv_bfloat16, unsigned short);
LW_DEFINE(make_bfloat162, ::__nv_bfloat162, (::__nv_bfloat16 x, ::__nv_bfloat16 y), {x, y});
LW_DEFINE(__halves2bfloat162, ::__nv_bfloat162, (::__nv_bfloat16 x, ::__nv_bfloat16 y), {x, y});
LW_DEFINE(__bfloat162bfloat162, ::__nv_bfloat162, (::__nv_bfloat16 x), {x, x});
LW_DEFINE(__float2bfloat162_rn, ::__nv_bfloat162, (float x), {x, x});
LW_DEFINE(__floats2bfloat162_rn, ::__nv_bfloat162, (float x, float y), {x, y});
LW_DEFINE(__float22bfloat162_rn, ::__nv_bfloat162, (float2 v), {v.x, v.y});
LW_DEFINE(__bfloat1622float2, ::float2, (::__nv_bfloat162 v), {v.x, v.y});
LW_DEFINE(__low2bfloat16, ::__nv_bfloat16, (::__nv_bfloat162 v), v.x);
LW_DEFINE(__high2bfloat16, ::__nv_bfloat16, (::__nv_bfloat162 v), v.y);
LW_DEFINE(__low2bfloat162, ::__nv_bfloat162, (::__nv_bfloat162 v), {v.x, v.x});
LW_DEFINE(__high2bfloat162, ::__nv_bfloat162, (::__nv_bfloat162 v), {v.y, v.y});
LW_DEFINE(__lows2bfloat162, ::__nv_bfloat162, (::__nv_bfloat162 a, ::__nv_bfloat162 b), {a.x, b.x});
LW_DEFINE(__highs2bfloat162, ::__nv_bfloat162, (::__nv_bfloat162 a, ::__nv_bfloat162 b), {a.y, b.y});

#define LW_OF_PAIR(name, Result, ...) \
  template <__lw::narrow_pair Pair>   \
  LW_FN Result name(Pair v) {         \
    return __VA_ARGS__;               \
  }
LW_OF_PAIR(__low2float, float, v.x);
LW_OF_PAIR(__high2float, float, v.y);
LW_OF_PAIR(__lowhigh2highlow, auto, Pair(v.y, v.x));
