// Random numbers, warp-wide matrix products and asynchronous copies.
#include <cooperative_groups/memcpy_async.h>
#include <cuda_pipeline.h>
#include <curand_kernel.h>
#include <mma.h>

#include <numeric>

#include "on_device.hpp"

namespace heddle::test {
namespace {

std::vector<int> ranks(int count) {
  std::vector<int> all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

struct Start {
  unsigned long long seed, sequence, offset;
};
struct Draws {
  std::array<unsigned, 3> bits;
  float uniform;
  double fine_uniform;
  float normals[2];
};

/// The expected draws are those of cuRAND 13.0.
template <class State>
void check_draws(const std::vector<Start>& starts, const std::vector<Draws>& wanted) {
  const std::vector<Draws> seen = on_device<Draws>(starts, [] __device__(Start start) {
    State state;
    curand_init(start.seed, start.sequence, start.offset, &state);
    return Draws{{curand(&state), curand(&state), curand(&state)},
                 curand_uniform(&state),
                 curand_uniform_double(&state),
                 {curand_normal(&state), curand_normal(&state)}};
  });
  for (std::size_t i = 0; i < starts.size(); ++i) {
    EXPECT_EQ(seen[i].bits, wanted[i].bits);
    EXPECT_EQ(seen[i].uniform, wanted[i].uniform);
    EXPECT_EQ(seen[i].fine_uniform, wanted[i].fine_uniform);
    for (const int k : {0, 1}) EXPECT_NEAR(seen[i].normals[k], wanted[i].normals[k], 1e-4);
  }
}

constexpr Start kFarAhead = {0x123456789abcdef, 1000003, ~0ull};

TEST(Random, XorwowGivesCurandsSequences) {
  check_draws<curandState>(
      {{0, 0, 0}, {1234, 1, 0}, kFarAhead},
      {{{3179217846, 1883133293, 2220552389}, 0.156988621f, 0.46250842073016324, {1.511f, -0.82275f}},
       {{3522650202, 3978931785, 2198015705}, 0.537593544f, 0.01752351558224724, {-1.2046f, 0.38595f}},
       {{3364039470, 699236035, 1364229697}, 0.106929988f, 0.93539458817948629, {-0.060456f, 1.0083f}}});
}

TEST(Random, PhiloxGivesCurandsSequences) {
  check_draws<curandStatePhilox4_32_10_t>(
      {{0, 0, 0}, kFarAhead},
      {{{1713891541, 3781805453, 3159862348}, 0.605481863f, 0.97224120167084038, {-1.3378f, -0.49183f}},
       {{3562838744, 1282819545, 1976331633}, 0.436173886f, 0.56064063613303006, {-1.5281f, 0.91935f}}});
}

TEST(Random, PoissonHasItsMeanAndVariance) {
  constexpr int kDraws = 40000;
  for (const double mean : {0.5, 9.0, 10.0, 5000.0}) {
    const auto draws = on_device<unsigned>(ranks(kDraws), [=] __device__(int i) {
      curandStatePhilox4_32_10_t state;
      curand_init(1, i, 0, &state);
      return curand_poisson(&state, mean);
    });
    double excess = 0, variance = 0;
    for (const unsigned draw : draws)
      excess += (draw - mean) / kDraws, variance += (draw - mean) * (draw - mean) / kDraws;
    EXPECT_NEAR(excess, 0, 4 * std::sqrt(mean / kDraws));
    EXPECT_NEAR(variance / mean, 1, 0.04);
  }
}

constexpr int a_at(int row, int k) { return (row * 3 + k) % 7 - 3; }
constexpr int b_at(int k, int column) { return (k + column * 5) % 11 - 5; }

template <int M, int N, int K, class T, class Stored, class Sum>
void check_product() {
  using namespace nvcuda::wmma;
  const auto seen = on_device<double>(
      ranks(M * N),
      [] __device__(int t) {
        __shared__ Stored a[M][K], transposed_b[N][K];
        __shared__ Sum product[M][N];
        for (int k = 0; k < K && t < M; ++k) a[t][k] = a_at(t, k);
        for (int k = 0; k < K && t < N; ++k) transposed_b[t][k] = b_at(k, t);
        __syncthreads();
        if (t < 32) {
          fragment<matrix_a, M, N, K, T, row_major> left;
          fragment<matrix_b, M, N, K, T, col_major> right;
          fragment<accumulator, M, N, K, Sum> sum;
          fill_fragment(sum, 100);
          load_matrix_sync(left, a[0], K);
          load_matrix_sync(right, transposed_b[0], K);
          mma_sync(sum, left, right, sum);
          for (int i = 0; i < sum.num_elements; ++i) sum.x[i] *= 2;
          store_matrix_sync(product[0], sum, N, mem_row_major);
        }
        __syncthreads();
        return static_cast<float>(product[t / N][t % N]);
      },
      M * N);
  for (int t = 0; t < M * N; ++t) {
    int wanted = 100;
    for (int k = 0; k < K; ++k) wanted += a_at(t / N, k) * b_at(k, t % N);
    ASSERT_EQ(seen[t], 2 * wanted) << "at " << t << " of " << M << 'x' << N;
  }
}

TEST(Wmma, MultipliesEachShape) {
  check_product<16, 16, 16, half, half, float>();
  check_product<32, 8, 16, signed char, signed char, int>();
  check_product<8, 32, 16, half, half, half>();
  check_product<16, 16, 8, nvcuda::wmma::precision::tf32, float, float>();
  check_product<8, 8, 4, double, double, double>();
}

TEST(AsynchronousCopies, AreCompleteAfterTheWait) {
  const std::vector<int> seen = on_device<int>(
      ranks(40),
      [] __device__(int t) {
        __shared__ int first[40], second[40];
        const auto block = cooperative_groups::this_thread_block();
        const int source = t + 0x100;
        __pipeline_memcpy_async(&first[39 - t], &source, sizeof(int), 3);
        __pipeline_commit();
        __pipeline_wait_prior(0);
        block.sync();
        cooperative_groups::memcpy_async(block, second, first, sizeof(first));
        cooperative_groups::wait(block);
        return second[39 - t];
      },
      40);
  EXPECT_EQ(seen, ranks(40));
}

}  // namespace
}  // namespace heddle::test
