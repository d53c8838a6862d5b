// The one dense product that is not left to BLAS. Its result is squared and summed while still in registers, so no row
// is copied and nothing is stored. Through trmm, that traffic and its slower kernel take a third of the time.
#include <cstring>
#include <vector>

#include "backend/cpu/cpu_blas.hpp"
#include "core/host_isa.hpp"

namespace heddle::cpu {
namespace {

/// A tile is this many rows by two vectors, which with its operands fills 16 registers.
constexpr Index kTileRows = 6;

template <class T, int kVectorBytes>
class Forms {
 public:
  /// Cuts M into strips of rows, each with the columns up to its last diagonal element, one after another.
  explicit Forms(const MatrixView<const T>& m) : order_(m.rows) {
    for (Index end = order_; end > 0; end -= kStrip)
      for (Index k = 0; k < end; ++k)
        for (Index j = end - kStrip; j < end; ++j) strips_.push_back(j >= k ? m(j, k) : 0);
  }

  [[gnu::always_inline]] void run(const MatrixView<const T>& x, const MatrixView<const T>& w,
                                  const MatrixView<T>& out) const {
    // Each strip passes over a chunk of rows that stays in the L2 cache.
    const Index chunk =
        std::clamp<Index>((96 << 10) / (order_ * sizeof(T) * kTileRows), 4, kMostChunk / kTileRows) * kTileRows;
    std::vector<T> copy(backend::is_row_major(x) ? 0 : chunk * order_);
    for (Index first = 0; first < x.rows; first += chunk) {
      MatrixView<const T> rows = x.block(first, 0, std::min(chunk, x.rows - first), order_);
      if (!copy.empty()) {
        const MatrixView<T> packed = linalg::column_major(copy.data(), rows.rows, order_);
        CpuBlas<T>::copy(packed, rows);
        rows = packed;
      }
      Vector squares[kMostChunk];
      std::fill_n(squares, chunk, Vector{});
      const T* strip = strips_.data();
      for (Index end = order_; end > 0; strip += end * kStrip, end -= kStrip) {
        for (Index top = 0; top < rows.rows; top += kTileRows) {
          add_tile(rows, top, strip, end, squares + top);
          // Each tile fetches a like part of the next chunk.
          for (Index i = first + chunk + top; copy.empty() && i < std::min(first + chunk + top + kTileRows, x.rows);
               ++i)
            for (Index j = end - 1; j >= std::max<Index>(end - kStrip, 0); j -= kLine)
              __builtin_prefetch(&x(i, j), 0, 2);
        }
      }
      for (Index i = 0; i < rows.rows; ++i) {
        T sum = 0;
        for (Index lane = 0; lane < kLanes; ++lane) sum += squares[i][lane];
        out(first + i) = w(first + i) * sum;
      }
    }
  }

 private:
  using Vector [[gnu::vector_size(kVectorBytes)]] = T;
  static constexpr Index kLanes = kVectorBytes / sizeof(T), kStrip = 2 * kLanes, kMostChunk = 32 * kTileRows;
  static constexpr Index kLine = 64 / sizeof(T);

  /// Past the last row, it works on that row again.
  [[gnu::always_inline]] static void add_tile(const MatrixView<const T>& x, Index top, const T* strip, Index depth,
                                              Vector* squares) {
    const T* rows[kTileRows];
    Vector low[kTileRows] = {}, high[kTileRows] = {};
#pragma GCC unroll 6
    for (Index i = 0; i < kTileRows; ++i) rows[i] = &x(std::min(top + i, x.rows - 1));
    for (Index k = 0, at = 0; k < depth; ++k, at += x.col_stride, strip += kStrip) {
      Vector first, second;
      std::memcpy(&first, strip, sizeof first);
      std::memcpy(&second, strip + kLanes, sizeof second);
#pragma GCC unroll 6
      for (Index i = 0; i < kTileRows; ++i) {
        low[i] += first * rows[i][at];
        high[i] += second * rows[i][at];
      }
    }
#pragma GCC unroll 6
    for (Index i = 0; i < kTileRows; ++i) squares[i] += low[i] * low[i] + high[i] * high[i];
  }

  const Index order_;
  std::vector<T> strips_;
};

template <class T, int kVectorBytes>
[[gnu::always_inline]] inline void run(const MatrixView<const T>& x, const MatrixView<const T>& m,
                                       const MatrixView<const T>& w, const MatrixView<T>& out) {
  Forms<T, kVectorBytes>(m).run(x, w, out);
}

#ifdef __x86_64__
template <class T, class... A>
[[gnu::target("avx512f,avx512vl,fma")]] void run_avx512(const A&... operands) {
  run<T, 64>(operands...);
}
template <class T, class... A>
[[gnu::target("avx2,fma")]] void run_avx2(const A&... operands) {
  run<T, 32>(operands...);
}
#endif

}  // namespace

template <class T>
void quadratic_forms(const MatrixView<const T>& x, const MatrixView<const T>& m, const MatrixView<const T>& w,
                     const MatrixView<T>& out) {
#ifdef __x86_64__
  if (host_isa() == abi::Isa::Avx512) return run_avx512<T>(x, m, w, out);
  if (host_isa() == abi::Isa::Avx2) return run_avx2<T>(x, m, w, out);
#endif
  run<T, 16>(x, m, w, out);
}

template void quadratic_forms(CpuBlas<float>::In, CpuBlas<float>::In, CpuBlas<float>::In, CpuBlas<float>::Out);
template void quadratic_forms(CpuBlas<double>::In, CpuBlas<double>::In, CpuBlas<double>::In, CpuBlas<double>::Out);

}  // namespace heddle::cpu
