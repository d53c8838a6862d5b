// Matrix products by a whole warp (WMMA), built from shuffles.
//
// A lane holds one row of A, one column of B, and a run of one column of an accumulator. Lanes past the last row or
// column start again from the first.
#pragma once

#include "cuda_bf16.h"

#ifdef __CUDA__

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

namespace details {

/// How an element is kept, and the type in which it is multiplied.
template <class T>
struct Element {
  typedef T Stored;
  typedef decltype(T() * 1) Wide;
  __HEDDLE_DEVICE Wide widen(T value) { return value; }
};
template <class T>
struct NarrowElement {
  typedef T Stored;
  typedef float Wide;
  __HEDDLE_DEVICE float widen(T value) { return value; }
};
template <>
struct Element<__half> : NarrowElement<__half> {};
template <>
struct Element<__nv_bfloat16> : NarrowElement<__nv_bfloat16> {};
template <>
struct Element<precision::tf32> : NarrowElement<float> {
  __HEDDLE_DEVICE float widen(float value) { return __uint_as_float(__float_as_uint(value) & 0xffffe000); }
};

__HEDDLE_DEVICE unsigned lane() { return __nvvm_read_ptx_sreg_laneid(); }

__HEDDLE_DEVICE size_t offset(bool by_rows, unsigned row, unsigned column, size_t stride) {
  return by_rows ? row * stride + column : column * stride + row;
}

template <class T>
__HEDDLE_DEVICE T add(T a, T b, bool) {
  return a + b;
}
__HEDDLE_DEVICE int add(int a, int b, bool saturate) {
  return saturate ? __builtin_elementwise_add_sat(a, b) : static_cast<int>(static_cast<unsigned>(a) + b);
}

}  // namespace details

template <class Use, int Rows, int Columns, int Depth, class T, class Layout = void>
struct fragment {
  static_assert((Rows * Columns == 256 && Rows >= 8 && Columns >= 8 && Depth == 16) ||
                    (Rows == 16 && Columns == 16 && Depth == 8) || (Rows == 8 && Columns == 8 && Depth == 4),
                "A fragment must be 16x16x16, 32x8x16, 8x32x16, 16x16x8 or 8x8x4");

  typedef T element_type;
  typedef typename details::Element<T>::Stored storage_element_type;
  static constexpr int num_elements = __is_same(Use, accumulator) ? Rows * Columns / 32 : Depth;
  static constexpr int num_storage_elements = num_elements;

  /// Where `x[i]` lies in its matrix.
  __HEDDLE_DEVICE unsigned row(int i) {
    return __is_same(Use, matrix_a)   ? details::lane() % Rows
           : __is_same(Use, matrix_b) ? i
                                      : details::lane() / Columns * num_elements + i;
  }
  __HEDDLE_DEVICE unsigned column(int i) { return __is_same(Use, matrix_a) ? i : details::lane() % Columns; }

  storage_element_type x[num_elements];
};

template <class Fragment>
__HEDDLE_DEVICE void fill_fragment(Fragment& target, const typename Fragment::storage_element_type& value) {
#pragma unroll
  for (int i = 0; i < Fragment::num_elements; ++i) target.x[i] = value;
}

template <class Fragment>
__HEDDLE_DEVICE void load_matrix_sync(Fragment& target, const typename Fragment::storage_element_type* matrix,
                                      unsigned stride, layout_t layout) {
  __syncwarp();
#pragma unroll
  for (int i = 0; i < Fragment::num_elements; ++i) {
    target.x[i] = matrix[details::offset(layout == mem_row_major, Fragment::row(i), Fragment::column(i), stride)];
  }
  __syncwarp();
}
template <class Use, int Rows, int Columns, int Depth, class T, class Layout>
__HEDDLE_DEVICE void load_matrix_sync(fragment<Use, Rows, Columns, Depth, T, Layout>& target,
                                      const typename details::Element<T>::Stored* matrix, unsigned stride) {
  static_assert(!__is_same(Layout, void), "Loading an accumulator needs mem_row_major or mem_col_major");
  load_matrix_sync(target, matrix, stride, __is_same(Layout, row_major) ? mem_row_major : mem_col_major);
}

template <int Rows, int Columns, int Depth, class T>
__HEDDLE_DEVICE void store_matrix_sync(T* matrix, const fragment<accumulator, Rows, Columns, Depth, T>& source,
                                       unsigned stride, layout_t layout) {
  __syncwarp();
#pragma unroll
  for (int i = 0; i < source.num_elements; ++i) {
    matrix[details::offset(layout == mem_row_major, source.row(i), source.column(i), stride)] = source.x[i];
  }
  __syncwarp();
}

/// d = a b + c. `saturate` keeps integer results from wrapping.
template <int Rows, int Columns, int Depth, class T, class LayoutA, class LayoutB, class Addend, class Result>
__HEDDLE_DEVICE void mma_sync(fragment<accumulator, Rows, Columns, Depth, Result>& d,
                              const fragment<matrix_a, Rows, Columns, Depth, T, LayoutA>& a,
                              const fragment<matrix_b, Rows, Columns, Depth, T, LayoutB>& b,
                              const fragment<accumulator, Rows, Columns, Depth, Addend>& c, bool saturate = false) {
  typedef details::Element<T> Element;
  typedef typename Element::Wide Wide;
#pragma unroll
  for (int i = 0; i < c.num_elements; ++i) {
    Wide sum = 0;
#pragma unroll
    for (int k = 0; k < Depth; ++k)
      sum += __shfl_sync(0xffffffff, Element::widen(a.x[k]), c.row(i)) * Element::widen(b.x[k]);
    d.x[i] = details::add(sum, static_cast<Wide>(c.x[i]), saturate);
  }
}

/// Rounds to nearest, and a tie away from zero.
__HEDDLE_DEVICE float __float_to_tf32(float value) {
  return value == value ? __uint_as_float((__float_as_uint(value) + 0x1000) & 0xffffe000) : value;
}

}  // namespace wmma
}  // namespace nvcuda

#endif
