// What a call adds to the library's own time: its checks, the choice of device, and the layers between.
#include <benchmark/benchmark.h>

#include <vector>

#include "backend/cpu/blas_library.hpp"
#include "heddle/linalg.hpp"

namespace {

using namespace heddle;

void library_alone(benchmark::State& state) {
  const int n = static_cast<int>(state.range());
  std::vector<double> a(n * n, 1), c(n * n);
  const cpu::BlasLibrary& blas = cpu::serial_blas();
  for ([[maybe_unused]] auto round : state)
    blas.call<double>(cpu::Routine::gemm, 'N', 'N', n, n, n, 1.0, a.data(), n, a.data(), n, 0.0, c.data(), n);
}
BENCHMARK(library_alone)->Arg(2)->Arg(8)->Arg(40);

/// The largest is not so small that the dispatcher goes unasked.
void through_heddle(benchmark::State& state) {
  const int n = static_cast<int>(state.range());
  std::vector<double> a(n * n, 1), c(n * n);
  const linalg::MatrixView<double> in = linalg::column_major(a.data(), n, n),
                                   out = linalg::column_major(c.data(), n, n);
  for ([[maybe_unused]] auto round : state) linalg::multiply(in, in, out, linalg::Policy::automatic()).value();
}
BENCHMARK(through_heddle)->Arg(2)->Arg(8)->Arg(40);

}  // namespace
