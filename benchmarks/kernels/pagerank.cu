// PageRank iterations over incoming links in CSR form. A warp sums each page's links, whose number is heavy-tailed.
#include "harness.hpp"

constexpr int kPages = 20'000, kIterations = 4, kBlock = 128;
constexpr float kDamping = 0.85f;

#ifndef OPENCL
__global__ void share_rank(uint32_t pages, const float* __restrict__ rank, const uint32_t* __restrict__ out_degree,
                           float* __restrict__ share) {
  const uint32_t page = blockIdx.x * blockDim.x + threadIdx.x;
  if (page < pages) share[page] = out_degree[page] ? rank[page] / out_degree[page] : 0.0f;
}

__global__ void pull_rank(uint32_t pages, const uint32_t* __restrict__ offsets, const uint32_t* __restrict__ sources,
                          const float* __restrict__ share, float* __restrict__ rank) {
  const uint32_t thread = blockIdx.x * blockDim.x + threadIdx.x;
  const uint32_t page = thread >> 5, lane = thread & 31;
  if (page >= pages) return;

  const uint32_t begin = offsets[page], end = offsets[page + 1];
  float sum = 0.0f;
  for (uint32_t link = begin + lane; link < end; link += 32) sum += __ldg(&share[sources[link]]);
#pragma unroll
  for (int delta = 16; delta >= 1; delta >>= 1) sum += __shfl_down_sync(0xffffffffu, sum, delta);
  if (lane == 0) rank[page] = (1.0f - kDamping) / pages + kDamping * sum;
}
#endif

int main() {
  std::vector<uint32_t> offsets{0}, out_degree(kPages);
  for (int page = 0; page < kPages; ++page)
    offsets.push_back(offsets.back() + uint32_t(12 * std::pow(bench::random_real(0.001f, 1), -0.7f)));
  const auto sources = bench::random_ints<uint32_t>(offsets.back(), 0, kPages);
  for (uint32_t source : sources) ++out_degree[source];
  const std::vector<float> uniform(kPages, 1.0f / kPages);
  bench::Buffer<uint32_t> d_offsets(offsets), d_sources(sources), d_out_degree(out_degree);
  bench::Buffer<float> d_rank(uniform), d_share(kPages);
  const uint32_t pages = kPages;
  const double ms = bench::measure(
      [&] {
        for (int i = 0; i < kIterations; ++i) {
          LAUNCH(share_rank, bench::ceil_div(kPages, kBlock), kBlock, pages, d_rank.get(), d_out_degree.get(),
                 d_share.get());
          LAUNCH(pull_rank, bench::ceil_div(32 * kPages, kBlock), kBlock, pages, d_offsets.get(), d_sources.get(),
                 d_share.get(), d_rank.get());
        }
      },
      [&] { d_rank.write(uniform); });

  std::vector<double> want(uniform.begin(), uniform.end());
  for (int i = 0; i < kIterations; ++i) {
    const auto last = want;
    for (int page = 0; page < kPages; ++page) {
      want[page] = (1.0 - kDamping) / kPages;
      for (uint32_t link = offsets[page]; link < offsets[page + 1]; ++link)
        want[page] += kDamping * last[sources[link]] / out_degree[sources[link]];
    }
  }
  return bench::report("pagerank", ms, bench::matches(d_rank.read(), want, {0, 1e-5}));
}
