// cuBLAS's batched LU factorisations, and what is solved with them.
#include <cmath>

#include "cuda/libraries/cublas.hpp"

namespace heddle::cuda {
namespace {

using cpu::CpuBlas;
using linalg::MatrixView;

template <class I>
I* pivots_of(I* all, int n, Index member) {
  return all ? all + member * n : nullptr;
}

template <class T>
Work getrf_batched(Size n, T* const* a, int lda, int* pivots, int* infos, Size count) {
  require_ld(lda, n, "lda");
  return [=] {
    for_each_member(count, std::pow(n.value, 3), [&](Index i) {
      const int info = factor_lu(n, n, a[i], lda, pivots_of(pivots, n, i));
      if (infos) infos[i] = info;
    });
  };
}

template <class T>
Work getrs_batched(Op op, Size n, Size nrhs, const T* const* a, int lda, const int* pivots, T* const* b, int ldb,
                   HostInfo, Size count) {
  require_ld(lda, n, "lda");
  require_ld(ldb, n, "ldb");
  return [=] {
    for_each_member(count, 2.0 * n * n * nrhs,
                    [&](Index i) { solve_lu(op.letter(), n, nrhs, a[i], lda, pivots_of(pivots, n, i), b[i], ldb); });
  };
}

/// From what `factor_lu` left. Returns `info`.
template <class T>
int invert(int n, const T* lu, int ld, const int* pivots, T* c, int ldc) {
  for (int i = 0; i < n; ++i)
    if (lu[i + Index{i} * ld] == 0) return i + 1;
  const MatrixView<T> inverse = linalg::column_major(c, n, n, ldc);
  CpuBlas<T>::scale(0, inverse);
  for (int i = 0; i < n; ++i) inverse(i, i) = 1;
  solve_lu('N', n, n, lu, ld, pivots, c, ldc);
  return 0;
}

template <class T>
Work getri_batched(Size n, const T* const* a, int lda, const int* pivots, T* const* c, int ldc, int* infos,
                   Size count) {
  require_ld(lda, n, "lda");
  require_ld(ldc, n, "ldc");
  return [=] {
    for_each_member(count, std::pow(n.value, 3),
                    [&](Index i) { infos[i] = invert(n, a[i], lda, pivots_of(pivots, n, i), c[i], ldc); });
  };
}

template <class T>
Work matinv_batched(Size n, const T* const* a, int lda, T* const* c, int ldc, int* infos, Size count) {
  constexpr int kMost = 32;
  require(n <= kMost, cudaErrorInvalidValue, "n is {}, but must be at most {}; use getrfBatched and getriBatched",
          n.value, kMost);
  const Layout layout(false, n, n, lda, "lda");
  require_ld(ldc, n, "ldc");
  return [=] {
    for_each_member(count, std::pow(n.value, 3), [&](Index i) {
      T lu[kMost * kMost];
      int pivots[kMost];
      CpuBlas<T>::copy(linalg::column_major(lu, n, n, kMost), layout.at(a[i]));
      factor_lu(n, n, lu, kMost, pivots);
      infos[i] = invert(n, lu, kMost, pivots, c[i], ldc);
    });
  };
}

}  // namespace
}  // namespace heddle::cuda

using namespace heddle::cuda;

HEDDLE_REAL_ROUTINE(cublas, getrfBatched, 6, getrf_batched)
HEDDLE_REAL_ROUTINE(cublas, getrsBatched, 10, getrs_batched)
HEDDLE_REAL_ROUTINE(cublas, getriBatched, 8, getri_batched)
HEDDLE_REAL_ROUTINE(cublas, matinvBatched, 7, matinv_batched)
