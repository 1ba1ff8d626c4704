// <tuple>
namespace std {

template <class T>
struct tuple_size;
template <size_t index, class T>
struct tuple_element;

template <class... T>
struct tuple {};

// As in libstdc++, the last element lies first.
template <class First, class... Others>
struct tuple<First, Others...> {
  // Structured bindings use these three without naming them.
  template <class Whole>
  using __protocol = void_t<tuple_size<Whole>, tuple_element<0, Whole>, decltype(get<0>(declval<Whole>()))>;

  [[no_unique_address]] tuple<Others...> __others;
  First __first;

  constexpr tuple() : __others(), __first() {}
  constexpr tuple(const First& first, const Others&... others) : __others(others...), __first(first) {}
  tuple(const tuple&) = default;
  template <class A, class... B>
  constexpr tuple(const tuple<A, B...>& other) : __others(other.__others), __first(other.__first) {}

  constexpr tuple& operator=(const tuple& other) { return operator= <First, Others...>(other); }
  template <class A, class... B>
  constexpr tuple& operator=(const tuple<A, B...>& other) {
    __first = other.__first;
    __others = other.__others;
    return *this;
  }
  template <class A, class B>
  constexpr tuple& operator=(const pair<A, B>& other) {
    return *this = tuple<A, B>(other.first, other.second);
  }
};
template <class... T>
tuple(T...) -> tuple<T...>;

template <class... T>
constexpr tuple<T...> make_tuple(T... values) {
  return {values...};
}
template <class... T>
constexpr tuple<T&...> tie(T&... places) {
  return {places...};
}

template <size_t index, class Whole>
  requires requires(Whole whole) { whole.__first; } || requires(Whole whole) { whole.__values; } ||
           requires(Whole whole) { whole.second; }
constexpr auto& get(Whole&& whole) {
  if constexpr (requires { whole.__values; }) {
    return whole.__values[index];
  } else if constexpr (requires { whole.second; } && index == 0) {
    return whole.first;
  } else if constexpr (requires { whole.second; }) {
    return whole.second;
  } else if constexpr (index == 0) {
    return whole.__first;
  } else {
    return std::get<index - 1>(whole.__others);
  }
}

template <class... T>
struct tuple_size<tuple<T...>> : integral_constant<size_t, sizeof...(T)> {};
template <class... T>
struct tuple_size<const tuple<T...>> : integral_constant<size_t, sizeof...(T)> {};
template <class T>
constexpr size_t tuple_size_v = tuple_size<T>::value;

template <size_t index, class... T>
struct tuple_element<index, tuple<T...>> : __lw::identity<__type_pack_element<index, T...>> {};
template <size_t index, class... T>
struct tuple_element<index, const tuple<T...>> : __lw::identity<const __type_pack_element<index, T...>> {};
template <size_t index, class T>
using tuple_element_t = typename tuple_element<index, T>::type;

}  // namespace std
