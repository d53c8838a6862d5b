// Tunes a tiled matrix product. The first run times the candidates, and later ones remember the winner.
//
//   heddle run examples/cpp/tuning.cu -std=c++20 [-- --compare | -- --save FILE]
//
// --compare also makes an exhaustive search, and compares the two searches' times and choices.
#include <algorithm>
#include <cstdio>
#include <heddle/heddle.hpp>

/// c += a * b, for square matrices of a multiple of kTile rows. Each thread computes kRows elements of a column.
template <int kTile, int kRows>
__global__ void multiply(const float* a, const float* b, float* c, int n) {
  __shared__ float a_tile[kTile][kTile], b_tile[kTile][kTile];
  const int x = threadIdx.x, y = threadIdx.y * kRows;
  const int column = blockIdx.x * kTile + x, row = blockIdx.y * kTile + y;
  float sums[kRows] = {};
  for (int start = 0; start < n; start += kTile) {
    for (int r = 0; r < kRows; ++r) {
      a_tile[y + r][x] = a[(row + r) * n + start + x];
      b_tile[y + r][x] = b[(start + y + r) * n + column];
    }
    __syncthreads();
    for (int k = 0; k < kTile; ++k)
      for (int r = 0; r < kRows; ++r) sums[r] += a_tile[y + r][k] * b_tile[k][x];
    __syncthreads();
  }
  for (int r = 0; r < kRows; ++r) c[(row + r) * n + column] += sums[r];
}

using Product = heddle::Tuner<const float*, const float*, float*, int>;

template <int kTile, int kRows>
Product::Candidate tiled() {
  const auto configure = [](const heddle::Problem& size) -> std::optional<heddle::LaunchConfig> {
    if (size.x % kTile != 0) return std::nullopt;
    return heddle::LaunchConfig{{size.x / kTile, size.x / kTile}, {kTile, kTile / kRows}};
  };
  return {"tile " + std::to_string(kTile) + ", rows " + std::to_string(kRows), multiply<kTile, kRows>, configure};
}

template <int... kTile>
std::vector<Product::Candidate> candidates() {
  return {tiled<kTile, 1>()..., tiled<kTile, 2>()..., tiled<kTile, 4>()..., tiled<kTile, 8>()...};
}

constexpr int n = 512;
using Matrix = heddle::Buffer<float>;
using Milliseconds = std::chrono::duration<double, std::milli>;

void compare(const heddle::Stream& stream, const Matrix& a, const Matrix& b, const Matrix& c) {
  const Product tuners[] = {{"product", candidates<8, 16, 32, 64>(), {.use_cache = false}},
                            {"product", candidates<8, 16, 32, 64>(), {.exhaustive = true, .use_cache = false}}};
  const auto time = [&](const Product& tuner) {
    const auto start = std::chrono::steady_clock::now();
    tuner.launch(stream, n, a, b, c, n).value();
    stream.synchronize().value();
    return Milliseconds(std::chrono::steady_clock::now() - start).count();
  };
  const double searches[] = {time(tuners[0]), time(tuners[1])};
  std::vector<double> launches[2];
  for (int turn = 0; turn < 200; ++turn) launches[turn % 2].push_back(time(tuners[turn % 2]));
  for (const int i : {0, 1}) {
    std::ranges::sort(launches[i]);
    std::printf("%-10s search: %5.0f ms, and chose %s, whose median is %.3f ms\n", i ? "exhaustive" : "default",
                searches[i], tuners[i].standings(stream.device(), n).front().name.c_str(), launches[i][50]);
  }
}

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const heddle::Stream stream = heddle::Device::best().value().create_stream().value();
  const Matrix a = stream.upload(std::vector(n * n, 1.0F)).value(), b = stream.upload(std::vector(n * n, 2.0F)).value(),
               c = stream.upload(std::vector(n * n, 3.0F)).value();

  const Product product("product", candidates<8, 16, 32, 64>(), {.check = heddle::Tolerance{.relative = 1e-5}});
  const heddle::Choice choice = product.launch(stream, n, a, b, c, n).value();

  std::puts(choice.basis == heddle::Choice::Basis::Timed ? "Timed:" : "Remembered:");
  for (const auto& [name, time, runs, error] : product.standings(stream.device(), n)) {
    if (time) std::printf("  %-16s %8.2f ms, %u runs\n", name.c_str(), Milliseconds(*time).count(), runs);
    if (error) std::printf("  %-16s %s\n", name.c_str(), error->message().c_str());
  }
  // However often the candidates ran, the product was added once.
  if (stream.read(c).get().value() != std::vector(n * n, 3.0F + 2 * n)) return 1;

  if (arguments == std::vector<std::string>{"--compare"}) compare(stream, a, b, c);
  if (arguments.size() == 2 && arguments[0] == "--save") product.save(arguments[1]).value();
}
