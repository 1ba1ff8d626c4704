// Integer intrinsics, and `min`, `max` and `abs`.
LW_FN int __popc(unsigned x) { return __builtin_popcount(x); }
LW_FN int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
LW_FN int __clz(int x) { return __builtin_clz(x); }
LW_FN int __clzll(long long x) { return __builtin_clzll(x); }
LW_FN int __ffs(int x) { return __builtin_ffs(x); }
LW_FN int __ffsll(long long x) { return __builtin_ffsll(x); }
LW_FN unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
LW_FN unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }
LW_FN unsigned short __nv_bswap16(unsigned short x) { return __builtin_bswap16(x); }
LW_FN unsigned __nv_bswap32(unsigned x) { return __builtin_bswap32(x); }
LW_FN unsigned long long __nv_bswap64(unsigned long long x) { return __builtin_bswap64(x); }

LW_FN int __mul24(int x, int y) { return (x << 8 >> 8) * (y << 8 >> 8); }
LW_FN unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
LW_FN int __mulhi(int x, int y) { return (long long)x * y >> 32; }
LW_FN unsigned __umulhi(unsigned x, unsigned y) { return (unsigned long long)x * y >> 32; }

LW_FN unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  const unsigned long long x0 = (unsigned)x, x1 = x >> 32, y0 = (unsigned)y, y1 = y >> 32;
  const unsigned long long middle = x1 * y0 + (x0 * y0 >> 32);
  return x1 * y1 + (middle >> 32) + ((x0 * y1 + (unsigned)middle) >> 32);
}
LW_FN long long __mul64hi(long long x, long long y) { return __umul64hi(x, y) - (x < 0 ? y : 0) - (y < 0 ? x : 0); }

LW_FN int __hadd(int x, int y) { return (x & y) + ((x ^ y) >> 1); }
LW_FN int __rhadd(int x, int y) { return (x | y) - ((x ^ y) >> 1); }
LW_FN unsigned __uhadd(unsigned x, unsigned y) { return (x & y) + ((x ^ y) >> 1); }
LW_FN unsigned __urhadd(unsigned x, unsigned y) { return (x | y) - ((x ^ y) >> 1); }
LW_FN unsigned __sad(int x, int y, unsigned z) { return (x > y ? x - y : y - x) + z; }
LW_FN unsigned __usad(unsigned x, unsigned y, unsigned z) { return (x > y ? x - y : y - x) + z; }

namespace __lw {
LW_FN unsigned long long joined(unsigned low, unsigned high) { return (unsigned long long)high << 32 | low; }
}  // namespace __lw

LW_FN unsigned __funnelshift_l(unsigned low, unsigned high, unsigned count) {
  return __lw::joined(low, high) << (count & 31) >> 32;
}
LW_FN unsigned __funnelshift_r(unsigned low, unsigned high, unsigned count) {
  return __lw::joined(low, high) >> (count & 31);
}
LW_FN unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned count) {
  return count < 32 ? __funnelshift_l(low, high, count) : low;
}
LW_FN unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned count) {
  return count < 32 ? __funnelshift_r(low, high, count) : high;
}

LW_FN unsigned __byte_perm(unsigned x, unsigned y, unsigned selector) {
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (__lw::joined(x, y) >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

LW_FN unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return mask >> base & 1 ? base : ~0u;
  const int step = offset > 0 ? 1 : -1;
  for (unsigned bit = base; bit < 32; bit += step) {
    if (mask >> bit & 1 && (offset -= step) == 0) return bit;
  }
  return ~0u;
}

#define LW_PICK(name, op, Result, A, B) \
  LW_FN Result name(A a, B b) { return (Result)a op(Result) b ? a : b; }
#define LW_PICK_EITHER_SIGN(name, op, T)                \
  LW_PICK(name, op, T, T, T)                            \
  LW_PICK(name, op, unsigned T, unsigned T, unsigned T) \
  LW_PICK(name, op, unsigned T, T, unsigned T)          \
  LW_PICK(name, op, unsigned T, unsigned T, T)
#define LW_PICK_INTEGERS(name, op)    \
  LW_PICK_EITHER_SIGN(name, op, int)  \
  LW_PICK_EITHER_SIGN(name, op, long) \
  LW_PICK_EITHER_SIGN(name, op, long long)
LW_PICK_INTEGERS(min, <);
LW_PICK_INTEGERS(max, >);
LW_PICK(umin, <, unsigned, unsigned, unsigned);
LW_PICK(umax, >, unsigned, unsigned, unsigned);
LW_PICK(llmin, <, long long, long long, long long);
LW_PICK(llmax, >, long long, long long, long long);
LW_PICK(ullmin, <, unsigned long long, unsigned long long, unsigned long long);
LW_PICK(ullmax, >, unsigned long long, unsigned long long, unsigned long long);

LW_FN int abs(int x) { return x < 0 ? -x : x; }
LW_FN long abs(long x) { return x < 0 ? -x : x; }
LW_FN long long abs(long long x) { return x < 0 ? -x : x; }
LW_FN long labs(long x) { return x < 0 ? -x : x; }
LW_FN long long llabs(long long x) { return x < 0 ? -x : x; }

// ---- Words as four bytes or two shorts.
namespace __lw {

template <class Part>
LW_FN int part_of(unsigned word, int index) {
  return (Part)(word >> 8 * sizeof(Part) * index);
}

template <class Part>
LW_FN int saturated(int value) {
  constexpr int count = 1 << 8 * sizeof(Part), low = (Part)-1 < 0 ? -count / 2 : 0;
  return value < low ? low : value >= low + count ? low + count - 1 : value;
}

template <class Part, class Operation>
LW_FN unsigned each_part(unsigned x, unsigned y, Operation operation) {
  unsigned result = 0;
  for (int i = 0; i < 4 / sizeof(Part); ++i) {
    result |= (word_of<sizeof(Part)>)operation(part_of<Part>(x, i), part_of<Part>(y, i), Part())
              << 8 * sizeof(Part) * i;
  }
  return result;
}

template <class A, class B>
LW_FN int dot_parts(unsigned a, unsigned b, int sum) {
  for (int i = 0; i < 4 / sizeof(A); ++i) sum += part_of<A>(a, i) * part_of<B>(b, i);
  return sum;
}

}  // namespace __lw

#define LW_PARTS(name, Part, ...)                                                             \
  LW_FN unsigned name(unsigned x, unsigned y) {                                               \
    return __lw::each_part<Part>(x, y, []<class P>(int a, int b, P) { return __VA_ARGS__; }); \
  }
#define LW_PACKED(bytes, shorts, sign, ...) \
  LW_PARTS(bytes, sign char, __VA_ARGS__)   \
  LW_PARTS(shorts, sign short, __VA_ARGS__)
LW_PACKED(__vadd4, __vadd2, unsigned, a + b);
LW_PACKED(__vsub4, __vsub2, unsigned, a - b);
LW_PACKED(__vcmpeq4, __vcmpeq2, unsigned, -(a == b));
LW_PACKED(__vcmpne4, __vcmpne2, unsigned, -(a != b));
LW_PACKED(__vseteq4, __vseteq2, unsigned, a == b);
LW_PACKED(__vsetne4, __vsetne2, unsigned, a != b);
LW_PACKED(__vhaddu4, __vhaddu2, unsigned, (a + b) >> 1);
LW_PACKED(__vavgu4, __vavgu2, unsigned, (a + b + 1) >> 1);
LW_PACKED(__vavgs4, __vavgs2, signed, (a + b + (a + b >= 0)) >> 1);
LW_PACKED(__vaddss4, __vaddss2, signed, __lw::saturated<P>(a + b));
LW_PACKED(__vaddus4, __vaddus2, unsigned, __lw::saturated<P>(a + b));
LW_PACKED(__vsubss4, __vsubss2, signed, __lw::saturated<P>(a - b));
LW_PACKED(__vsubus4, __vsubus2, unsigned, __lw::saturated<P>(a - b));
LW_PACKED(__vmins4, __vmins2, signed, a < b ? a : b);
LW_PACKED(__vminu4, __vminu2, unsigned, a < b ? a : b);
LW_PACKED(__vmaxs4, __vmaxs2, signed, a > b ? a : b);
LW_PACKED(__vmaxu4, __vmaxu2, unsigned, a > b ? a : b);
LW_PACKED(__vabsdiffs4, __vabsdiffs2, signed, a > b ? a - b : b - a);
LW_PACKED(__vabsdiffu4, __vabsdiffu2, unsigned, a > b ? a - b : b - a);
LW_PACKED(__vcmplts4, __vcmplts2, signed, -(a < b));
LW_PACKED(__vcmpltu4, __vcmpltu2, unsigned, -(a < b));
LW_PACKED(__vcmples4, __vcmples2, signed, -(a <= b));
LW_PACKED(__vcmpleu4, __vcmpleu2, unsigned, -(a <= b));
LW_PACKED(__vcmpgts4, __vcmpgts2, signed, -(a > b));
LW_PACKED(__vcmpgtu4, __vcmpgtu2, unsigned, -(a > b));
LW_PACKED(__vcmpges4, __vcmpges2, signed, -(a >= b));
LW_PACKED(__vcmpgeu4, __vcmpgeu2, unsigned, -(a >= b));
LW_PACKED(__vsetlts4, __vsetlts2, signed, (a < b));
LW_PACKED(__vsetltu4, __vsetltu2, unsigned, (a < b));
LW_PACKED(__vsetles4, __vsetles2, signed, (a <= b));
LW_PACKED(__vsetleu4, __vsetleu2, unsigned, (a <= b));
LW_PACKED(__vsetgts4, __vsetgts2, signed, (a > b));
LW_PACKED(__vsetgtu4, __vsetgtu2, unsigned, (a > b));
LW_PACKED(__vsetges4, __vsetges2, signed, (a >= b));
LW_PACKED(__vsetgeu4, __vsetgeu2, unsigned, (a >= b));
LW_FN unsigned __vneg4(unsigned x) { return __vsub4(0, x); }
LW_FN unsigned __vneg2(unsigned x) { return __vsub2(0, x); }
LW_FN unsigned __vabs4(unsigned x) { return __vabsdiffs4(x, 0); }
LW_FN unsigned __vabs2(unsigned x) { return __vabsdiffs2(x, 0); }
LW_FN unsigned __vnegss4(unsigned x) { return __vsubss4(0, x); }
LW_FN unsigned __vnegss2(unsigned x) { return __vsubss2(0, x); }
LW_FN unsigned __vabsss4(unsigned x) { return __vmaxs4(x, __vnegss4(x)); }
LW_FN unsigned __vabsss2(unsigned x) { return __vmaxs2(x, __vnegss2(x)); }

// ---- The steps of dynamic programming: the best of three, and the best of a sum and a rival.
#define LW_BEST(three, of_sum, T, sum, best)                   \
  LW_FN T three(T a, T b, T c) { return best(best(a, b), c); } \
  LW_FN T of_sum(T a, T b, T c) { return best(sum, c); }
LW_BEST(__vimax3_s32, __viaddmax_s32, int, a + b, max);
LW_BEST(__vimin3_s32, __viaddmin_s32, int, a + b, min);
LW_BEST(__vimax3_u32, __viaddmax_u32, unsigned, a + b, max);
LW_BEST(__vimin3_u32, __viaddmin_u32, unsigned, a + b, min);
LW_BEST(__vimax3_s16x2, __viaddmax_s16x2, unsigned, __vadd2(a, b), __vmaxs2);
LW_BEST(__vimin3_s16x2, __viaddmin_s16x2, unsigned, __vadd2(a, b), __vmins2);
LW_BEST(__vimax3_u16x2, __viaddmax_u16x2, unsigned, __vadd2(a, b), __vmaxu2);
LW_BEST(__vimin3_u16x2, __viaddmin_u16x2, unsigned, __vadd2(a, b), __vminu2);
#define LW_BEST_OR_ZERO(two, three, of_sum, T, sum, best, larger) \
  LW_FN T two(T a, T b) { return larger(best(a, b), 0); }         \
  LW_BEST(three, of_sum, T, sum, two)
LW_BEST_OR_ZERO(__vimax_s32_relu, __vimax3_s32_relu, __viaddmax_s32_relu, int, a + b, max, max);
LW_BEST_OR_ZERO(__vimin_s32_relu, __vimin3_s32_relu, __viaddmin_s32_relu, int, a + b, min, max);
LW_BEST_OR_ZERO(__vimax_s16x2_relu, __vimax3_s16x2_relu, __viaddmax_s16x2_relu, unsigned, __vadd2(a, b), __vmaxs2,
                __vmaxs2);
LW_BEST_OR_ZERO(__vimin_s16x2_relu, __vimin3_s16x2_relu, __viaddmin_s16x2_relu, unsigned, __vadd2(a, b), __vmins2,
                __vmaxs2);

#define LW_DOT(name, T, sign, Part, shift, Left, Right)                                                         \
  LW_FN T name(T a, T b, T sum) { return __lw::dot_parts<sign Part, sign char>(a, (unsigned)b >> shift, sum); } \
  LW_FN T name(Left a, Right b, T sum) { return name(__lw::bits_as<T>(a), __lw::bits_as<T>(b), sum); }
LW_DOT(__dp4a, int, signed, char, 0, char4, char4);
LW_DOT(__dp4a, unsigned, unsigned, char, 0, uchar4, uchar4);
LW_DOT(__dp2a_lo, int, signed, short, 0, short2, char4);
LW_DOT(__dp2a_lo, unsigned, unsigned, short, 0, ushort2, uchar4);
LW_DOT(__dp2a_hi, int, signed, short, 16, short2, char4);
LW_DOT(__dp2a_hi, unsigned, unsigned, short, 16, ushort2, uchar4);
LW_FN unsigned __vsadu4(unsigned x, unsigned y) { return __dp4a(__vabsdiffu4(x, y), 0x01010101u, 0u); }
LW_FN unsigned __vsads4(unsigned x, unsigned y) { return __dp4a(__vabsdiffs4(x, y), 0x01010101u, 0u); }
LW_FN unsigned __vsadu2(unsigned x, unsigned y) { return __dp2a_lo(__vabsdiffu2(x, y), 0x0101u, 0u); }
LW_FN unsigned __vsads2(unsigned x, unsigned y) { return __dp2a_lo(__vabsdiffs2(x, y), 0x0101u, 0u); }
