// <mma.h>, on shuffles. CUDA leaves a fragment's layout open. Here a lane holds one whole row of A, one whole column of
// B, and a run of the accumulator within that row, so only B has to travel.
namespace nvcuda {
namespace wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

namespace precision {
struct tf32;
}

// To nearest, with ties away from zero.
LW_FN float __float_to_tf32(float x) { return x != x ? x : __uint_as_float((__float_as_uint(x) + 0x1000) & ~0x1fffu); }

template <class Use, int m, int n, int k, class T, class Layout = void>
struct fragment {
  using element_type = __lw::either<__is_same(T, precision::tf32), float, T>;
  using storage_element_type = element_type;
  static constexpr int num_elements = __is_same(Use, accumulator) ? m * n / 32 : k;
  static constexpr int num_storage_elements = num_elements;

  element_type x[num_elements];

  // Where an element is in the matrix.
  static LW_FN unsigned __row(int element) { return __is_same(Use, matrix_b) ? element : __lw::lane() % m; }
  static LW_FN unsigned __column(int element) {
    if (__is_same(Use, accumulator)) return __lw::lane() / m * num_elements + element;
    return __is_same(Use, matrix_a) ? element : __lw::lane() % n;
  }
  static LW_FN unsigned __offset(int element, unsigned stride, layout_t layout) {
    return layout == mem_row_major ? __row(element) * stride + __column(element)
                                   : __column(element) * stride + __row(element);
  }
};

template <class Fragment>
LW_FN void fill_fragment(Fragment& fragment, typename Fragment::element_type value) {
  for (int i = 0; i < Fragment::num_elements; ++i) fragment.x[i] = value;
}

// Loads and stores are where the warp meets, so a lane may use what another wrote just before.
template <class Fragment>
LW_FN void load_matrix_sync(Fragment& fragment, const typename Fragment::element_type* from, unsigned stride,
                            layout_t layout) {
  __syncwarp();
  for (int i = 0; i < Fragment::num_elements; ++i) fragment.x[i] = from[Fragment::__offset(i, stride, layout)];
  __syncwarp();
}

template <class Use, int m, int n, int k, class T, class Layout>
  requires(!__is_void(Layout))
LW_FN void load_matrix_sync(fragment<Use, m, n, k, T, Layout>& part,
                            const __lw::either<__is_same(T, precision::tf32), float, T>* from, unsigned stride) {
  load_matrix_sync(part, from, stride, __is_same(Layout, row_major) ? mem_row_major : mem_col_major);
}

template <class Fragment>
LW_FN void store_matrix_sync(typename Fragment::element_type* to, const Fragment& fragment, unsigned stride,
                             layout_t layout) {
  __syncwarp();
  for (int i = 0; i < Fragment::num_elements; ++i) to[Fragment::__offset(i, stride, layout)] = fragment.x[i];
  __syncwarp();
}

// The matrix unit ignores the low bits of a float that it takes as tf32.
template <class Sum, class T, class Element>
LW_FN Sum __factor(Element x) {
  if constexpr (__is_same(T, precision::tf32)) return __uint_as_float(__float_as_uint(x) & ~0x1fffu);
  return x;
}

template <int m, int n, int k, class D, class T, class LayoutA, class LayoutB, class C>
LW_FN void mma_sync(fragment<accumulator, m, n, k, D>& d, const fragment<matrix_a, m, n, k, T, LayoutA>& a,
                    const fragment<matrix_b, m, n, k, T, LayoutB>& b, const fragment<accumulator, m, n, k, C>& c,
                    bool saturate = false) {
  using Sum = __lw::either<__is_arithmetic(D), D, float>;
  for (int i = 0; i < d.num_elements; ++i) {
    const auto column = __lw::shuffle(~0u, b, d.__column(i));
    Sum sum = __is_integral(D) ? Sum(0) : Sum(c.x[i]);
    for (int j = 0; j < k; ++j) sum += __factor<Sum, T>(a.x[j]) * __factor<Sum, T>(column.x[j]);
    if constexpr (__is_integral(D)) {
      const long long wide = (long long)sum + c.x[i];
      sum = saturate ? max(min(wide, 0x7fffffffLL), -0x80000000LL) : wide;
    } else if (saturate) {
      const Sum largest = sizeof(D) == 2 ? 65504 : sizeof(D) == 4 ? 0x1.fffffep127 : 0x1.fffffffffffffp1023;
      sum = sum != sum ? 0 : fmax(fmin(sum, largest), -largest);
    }
    d.x[i] = sum;
  }
}

}  // namespace wmma
}  // namespace nvcuda
