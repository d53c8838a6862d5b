#include "cuda/libraries/routine.hpp"

#include <numeric>

#include "backend/cpu/parallel.hpp"

namespace heddle::cuda {

int Position::within(std::int64_t given, int least, int most) const {
  require(given >= least && given <= most, cudaErrorInvalidValue, "argument {} is {}, but must be from {} to {}",
          number, given, least, most);
  return static_cast<int>(given);
}

void Position::refuse_if(bool condition, const char* state) const {
  require(!condition, cudaErrorInvalidValue, "argument {} is {}", number, state);
}

void require_ld(int ld, int rows, const char* name) {
  require(ld >= std::max(rows, 1), cudaErrorInvalidValue, "{} is {}, but must be at least {}", name, ld,
          std::max(rows, 1));
}

void for_each_member(int count, double flops_each, FunctionRef<void(Index)> step) {
  // With fewer members than threads, each member has them all.
  const int threads = cpu::threads_for_calls(count, flops_each);
  cpu::parallel_ranges(count, count < threads ? 1 : threads, [&](cpu::Range members) {
    for (Index index = members.first; index < members.end(); ++index) step(index);
  });
}

template <class T>
int factor_lu(int m, int n, T* a, int lda, int* pivots) {
  int info = 0;
  if (pivots) {
    fortran<T>(Routine::getrf, 1.0 * m * n * std::min(m, n), m, n, a, lda, pivots, &info);
    return info;
  }
  // LAPACK has no routine for this. It goes by halves, so that nearly all the work is in products.
  const linalg::MatrixView<T> whole = linalg::column_major(a, m, n, lda);
  const int half = std::min(m, n) / 2;
  if (half == 0) {
    if (whole.empty() || a[0] == 0) return !whole.empty();
    for (int i = 1; i < m; ++i) a[i] /= a[0];
    return 0;
  }
  info = factor_lu(m, half, a, lda, nullptr);
  fortran<T>(Routine::trsm, 0, 'L', 'L', 'N', 'U', half, n - half, T(1), a, lda, &whole(0, half), lda);
  cpu::CpuBlas<T>::gemm(-1, whole.block(half, 0, m - half, half), whole.block(0, half, half, n - half), 1,
                        whole.block(half, half, m - half, n - half));
  const int later = factor_lu(m - half, n - half, &whole(half, half), lda, nullptr);
  return info != 0 || later == 0 ? info : half + later;
}

template <class T>
void solve_lu(char op, int n, int nrhs, const T* a, int lda, const int* pivots, T* b, int ldb) {
  std::vector<int> unmoved(pivots ? 0 : n);
  std::iota(unmoved.begin(), unmoved.end(), 1);
  int info = 0;
  fortran<T>(Routine::getrs, 2.0 * n * n * nrhs, op, n, nrhs, a, lda, pivots ? pivots : unmoved.data(), b, ldb, &info);
}

template int factor_lu(int, int, float*, int, int*);
template int factor_lu(int, int, double*, int, int*);
template void solve_lu(char, int, int, const float*, int, const int*, float*, int);
template void solve_lu(char, int, int, const double*, int, const int*, double*, int);

cudaDataType scalar_type_of(cublasComputeType_t type) {
  switch (type) {
    case CUBLAS_COMPUTE_16F:
    case CUBLAS_COMPUTE_16F_PEDANTIC:
      return CUDA_R_16F;
    case CUBLAS_COMPUTE_64F:
    case CUBLAS_COMPUTE_64F_PEDANTIC:
      return CUDA_R_64F;
    case CUBLAS_COMPUTE_32I:
    case CUBLAS_COMPUTE_32I_PEDANTIC:
      return CUDA_R_32I;
    default:
      return CUDA_R_32F;
  }
}

}  // namespace heddle::cuda
