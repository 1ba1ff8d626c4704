// <type_traits>
namespace std {

typedef unsigned long size_t;
typedef long ptrdiff_t;
typedef decltype(nullptr) nullptr_t;

template <class T, T v>
struct integral_constant {
  static constexpr T value = v;
  using value_type = T;
  using type = integral_constant;

  constexpr operator T() const { return v; }
  constexpr T operator()() const { return v; }
};
template <bool v>
using bool_constant = integral_constant<bool, v>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

#define LW_TRAIT(name, name_v, ...)            \
  template <class T>                           \
  struct name : bool_constant<__VA_ARGS__> {}; \
  template <class T>                           \
  constexpr bool name_v = __VA_ARGS__;
#define LW_RELATION(name, name_v, ...)         \
  template <class T, class... U>               \
  struct name : bool_constant<__VA_ARGS__> {}; \
  template <class T, class... U>               \
  constexpr bool name_v = __VA_ARGS__;
#define LW_PAIR_TRAIT(name, name_v, ...)       \
  template <class T, class U>                  \
  struct name : bool_constant<__VA_ARGS__> {}; \
  template <class T, class U>                  \
  constexpr bool name_v = __VA_ARGS__;
#define LW_TRANSFORM(name, name_t, ...) \
  template <class T>                    \
  struct name {                         \
    using type = __VA_ARGS__;           \
  };                                    \
  template <class T>                    \
  using name_t = typename name<T>::type;

LW_TRAIT(is_void, is_void_v, __is_void(T));
LW_TRAIT(is_integral, is_integral_v, __is_integral(T));
LW_TRAIT(is_floating_point, is_floating_point_v, __is_floating_point(T));
LW_TRAIT(is_arithmetic, is_arithmetic_v, __is_arithmetic(T));
LW_TRAIT(is_fundamental, is_fundamental_v, __is_fundamental(T));
LW_TRAIT(is_scalar, is_scalar_v, __is_scalar(T));
LW_TRAIT(is_object, is_object_v, __is_object(T));
LW_TRAIT(is_array, is_array_v, __is_array(T));
LW_TRAIT(is_enum, is_enum_v, __is_enum(T));
LW_TRAIT(is_union, is_union_v, __is_union(T));
LW_TRAIT(is_class, is_class_v, __is_class(T));
LW_TRAIT(is_function, is_function_v, __is_function(T));
LW_TRAIT(is_pointer, is_pointer_v, __is_pointer(T));
LW_TRAIT(is_reference, is_reference_v, __is_reference(T));
LW_TRAIT(is_lvalue_reference, is_lvalue_reference_v, __is_lvalue_reference(T));
LW_TRAIT(is_rvalue_reference, is_rvalue_reference_v, __is_rvalue_reference(T));
LW_TRAIT(is_const, is_const_v, __is_const(T));
LW_TRAIT(is_volatile, is_volatile_v, __is_volatile(T));
LW_TRAIT(is_unsigned, is_unsigned_v, __is_unsigned(T));
LW_TRAIT(is_empty, is_empty_v, __is_empty(T));
LW_TRAIT(is_aggregate, is_aggregate_v, __is_aggregate(T));
LW_TRAIT(is_trivial, is_trivial_v, __is_trivial(T));
LW_TRAIT(is_pod, is_pod_v, __is_pod(T));
LW_TRAIT(is_standard_layout, is_standard_layout_v, __is_standard_layout(T));
LW_TRAIT(is_trivially_copyable, is_trivially_copyable_v, __is_trivially_copyable(T));
LW_TRAIT(is_trivially_destructible, is_trivially_destructible_v, __is_trivially_destructible(T));
LW_TRAIT(is_signed, is_signed_v, __is_arithmetic(T) && __is_signed(T));
LW_TRAIT(is_default_constructible, is_default_constructible_v, __is_constructible(T));
LW_TRAIT(negation, negation_v, !T::value);
LW_PAIR_TRAIT(is_same, is_same_v, __is_same(T, U));
LW_PAIR_TRAIT(is_base_of, is_base_of_v, __is_base_of(T, U));
LW_PAIR_TRAIT(is_convertible, is_convertible_v, __is_convertible(T, U));
LW_PAIR_TRAIT(is_assignable, is_assignable_v, __is_assignable(T, U));
LW_RELATION(is_constructible, is_constructible_v, __is_constructible(T, U...));
LW_RELATION(conjunction, conjunction_v, (T::value && ... && U::value));
LW_RELATION(disjunction, disjunction_v, (T::value || ... || U::value));

LW_TRANSFORM(remove_cv, remove_cv_t, __remove_cv(T));
LW_TRANSFORM(remove_const, remove_const_t, __remove_const(T));
LW_TRANSFORM(remove_volatile, remove_volatile_t, __remove_volatile(T));
LW_TRANSFORM(remove_cvref, remove_cvref_t, __remove_cvref(T));
LW_TRANSFORM(remove_pointer, remove_pointer_t, __remove_pointer(T));
LW_TRANSFORM(remove_extent, remove_extent_t, __remove_extent(T));
LW_TRANSFORM(remove_all_extents, remove_all_extents_t, __remove_all_extents(T));
LW_TRANSFORM(add_pointer, add_pointer_t, __add_pointer(T));
LW_TRANSFORM(add_lvalue_reference, add_lvalue_reference_t, __add_lvalue_reference(T));
LW_TRANSFORM(add_rvalue_reference, add_rvalue_reference_t, __add_rvalue_reference(T));
LW_TRANSFORM(decay, decay_t, __decay(T));
LW_TRANSFORM(make_signed, make_signed_t, __make_signed(T));
LW_TRANSFORM(make_unsigned, make_unsigned_t, __make_unsigned(T));
LW_TRANSFORM(underlying_type, underlying_type_t, __underlying_type(T));
LW_TRANSFORM(remove_reference, remove_reference_t, __remove_reference_t(T));
LW_TRANSFORM(add_const, add_const_t, const T);
LW_TRANSFORM(type_identity, type_identity_t, __lw::exactly<T>);

template <class T>
struct alignment_of : integral_constant<size_t, alignof(T)> {};
template <class T>
constexpr size_t alignment_of_v = alignof(T);
template <class T>
struct rank : integral_constant<size_t, __array_rank(T)> {};
template <size_t bytes, size_t alignment = 16>
struct aligned_storage {
  struct alignas(alignment) type {
    unsigned char __bytes[bytes];
  };
};
template <size_t bytes, size_t alignment = 16>
using aligned_storage_t = typename aligned_storage<bytes, alignment>::type;
template <class T, unsigned dimension = 0>
struct extent : integral_constant<size_t, __array_extent(T, dimension)> {};
template <class T, unsigned dimension = 0>
constexpr size_t extent_v = extent<T, dimension>::value;

template <bool condition, class T = void>
struct enable_if {};
template <class T>
struct enable_if<true, T> : __lw::identity<T> {};
template <bool condition, class T = void>
using enable_if_t = typename enable_if<condition, T>::type;

template <bool condition, class A, class B>
struct conditional : __lw::choice<condition, A, B> {};
template <bool condition, class A, class B>
using conditional_t = __lw::either<condition, A, B>;

template <class...>
using void_t = void;

template <class T>
__host__ __device__ T&& declval();

template <class T, class... Others>
struct common_type : decay<T> {};
template <class A, class B, class... Others>
struct common_type<A, B, Others...> : common_type<decltype(true ? declval<A>() : declval<B>()), Others...> {};
template <class... T>
using common_type_t = typename common_type<T...>::type;

template <class F, class... Arguments>
using invoke_result_t = decltype(declval<F>()(declval<Arguments>()...));
template <class F, class... Arguments>
struct invoke_result : __lw::identity<invoke_result_t<F, Arguments...>> {};
LW_RELATION(is_invocable, is_invocable_v, (requires { typename invoke_result_t<T, U...>; }));

constexpr bool is_constant_evaluated() { return __builtin_is_constant_evaluated(); }

template <class T>
concept integral = is_integral_v<T>;
template <class T>
concept floating_point = is_floating_point_v<T>;
template <class T, class U>
concept same_as = is_same_v<T, U>;

}  // namespace std
