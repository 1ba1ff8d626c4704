// The few types of PyTorch that an extension's kernels use. Its other names belong to host code.
namespace c10 {

// Unlike CUDA's own, these mix with other numbers: a float or double wins, and an integer gives way.
#define LW_MIXED(op)                                                                         \
  friend LW_FN __narrow operator op(__narrow a, __narrow b) { return (float)a op(float) b; } \
  template <__lw::number T>                                                                  \
  friend LW_FN __mixed<T> operator op(__narrow a, T b) {                                     \
    return (float)a op __wide(b);                                                            \
  }                                                                                          \
  template <__lw::number T>                                                                  \
  friend LW_FN __mixed<T> operator op(T a, __narrow b) {                                     \
    return __wide(a) op(float) b;                                                            \
  }                                                                                          \
  friend LW_FN __narrow& operator op## = (__narrow & a, __narrow b) { return a = a op b; }

template <class Stored>
struct alignas(2) __narrow {
  template <class T>
  using __mixed = __lw::either<__is_integral(T), __narrow, T>;

  template <class T>
  static LW_FN auto __wide(T value) {
    return (__lw::either<__is_integral(T), float, T>)__mixed<T>(value);
  }

  unsigned short x;

  __narrow() = default;
  LW_CONSTEXPR __narrow(float value) : __narrow(Stored(value)) {}
  LW_CONSTEXPR __narrow(Stored value) : x(__lw::bits_as<unsigned short>(value)) {}
  LW_CONSTEXPR operator float() const { return __lw::bits_as<Stored>(x); }
  LW_CONSTEXPR operator Stored() const { return __lw::bits_as<Stored>(x); }
  LW_FN __narrow operator-() const { return -(float)*this; }
  LW_MIXED(+)
  LW_MIXED(-)
  LW_MIXED(*)
  LW_MIXED(/)
};
using Half = __narrow<__half>;
using BFloat16 = __narrow<__nv_bfloat16>;

}  // namespace c10

namespace at {

using Half = c10::Half;
using BFloat16 = c10::BFloat16;

template <class T>
using opmath_type = __lw::either<__is_class(T), float, T>;
template <class T, bool is_cuda>
using acc_type = __lw::either<__is_integral(T), long, opmath_type<T>>;

template <class T>
struct DefaultPtrTraits {};
template <class T>
struct RestrictPtrTraits {};

template <class T, size_t rank, template <class> class Traits = DefaultPtrTraits, class Index = long>
struct TensorAccessor {
  T* data_;
  const Index *sizes_, *strides_;

  LW_FN T* data() const { return data_; }
  LW_FN Index size(Index axis) const { return sizes_[axis]; }
  LW_FN Index stride(Index axis) const { return strides_[axis]; }
  LW_FN decltype(auto) operator[](Index i) const {
    if constexpr (rank == 1) {
      return data_[strides_[0] * i];
    } else {
      return TensorAccessor<T, rank - 1, Traits, Index>{data_ + strides_[0] * i, sizes_ + 1, strides_ + 1};
    }
  }
};

template <class T, size_t rank, template <class> class Traits = DefaultPtrTraits, class Index = long>
struct GenericPackedTensorAccessor {
  T* data_;
  Index sizes_[rank], strides_[rank];

  LW_FN T* data() const { return data_; }
  LW_FN Index size(Index axis) const { return sizes_[axis]; }
  LW_FN Index stride(Index axis) const { return strides_[axis]; }
  LW_FN decltype(auto) operator[](Index i) const {
    return TensorAccessor<T, rank, Traits, Index>{data_, sizes_, strides_}[i];
  }
};
template <class T, size_t rank, template <class> class Traits = DefaultPtrTraits, class Index = long>
using PackedTensorAccessor = GenericPackedTensorAccessor<T, rank, Traits, Index>;
template <class T, size_t rank, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, rank, Traits, int>;
template <class T, size_t rank, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, rank, Traits, long>;

}  // namespace at

namespace torch {
using namespace at;
}
