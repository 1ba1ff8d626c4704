// The parts of <utility>, <algorithm>, <functional> and <array> that device code can use.
namespace std {

template <class T>
constexpr remove_reference_t<T>&& move(T&& value) {
  return static_cast<remove_reference_t<T>&&>(value);
}
template <class T>
constexpr T&& forward(remove_reference_t<T>& value) {
  return static_cast<T&&>(value);
}
template <class T>
constexpr void swap(T& a, T& b) {
  T spare = static_cast<T&&>(a);
  a = static_cast<T&&>(b);
  b = static_cast<T&&>(spare);
}
template <class T, class U = T>
constexpr T exchange(T& place, const U& value) {
  return __lw::replaced(place, value);
}

template <class T, T... values>
struct integer_sequence {
  static constexpr size_t size() { return sizeof...(values); }
};
template <size_t... values>
using index_sequence = integer_sequence<size_t, values...>;
template <class T, T count>
using make_integer_sequence = __make_integer_seq<integer_sequence, T, count>;
template <size_t count>
using make_index_sequence = make_integer_sequence<size_t, count>;
template <class... T>
using index_sequence_for = make_index_sequence<sizeof...(T)>;

template <class T>
class initializer_list {
 public:
  constexpr const T* begin() const { return first_; }
  constexpr const T* end() const { return first_ + size_; }
  constexpr size_t size() const { return size_; }

 private:
  const T* first_ = nullptr;
  size_t size_ = 0;
};

#define LW_EXTREME(name, ...)                                    \
  template <class T>                                             \
  constexpr const T& name(const T& a, const T& b) {              \
    return __VA_ARGS__ ? b : a;                                  \
  }                                                              \
  template <class T>                                             \
  constexpr T name(initializer_list<T> values) {                 \
    T best = *values.begin();                                    \
    for (const T& value : values) best = std::name(best, value); \
    return best;                                                 \
  }
LW_EXTREME(min, (b < a));
LW_EXTREME(max, (a < b));

template <class T>
constexpr const T& clamp(const T& value, const T& low, const T& high) {
  return value < low ? low : high < value ? high : value;
}

#define LW_FUNCTOR(name, op)                                                     \
  template <class T = void>                                                      \
  struct name {                                                                  \
    constexpr auto operator()(const T& a, const T& b) const {                    \
      return (__lw::either<__is_same(decltype(a op b), bool), bool, T>)(a op b); \
    }                                                                            \
  };                                                                             \
  template <>                                                                    \
  struct name<void> {                                                            \
    template <class A, class B>                                                  \
    constexpr auto operator()(const A& a, const B& b) const {                    \
      return a op b;                                                             \
    }                                                                            \
  };
LW_FUNCTOR(plus, +);
LW_FUNCTOR(minus, -);
LW_FUNCTOR(multiplies, *);
LW_FUNCTOR(less, <);
LW_FUNCTOR(greater, >);
LW_FUNCTOR(equal_to, ==);
LW_FUNCTOR(not_equal_to, !=);
LW_FUNCTOR(less_equal, <=);
LW_FUNCTOR(greater_equal, >=);
LW_FUNCTOR(divides, /);
LW_FUNCTOR(bit_and, &);
LW_FUNCTOR(bit_or, |);
LW_FUNCTOR(bit_xor, ^);
LW_FUNCTOR(logical_and, &&);
LW_FUNCTOR(logical_or, ||);

template <class A, class B>
struct pair {
  using first_type = A;
  using second_type = B;
  A first = A();
  B second = B();

  pair() = default;
  constexpr pair(const A& first, const B& second) : first(first), second(second) {}
  template <class C, class D>
  constexpr pair(const pair<C, D>& other) : first(other.first), second(other.second) {}
  constexpr bool operator==(const pair& other) const { return first == other.first && second == other.second; }
  constexpr bool operator<(const pair& other) const {
    return first < other.first || (!(other.first < first) && second < other.second);
  }
};
template <class A, class B>
constexpr pair<A, B> make_pair(A first, B second) {
  return {first, second};
}

template <class T, size_t count>
struct array {
  using value_type = T;
  T __values[count];

  constexpr T& operator[](size_t index) { return __values[index]; }
  constexpr const T& operator[](size_t index) const { return __values[index]; }
  constexpr T& at(size_t index) { return __values[index]; }
  constexpr const T& at(size_t index) const { return __values[index]; }
  constexpr T& front() { return __values[0]; }
  constexpr const T& front() const { return __values[0]; }
  constexpr T& back() { return __values[count - 1]; }
  constexpr const T& back() const { return __values[count - 1]; }
  constexpr T* data() { return __values; }
  constexpr const T* data() const { return __values; }
  constexpr T* begin() { return __values; }
  constexpr const T* begin() const { return __values; }
  constexpr T* end() { return __values + count; }
  constexpr const T* end() const { return __values + count; }
  constexpr size_t size() const { return count; }
  constexpr void fill(const T& value) {
    for (T& element : __values) element = value;
  }
};

// The host's classes, with libstdc++'s sizes and no members, for structs that hold one beside what a kernel uses.
template <int bytes>
class __host_object {
  alignas(8) unsigned char __bytes[bytes];
};
class string : __host_object<32> {};
template <class T>
class vector : __host_object<__is_same(T, bool) ? 40 : 24> {};
template <class T>
class shared_ptr : __host_object<16> {};
template <class T>
class unique_ptr : __host_object<8> {};

template <class T, size_t count>
constexpr size_t size(const T (&)[count]) {
  return count;
}

}  // namespace std
