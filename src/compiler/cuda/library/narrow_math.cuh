// Arithmetic and math functions on half and bfloat16. Each has a form for one value and a form for a pair.
#define LW_NARROW1_OF(H, Pair, one, two, ...) \
  LW_FN H one(H a) { return __VA_ARGS__; }    \
  LW_FN Pair two(Pair a) { return {one(a.x), one(a.y)}; }
#define LW_NARROW2_OF(H, Pair, one, two, ...)   \
  LW_FN H one(H a, H b) { return __VA_ARGS__; } \
  LW_FN Pair two(Pair a, Pair b) { return {one(a.x, b.x), one(a.y, b.y)}; }
#define LW_NARROW3_OF(H, Pair, one, two, ...)        \
  LW_FN H one(H a, H b, H c) { return __VA_ARGS__; } \
  LW_FN Pair two(Pair a, Pair b, Pair c) { return {one(a.x, b.x, c.x), one(a.y, b.y, c.y)}; }
#define LW_NARROW_TEST_OF(H, Pair, one, two, both, mask, ...)                \
  LW_FN bool one(H a, H b) { return __VA_ARGS__; }                           \
  LW_FN Pair two(Pair a, Pair b) { return {one(a.x, b.x), one(a.y, b.y)}; }  \
  LW_FN bool both(Pair a, Pair b) { return one(a.x, b.x) && one(a.y, b.y); } \
  LW_FN unsigned mask(Pair a, Pair b) { return one(a.x, b.x) * 0xffffu | one(a.y, b.y) * 0xffff0000u; }
#define LW_EACH_FORMAT(define, ...) \
  define(__half, __half2, __VA_ARGS__) define(__nv_bfloat16, __nv_bfloat162, __VA_ARGS__)
#define LW_NARROW1(...) LW_EACH_FORMAT(LW_NARROW1_OF, __VA_ARGS__)
#define LW_NARROW2(...) LW_EACH_FORMAT(LW_NARROW2_OF, __VA_ARGS__)
#define LW_NARROW3(...) LW_EACH_FORMAT(LW_NARROW3_OF, __VA_ARGS__)
#define LW_NARROW_TEST(...) LW_EACH_FORMAT(LW_NARROW_TEST_OF, __VA_ARGS__)

LW_NARROW1(__hneg, __hneg2, -a);
LW_NARROW1(__habs, __habs2, fabsf(a));
LW_NARROW2(__hadd, __hadd2, a + b);
LW_NARROW2(__hadd_rn, __hadd2_rn, __fadd_rn(a, b));
LW_NARROW2(__hadd_sat, __hadd2_sat, __saturatef(a + b));
LW_NARROW2(__hsub, __hsub2, a - b);
LW_NARROW2(__hsub_rn, __hsub2_rn, __fsub_rn(a, b));
LW_NARROW2(__hsub_sat, __hsub2_sat, __saturatef(a - b));
LW_NARROW2(__hmul, __hmul2, a* b);
LW_NARROW2(__hmul_rn, __hmul2_rn, __fmul_rn(a, b));
LW_NARROW2(__hmul_sat, __hmul2_sat, __saturatef(a* b));
LW_NARROW2(__hdiv, __h2div, a / b);
LW_NARROW2(__hmin, __hmin2, fminf(a, b));
LW_NARROW2(__hmax, __hmax2, fmaxf(a, b));
LW_NARROW2(__hmin_nan, __hmin2_nan, a != a || b != b ? a + b : __hmin(a, b));
LW_NARROW2(__hmax_nan, __hmax2_nan, a != a || b != b ? a + b : __hmax(a, b));
LW_NARROW3(__hfma, __hfma2, __lw::bits_as<decltype(a)>(decltype(a)::__format::fused(a.__x, b.__x, c.__x)));
LW_NARROW3(__hfma_sat, __hfma2_sat, __saturatef(__hfma(a, b, c)));
LW_NARROW3(__hfma_relu, __hfma2_relu, __hmax_nan(__hfma(a, b, c), 0.0f));

LW_NARROW_TEST(__heq, __heq2, __hbeq2, __heq2_mask, a == b);
LW_NARROW_TEST(__hequ, __hequ2, __hbequ2, __hequ2_mask, !(a < b || a > b));
LW_NARROW_TEST(__hne, __hne2, __hbne2, __hne2_mask, a<b || a> b);
LW_NARROW_TEST(__hneu, __hneu2, __hbneu2, __hneu2_mask, a != b);
LW_NARROW_TEST(__hlt, __hlt2, __hblt2, __hlt2_mask, (a < b));
LW_NARROW_TEST(__hltu, __hltu2, __hbltu2, __hltu2_mask, !(a >= b));
LW_NARROW_TEST(__hle, __hle2, __hble2, __hle2_mask, a <= b);
LW_NARROW_TEST(__hleu, __hleu2, __hbleu2, __hleu2_mask, !(a > b));
LW_NARROW_TEST(__hgt, __hgt2, __hbgt2, __hgt2_mask, a > b);
LW_NARROW_TEST(__hgtu, __hgtu2, __hbgtu2, __hgtu2_mask, !(a <= b));
LW_NARROW_TEST(__hge, __hge2, __hbge2, __hge2_mask, a >= b);
LW_NARROW_TEST(__hgeu, __hgeu2, __hbgeu2, __hgeu2_mask, !(a < b));

LW_NARROW1(hceil, h2ceil, ceilf(a));
LW_NARROW1(hfloor, h2floor, floorf(a));
LW_NARROW1(htrunc, h2trunc, truncf(a));
LW_NARROW1(hrint, h2rint, rintf(a));
LW_NARROW1(hsqrt, h2sqrt, sqrtf(a));
LW_NARROW1(hrsqrt, h2rsqrt, rsqrtf(a));
LW_NARROW1(hexp, h2exp, expf(a));
LW_NARROW1(hexp2, h2exp2, exp2f(a));
LW_NARROW1(hexp10, h2exp10, exp10f(a));
LW_NARROW1(hlog, h2log, logf(a));
LW_NARROW1(hlog2, h2log2, log2f(a));
LW_NARROW1(hlog10, h2log10, log10f(a));
LW_NARROW1(hsin, h2sin, sinf(a));
LW_NARROW1(hcos, h2cos, cosf(a));
LW_NARROW1(htanh, h2tanh, tanhf(a));
LW_NARROW1(htanh_approx, h2tanh_approx, tanhf(a));
LW_NARROW1(hrcp, h2rcp, 1 / (float)a);

template <__lw::narrow_float H>
LW_FN bool __hisnan(H a) {
  return a != a;
}
template <__lw::narrow_float H>
LW_FN int __hisinf(H a) {
  return !isinf((float)a) ? 0 : (float)a < 0 ? -1 : 1;
}
LW_OF_PAIR(__hisnan2, auto, Pair(__hisnan(v.x), __hisnan(v.y)));
template <__lw::narrow_pair Pair>
LW_FN Pair __hcmadd(Pair a, Pair b, Pair c) {
  return {__hfma(-a.y, b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y))};
}

// These name no format, so that a kernel that only adds integers does not load any.
template <class H>
  requires __lw::narrow_float<H> || __lw::narrow_pair<H>
LW_FN H atomicAdd(H* address, __lw::exactly<H> value) {
  return __lw::update_atomically(address, [=](H old) { return old + value; });
}
