// Every operator and built-in function: {names, what T may be, signatures, body, traits, rule}.
//
// Signatures are separated by `;`, and a parameter that ends in `?` may be left out. In them:
//   N, M, K                    are 2, 3 or 4, each the same throughout
//   any<T>                     is T or vecN<T>, the same throughout
//   int                        is i32 or u32, each on its own
//   exponent                   is i32, or abstract-int where T is abstract
//   atomic<T>                  is a pointer to one, as are `runtime_array`, `buffer` and `workgroup_value`
//   texture<2d|depth_2d>       is one of those textures, with channels of type T
//
// A formula is WGSL, after any number of steps `x = ...;`. It serves constant evaluation and code generation alike.
//   a, b, c, d                 are the arguments
//   R                          is the result's type; U and H are a's shape in u32 and in f16
//   W                          is the number of bits in a's scalars
//   {+a[#]}                    is `a[0] + a[1] + ...`, N times; any character can take the place of the `+`
#include <cmath>

#include "compiler/wgsl/model/builtins.hpp"

namespace lanewise::compiler::wgsl {
namespace {

using P = Primitive;
using Rule = OperandRule;

constexpr std::uint16_t bit(Kind kind) { return 1U << static_cast<unsigned>(kind); }

constexpr std::uint16_t kBool = bit(Kind::Bool);
constexpr std::uint16_t kI32 = bit(Kind::I32);
constexpr std::uint16_t kU32 = bit(Kind::U32);
constexpr std::uint16_t kF32 = bit(Kind::F32);
constexpr std::uint16_t kSigned = kI32 | bit(Kind::I64);
constexpr std::uint16_t kUnsigned = kU32 | bit(Kind::U64);
constexpr std::uint16_t kSized = kSigned | kUnsigned;
constexpr std::uint16_t kInteger = kSized | bit(Kind::AbstractInt);
constexpr std::uint16_t kFloat = bit(Kind::AbstractFloat) | kF32 | bit(Kind::F16) | bit(Kind::F64);
constexpr std::uint16_t kNumber = kInteger | kFloat;
constexpr std::uint16_t kNegatable = kNumber & ~kUnsigned;
constexpr std::uint16_t kScalar = kNumber | kBool;
constexpr std::uint16_t kChannel = kI32 | kU32 | kF32;
/// For a signature with no T.
constexpr std::uint16_t kFixed = kBool;

constexpr std::string_view kUnary = "any<T> -> any<T>";
constexpr std::string_view kBinary = "any<T>, any<T> -> any<T>";
constexpr std::string_view kTernary = "any<T>, any<T>, any<T> -> any<T>";
constexpr std::string_view kArithmetic = "any<T>, any<T> -> any<T>; vecN<T>, T -> vecN<T>; T, vecN<T> -> vecN<T>";
constexpr std::string_view kComparison = "any<T>, any<T> -> any<bool>";
constexpr std::string_view kShift = "any<T>, any<u32> -> any<T>";
constexpr std::string_view kMatrices = "matNxM<T>, matNxM<T> -> matNxM<T>";
constexpr std::string_view kUpdate = "atomic<T>, T -> T";
constexpr std::string_view kFromLane = "any<T>, int -> any<T>";
constexpr std::string_view kByOffset = "any<T>, u32 -> any<T>";
constexpr std::string_view kSampleWithNumber =
    "texture<2d>, sampler, vec2<T>, T, vec2<i32>? -> vec4<T>;"
    "texture<2d_array>, sampler, vec2<T>, int, T, vec2<i32>? -> vec4<T>;"
    "texture<3d>, sampler, vec3<T>, T, vec3<i32>? -> vec4<T>; texture<cube>, sampler, vec3<T>, T -> vec4<T>;"
    "texture<cube_array>, sampler, vec3<T>, int, T -> vec4<T>";
constexpr std::string_view kSampleCompare =
    "texture<depth_2d>, sampler_comparison, vec2<T>, T, vec2<i32>? -> T;"
    "texture<depth_2d_array>, sampler_comparison, vec2<T>, int, T, vec2<i32>? -> T;"
    "texture<depth_cube>, sampler_comparison, vec3<T>, T -> T;"
    "texture<depth_cube_array>, sampler_comparison, vec3<T>, int, T -> T";

constexpr std::uint16_t kAtomicRead = kRuntime | kDiscardable | kReads | kVaries;
constexpr std::uint16_t kAtomic = kAtomicRead | kWrites;
constexpr std::uint16_t kWhole = kRuntime | kSubgroup;
constexpr std::uint16_t kPerLane = kWhole | kVaries;
constexpr std::uint16_t kImplicitLevel = kRuntime | kDerivative | kVaries;

double inverse_sqrt(double x) { return 1 / std::sqrt(x); }

// clang-format off
constexpr Builtin kBuiltins[] = {
  // ---- Operators.
  {"+", kNumber, kArithmetic, P::Add},
  {"+", kFloat, kMatrices, "R({,a[#] + b[#]})"},
  {"-", kNumber, kArithmetic, P::Subtract},
  {"-", kNegatable, kUnary, P::Negate},
  {"-", kFloat, kMatrices, "R({,a[#] - b[#]})"},
  {"*", kNumber, kArithmetic, P::Multiply},
  {"*", kFloat, "matNxM<T>, T -> matNxM<T>", "R({,a[#] * b})"},
  {"*", kFloat, "T, matNxM<T> -> matNxM<T>; matKxM<T>, matNxK<T> -> matNxM<T>", "R({,a * b[#]})"},
  {"*", kFloat, "matNxM<T>, vecN<T> -> vecM<T>", "{+a[#] * b[#]}"},
  {"*", kFloat, "vecM<T>, matNxM<T> -> vecN<T>", "R({,dot(a, b[#])})"},
  {"/", kNumber, kArithmetic, P::Divide, 0, Rule::Divisor},
  {"%", kNumber, kArithmetic, P::Remainder, 0, Rule::Divisor},
  {"!", kBool, kUnary, P::Not},
  {"~", kInteger, kUnary, P::Not},
  {"&", kInteger | kBool, kBinary, P::And},
  {"|", kInteger | kBool, kBinary, P::Or},
  {"^", kInteger, kBinary, P::Xor},
  {"<<", kInteger, kShift, P::ShiftLeft, 0, Rule::Shift},
  {">>", kInteger, kShift, P::ShiftRight, 0, Rule::Shift},
  {"==", kScalar, kComparison, P::Equal},
  {"!=", kScalar, kComparison, P::NotEqual},
  {"<", kNumber, kComparison, P::Less},
  {"<=", kNumber, kComparison, P::LessEqual},
  {">", kNumber, kComparison, "b < a"},
  {">=", kNumber, kComparison, "b <= a"},

  // ---- Logic and arrays.
  {"all any", kBool, "T -> T", "a"},
  {"all", kBool, "vecN<T> -> T", "{&a[#]}"},
  {"any", kBool, "vecN<T> -> T", "{|a[#]}"},
  {"select", kScalar, "any<T>, any<T>, bool -> any<T>; vecN<T>, vecN<T>, vecN<bool> -> vecN<T>", P::Select},
  {"arrayLength", kFixed, "runtime_array -> u32", P::ArrayLength, kRuntime},
  {"bufferLength", kFixed, "buffer -> u32", P::BufferLength, kRuntime},

  // ---- Numbers.
  {"abs", kNumber, kUnary, P::Abs},
  {"min", kNumber, kBinary, P::Min},
  {"max", kNumber, kBinary, P::Max},
  {"clamp", kNumber, kTernary, "min(max(a, b), c)", 0, Rule::Bounds},
  {"saturate", kFloat, kUnary, "clamp(a, R(0), R(1))"},
  {"sign", kNegatable, kUnary, "select(select(R(0), R(-1), a < R(0)), R(1), R(0) < a)"},
  {"step", kFloat, kBinary, "select(R(0), R(1), a <= b)"},
  {"smoothstep", kFloat, kTernary, "t = saturate((c - a) / (b - a)); t * t * (3 - 2 * t)", 0, Rule::Edges},
  {"mix", kFloat, "any<T>, any<T>, any<T> -> any<T>; vecN<T>, vecN<T>, T -> vecN<T>", "a * (1 - c) + b * c"},
  {"floor", kFloat, kUnary, P::Floor},
  {"ceil", kFloat, kUnary, P::Ceil},
  {"trunc", kFloat, kUnary, P::Trunc},
  {"round", kFloat, kUnary, P::Round},
  {"fract", kFloat, kUnary, "a - floor(a)"},
  {"modf", kFloat, "any<T> -> modf_result", "whole = trunc(a); R(a - whole, whole)"},
  {"frexp", kFloat, "any<T> -> frexp_result", "e = __exponent(a); R(ldexp(a, -e), e)"},
  {"__exponent", kFloat, "any<T> -> any<exponent>", P::Exponent},
  {"ldexp", kFloat, "any<T>, any<exponent> -> any<T>", P::Ldexp, 0, Rule::Exponent},
  {"quantizeToF16", kF32, kUnary, "R(H(a))", 0, Rule::HalfRange},
  {"degrees", kFloat, kUnary, "a * 57.295779513082322865"},
  {"radians", kFloat, kUnary, "a * 0.017453292519943295474"},
  {"fma", kFloat, kTernary, P::Fma},
  {"sqrt", kFloat, kUnary, P::Sqrt},
  {"pow", kFloat, kBinary, P::Pow},
  {"atan2", kFloat, kBinary, P::Atan2},
  {"inverseSqrt", kFloat, kUnary, {Math::rsqrt, inverse_sqrt}},
  {"exp", kFloat, kUnary, {Math::exp, std::exp}},
  {"exp2", kFloat, kUnary, {Math::exp2, std::exp2}},
  {"log", kFloat, kUnary, {Math::log, std::log}},
  {"log2", kFloat, kUnary, {Math::log2, std::log2}},
  {"sin", kFloat, kUnary, {Math::sin, std::sin}},
  {"cos", kFloat, kUnary, {Math::cos, std::cos}},
  {"tan", kFloat, kUnary, {Math::tan, std::tan}},
  {"asin", kFloat, kUnary, {Math::asin, std::asin}},
  {"acos", kFloat, kUnary, {Math::acos, std::acos}},
  {"atan", kFloat, kUnary, {Math::atan, std::atan}},
  {"sinh", kFloat, kUnary, {Math::sinh, std::sinh}},
  {"cosh", kFloat, kUnary, {Math::cosh, std::cosh}},
  {"tanh", kFloat, kUnary, {Math::tanh, std::tanh}},
  {"asinh", kFloat, kUnary, {Math::asinh, std::asinh}},
  {"acosh", kFloat, kUnary, {Math::acosh, std::acosh}},
  {"atanh", kFloat, kUnary, {Math::atanh, std::atanh}},

  // ---- Geometry.
  {"dot", kNumber, "vecN<T>, vecN<T> -> T", "{+a[#] * b[#]}"},
  {"cross", kFloat, "vec3<T>, vec3<T> -> vec3<T>", "a.yzx * b.zxy - a.zxy * b.yzx"},
  {"length", kFloat, "T -> T", "abs(a)"},
  {"length", kFloat, "vecN<T> -> T", "sqrt(dot(a, a))"},
  {"distance", kFloat, "any<T>, any<T> -> T", "length(a - b)"},
  {"normalize", kFloat, "vecN<T> -> vecN<T>", "a / length(a)"},
  {"faceForward", kFloat, "vecN<T>, vecN<T>, vecN<T> -> vecN<T>", "select(-a, a, dot(b, c) < 0)"},
  {"reflect", kFloat, "vecN<T>, vecN<T> -> vecN<T>", "a - 2 * dot(b, a) * b"},
  {"refract", kFloat, "vecN<T>, vecN<T>, T -> vecN<T>",
   "x = dot(b, a); k = 1 - c * c * (1 - x * x); e = select(c, 0, k < 0); e * a - (e * x + sqrt(max(k, 0))) * b"},
  {"transpose", kFloat, "mat2xN<T> -> matNx2<T>", "R({,vec2(a[0][#], a[1][#])})"},
  {"transpose", kFloat, "mat3xN<T> -> matNx3<T>", "R({,vec3(a[0][#], a[1][#], a[2][#])})"},
  {"transpose", kFloat, "mat4xN<T> -> matNx4<T>", "R({,vec4(a[0][#], a[1][#], a[2][#], a[3][#])})"},
  {"determinant", kFloat, "mat2x2<T> -> T", "a[0].x * a[1].y - a[1].x * a[0].y"},
  {"determinant", kFloat, "mat3x3<T> -> T", "dot(a[0], cross(a[1], a[2]))"},
  {"determinant", kFloat, "mat4x4<T> -> T",
   "x = dot(a[1].yzw, cross(a[2].yzw, a[3].yzw)); y = dot(a[1].xzw, cross(a[2].xzw, a[3].xzw));"
   "z = dot(a[1].xyw, cross(a[2].xyw, a[3].xyw)); w = dot(a[1].xyz, cross(a[2].xyz, a[3].xyz));"
   "dot(a[0], vec4(x, -y, z, -w))"},

  // ---- Bits.
  {"countOneBits", kSized, kUnary, P::CountOnes},
  {"countLeadingZeros", kSized, kUnary, P::LeadingZeros},
  {"countTrailingZeros", kSized, kUnary, P::TrailingZeros},
  {"reverseBits", kSized, kUnary, P::ReverseBits},
  {"firstLeadingBit", kUnsigned, kUnary, "W - 1 - countLeadingZeros(a)"},
  {"firstLeadingBit", kSigned, kUnary, "W - 1 - countLeadingZeros(a ^ (a >> U(W - 1)))"},
  {"firstTrailingBit", kSized, kUnary, "select(countTrailingZeros(a), ~R(0), a == R(0))"},
  {"extractBits", kSized, "any<T>, u32, u32 -> any<T>",
   "o = min(b, W); n = min(c, W - o); select((a << U(W - n - o)) >> U(W - n), R(0), n == 0)", 0, Rule::BitRange},
  {"insertBits", kSized, "any<T>, any<T>, u32, u32 -> any<T>",
   "o = min(c, W); n = min(d, W - o); mask = select(~R(0), ~(~R(0) << U(n)), n < W) << U(o);"
   "((b << U(o)) & mask) | (a & ~mask)", 0, Rule::BitRange},

  // ---- Packing.
  {"pack4xU8", kFixed, "vec4<u32> -> u32", "x = (a & U(255)) << U(0, 8, 16, 24); x.x | x.y | x.z | x.w"},
  {"pack4xI8", kFixed, "vec4<i32> -> u32", "pack4xU8(U(a))"},
  {"pack4xU8Clamp", kFixed, "vec4<u32> -> u32", "pack4xU8(min(a, U(255)))"},
  {"pack4xI8Clamp", kFixed, "vec4<i32> -> u32", "pack4xI8(clamp(a, vec4(-128), vec4(127)))"},
  {"pack4x8unorm", kFixed, "vec4<f32> -> u32", "pack4xU8(U(0.5 + 255 * saturate(a)))"},
  {"pack4x8snorm", kFixed, "vec4<f32> -> u32", "pack4xI8(vec4i(floor(0.5 + 127 * clamp(a, vec4(-1), vec4(1)))))"},
  {"pack2x16unorm", kFixed, "vec2<f32> -> u32", "x = U(0.5 + 65535 * saturate(a)); x.x | (x.y << 16)"},
  {"pack2x16snorm", kFixed, "vec2<f32> -> u32",
   "x = U(vec2i(floor(0.5 + 32767 * clamp(a, vec2(-1), vec2(1))))); (x.x & 65535) | (x.y << 16)"},
  {"pack2x16float", kFixed, "vec2<f32> -> u32", "bitcast<u32>(H(a))", 0, Rule::HalfRange},
  {"unpack4xU8", kFixed, "u32 -> vec4<u32>", "(R(a) >> R(0, 8, 16, 24)) & R(255)"},
  {"unpack4xI8", kFixed, "u32 -> vec4<i32>", "(R(i32(a)) << vec4(24, 16, 8, 0)) >> vec4(24)"},
  {"unpack4x8unorm", kFixed, "u32 -> vec4<f32>", "R(unpack4xU8(a)) / 255"},
  {"unpack4x8snorm", kFixed, "u32 -> vec4<f32>", "max(R(unpack4xI8(a)) / 127, R(-1))"},
  {"unpack2x16unorm", kFixed, "u32 -> vec2<f32>", "R(vec2(a & 65535, a >> 16)) / 65535"},
  {"unpack2x16snorm", kFixed, "u32 -> vec2<f32>", "max(R(vec2(i32(a << 16), i32(a)) >> vec2(16)) / 32767, R(-1))"},
  {"unpack2x16float", kFixed, "u32 -> vec2<f32>", "R(bitcast<vec2h>(a))"},
  {"dot4U8Packed", kFixed, "u32, u32 -> u32", "dot(unpack4xU8(a), unpack4xU8(b))"},
  {"dot4I8Packed", kFixed, "u32, u32 -> i32", "dot(unpack4xI8(a), unpack4xI8(b))"},

  // ---- Atomics and barriers.
  {"atomicLoad", kNumber, "atomic<T> -> T", P::AtomicLoad, kAtomicRead},
  {"atomicStore", kNumber, "atomic<T>, T", P::AtomicStore, kRuntime | kWrites},
  {"atomicAdd", kNumber, kUpdate, {P::AtomicUpdate, Reduction::Add}, kAtomic},
  {"atomicMin", kSized, kUpdate, {P::AtomicUpdate, Reduction::Min}, kAtomic},
  {"atomicMax", kSized, kUpdate, {P::AtomicUpdate, Reduction::Max}, kAtomic},
  {"atomicAnd", kSized, kUpdate, {P::AtomicUpdate, Reduction::And}, kAtomic},
  {"atomicOr", kSized, kUpdate, {P::AtomicUpdate, Reduction::Or}, kAtomic},
  {"atomicXor", kSized, kUpdate, {P::AtomicUpdate, Reduction::Xor}, kAtomic},
  {"atomicSub", kNumber, kUpdate, P::AtomicSubtract, kAtomic},
  {"atomicExchange", kNumber, kUpdate, P::AtomicExchange, kAtomic},
  {"atomicCompareExchangeWeak", kSized, "atomic<T>, T, T -> exchange_result", P::AtomicCompareExchange, kAtomic},
  {"workgroupBarrier textureBarrier", kFixed, "", P::WorkgroupBarrier, kRuntime | kBarrier},
  {"storageBarrier", kFixed, "", P::StorageBarrier, kRuntime | kBarrier},
  {"workgroupUniformLoad", kFixed, "workgroup_value -> workgroup_value", P::UniformLoad,
   kRuntime | kReads | kBarrier | kUniformOperand},

  // ---- Subgroups and quads.
  {"__lane", kFixed, "-> u32", P::Lane, kRuntime},
  {"__first_lane", kFixed, "-> u32", P::FirstLane, kRuntime},
  {"subgroupBarrier", kFixed, "", P::SubgroupBarrier, kWhole | kDialect},
  {"subgroupBallot", kFixed, "bool -> vec4<u32>", P::Ballot, kWhole},
  {"subgroupBallot", kFixed, "-> vec4<u32>", "subgroupBallot(true)", kWhole | kDialect},
  {"subgroupAny", kFixed, "bool -> bool", "any(subgroupBallot(a) != vec4(0))", kWhole},
  {"subgroupAll", kFixed, "bool -> bool", "!subgroupAny(!a)", kWhole},
  {"subgroupElect", kFixed, "-> bool", "__lane() == __first_lane()", kPerLane},
  {"subgroupAdd", kNumber, kUnary, {P::Reduce, Reduction::Add}, kWhole},
  {"subgroupMul", kNumber, kUnary, {P::Reduce, Reduction::Multiply}, kWhole},
  {"subgroupMin", kNumber, kUnary, {P::Reduce, Reduction::Min}, kWhole},
  {"subgroupMax", kNumber, kUnary, {P::Reduce, Reduction::Max}, kWhole},
  {"subgroupAnd", kSized, kUnary, {P::Reduce, Reduction::And}, kWhole},
  {"subgroupOr", kSized, kUnary, {P::Reduce, Reduction::Or}, kWhole},
  {"subgroupXor", kSized, kUnary, {P::Reduce, Reduction::Xor}, kWhole},
  {"subgroupInclusiveAdd", kNumber, kUnary, {P::InclusiveScan, Reduction::Add}, kPerLane},
  {"subgroupInclusiveMul", kNumber, kUnary, {P::InclusiveScan, Reduction::Multiply}, kPerLane},
  {"subgroupExclusiveAdd", kNumber, kUnary, {P::ExclusiveScan, Reduction::Add}, kPerLane},
  {"subgroupExclusiveMul", kNumber, kUnary, {P::ExclusiveScan, Reduction::Multiply}, kPerLane},
  {"subgroupBroadcast", kNumber, kFromLane, P::Shuffle, kWhole, Rule::ConstantLane},
  {"subgroupBroadcastFirst", kNumber, kUnary, "subgroupShuffle(a, __first_lane())", kWhole},
  {"subgroupShuffle", kNumber, kFromLane, P::Shuffle, kPerLane, Rule::Lane},
  {"subgroupShuffleXor", kNumber, kByOffset, "subgroupShuffle(a, __lane() ^ b)", kPerLane | kUniformOperand, Rule::Lane},
  {"subgroupShuffleUp", kNumber, kByOffset, "subgroupShuffle(a, __lane() - b)", kPerLane | kUniformOperand, Rule::Lane},
  {"subgroupShuffleDown", kNumber, kByOffset, "subgroupShuffle(a, __lane() + b)", kPerLane | kUniformOperand, Rule::Lane},
  {"quadBroadcast", kNumber, kFromLane, "subgroupShuffle(a, (__lane() & ~3u) | u32(b))", kPerLane, Rule::QuadLane},
  {"quadSwapX", kNumber, kUnary, "subgroupShuffleXor(a, 1)", kPerLane},
  {"quadSwapY", kNumber, kUnary, "subgroupShuffleXor(a, 2)", kPerLane},
  {"quadSwapDiagonal", kNumber, kUnary, "subgroupShuffleXor(a, 3)", kPerLane},

  // ---- Graphics and textures.
  {"dpdx dpdxCoarse dpdxFine dpdy dpdyCoarse dpdyFine fwidth fwidthCoarse fwidthFine", kF32, kUnary, {}, kImplicitLevel},
  {"textureDimensions", kChannel,
   "texture<1d>, int? -> u32; texture<storage_1d> -> u32;"
   "texture<2d|2d_array|cube|cube_array|depth_2d|depth_2d_array|depth_cube|depth_cube_array>, int? -> vec2<u32>;"
   "texture<multisampled_2d|depth_multisampled_2d|storage_2d|storage_2d_array|external> -> vec2<u32>;"
   "texture<3d>, int? -> vec3<u32>; texture<storage_3d> -> vec3<u32>", {}, kRuntime},
  {"textureNumLayers", kChannel,
   "texture<2d_array|cube_array|depth_2d_array|depth_cube_array|storage_2d_array> -> u32", {}, kRuntime},
  {"textureNumLevels", kChannel,
   "texture<1d|2d|2d_array|3d|cube|cube_array|depth_2d|depth_2d_array|depth_cube|depth_cube_array> -> u32", {}, kRuntime},
  {"textureNumSamples", kChannel, "texture<multisampled_2d|depth_multisampled_2d> -> u32", {}, kRuntime},
  {"textureLoad", kChannel,
   "texture<1d>, int, int -> vec4<T>; texture<2d|multisampled_2d>, vec2<int>, int -> vec4<T>;"
   "texture<2d_array>, vec2<int>, int, int -> vec4<T>; texture<3d>, vec3<int>, int -> vec4<T>;"
   "texture<depth_2d|depth_multisampled_2d>, vec2<int>, int -> T; texture<depth_2d_array>, vec2<int>, int, int -> T;"
   "texture<storage_1d>, int -> vec4<T>; texture<storage_2d|external>, vec2<int> -> vec4<T>;"
   "texture<storage_2d_array>, vec2<int>, int -> vec4<T>; texture<storage_3d>, vec3<int> -> vec4<T>", {},
   kRuntime | kReads},
  {"textureStore", kChannel,
   "texture<storage_1d>, int, vec4<T>; texture<storage_2d>, vec2<int>, vec4<T>;"
   "texture<storage_2d_array>, vec2<int>, int, vec4<T>; texture<storage_3d>, vec3<int>, vec4<T>", {},
   kRuntime | kWrites},
  {"textureGather", kChannel,
   "int, texture<2d>, sampler, vec2<f32>, vec2<i32>? -> vec4<T>;"
   "int, texture<2d_array>, sampler, vec2<f32>, int, vec2<i32>? -> vec4<T>;"
   "int, texture<cube>, sampler, vec3<f32> -> vec4<T>; int, texture<cube_array>, sampler, vec3<f32>, int -> vec4<T>;"
   "texture<depth_2d>, sampler, vec2<f32>, vec2<i32>? -> vec4<T>;"
   "texture<depth_2d_array>, sampler, vec2<f32>, int, vec2<i32>? -> vec4<T>;"
   "texture<depth_cube>, sampler, vec3<f32> -> vec4<T>; texture<depth_cube_array>, sampler, vec3<f32>, int -> vec4<T>",
   {}, kRuntime, Rule::Gather},
  {"textureGatherCompare", kF32,
   "texture<depth_2d>, sampler_comparison, vec2<T>, T, vec2<i32>? -> vec4<T>;"
   "texture<depth_2d_array>, sampler_comparison, vec2<T>, int, T, vec2<i32>? -> vec4<T>;"
   "texture<depth_cube>, sampler_comparison, vec3<T>, T -> vec4<T>;"
   "texture<depth_cube_array>, sampler_comparison, vec3<T>, int, T -> vec4<T>", {}, kRuntime, Rule::TexelOffset},
  {"textureSample", kF32,
   "texture<1d>, sampler, T -> vec4<T>; texture<2d>, sampler, vec2<T>, vec2<i32>? -> vec4<T>;"
   "texture<2d_array>, sampler, vec2<T>, int, vec2<i32>? -> vec4<T>;"
   "texture<3d>, sampler, vec3<T>, vec3<i32>? -> vec4<T>; texture<cube>, sampler, vec3<T> -> vec4<T>;"
   "texture<cube_array>, sampler, vec3<T>, int -> vec4<T>; texture<depth_2d>, sampler, vec2<T>, vec2<i32>? -> T;"
   "texture<depth_2d_array>, sampler, vec2<T>, int, vec2<i32>? -> T; texture<depth_cube>, sampler, vec3<T> -> T;"
   "texture<depth_cube_array>, sampler, vec3<T>, int -> T", {}, kImplicitLevel, Rule::TexelOffset},
  {"textureSampleBias", kF32, kSampleWithNumber, {}, kImplicitLevel, Rule::TexelOffset},
  {"textureSampleLevel", kF32, kSampleWithNumber, {}, kRuntime, Rule::TexelOffset},
  {"textureSampleLevel", kF32,
   "texture<1d>, sampler, T, T -> vec4<T>; texture<depth_2d>, sampler, vec2<T>, int, vec2<i32>? -> T;"
   "texture<depth_2d_array>, sampler, vec2<T>, int, int, vec2<i32>? -> T;"
   "texture<depth_cube>, sampler, vec3<T>, int -> T; texture<depth_cube_array>, sampler, vec3<T>, int, int -> T", {},
   kRuntime, Rule::TexelOffset},
  {"textureSampleCompare", kF32, kSampleCompare, {}, kImplicitLevel, Rule::TexelOffset},
  {"textureSampleCompareLevel", kF32, kSampleCompare, {}, kRuntime, Rule::TexelOffset},
  {"textureSampleGrad", kF32,
   "texture<2d>, sampler, vec2<T>, vec2<T>, vec2<T>, vec2<i32>? -> vec4<T>;"
   "texture<2d_array>, sampler, vec2<T>, int, vec2<T>, vec2<T>, vec2<i32>? -> vec4<T>;"
   "texture<3d>, sampler, vec3<T>, vec3<T>, vec3<T>, vec3<i32>? -> vec4<T>;"
   "texture<cube>, sampler, vec3<T>, vec3<T>, vec3<T> -> vec4<T>;"
   "texture<cube_array>, sampler, vec3<T>, int, vec3<T>, vec3<T> -> vec4<T>", {}, kRuntime, Rule::TexelOffset},
  {"textureSampleBaseClampToEdge", kF32, "texture<2d|external>, sampler, vec2<T> -> vec4<T>", {}, kRuntime},
};
// clang-format on

}  // namespace

std::span<const Builtin> builtin_table() { return kBuiltins; }

}  // namespace lanewise::compiler::wgsl
