#include "linalg/calibrate.hpp"

#include <chrono>
#include <cmath>
#include <numeric>
#include <random>

#include "backend/cpu/blas_library.hpp"
#include "backend/cpu/host_resources.hpp"
#include "core/cache/disk_cache.hpp"
#include "core/format.hpp"
#include "linalg/dispatch.hpp"

namespace heddle::linalg {
namespace {

constexpr Index kWidth = 64, kSmallOrder = 16, kEntriesPerRow = 16;

constexpr Family kFamilies[] = {
    {Operation::Product, "product, n x n", 8, 1.6, [](Index n) { return Shape{n, n, n}; }},
    {Operation::VectorProduct, "product with a vector, n x n", 32, 2, [](Index n) { return Shape{n, 1, n}; }},
    {Operation::BatchedProduct, "n products, 16 x 16", 4, 4,
     [](Index n) { return Shape{kSmallOrder, kSmallOrder, kSmallOrder, n}; }},
    {Operation::Gram, "XtWX, n x 64", 16, 4, [](Index n) { return Shape{n, kWidth}; }},
    {Operation::Leverage, "leverage, n x 64", 16, 4, [](Index n) { return Shape{n, kWidth}; }},
    {Operation::Cholesky, "Cholesky, n x n", 32, 1.6, [](Index n) { return Shape{0, n}; }},
    {Operation::BatchedCholesky, "n Cholesky, 16 x 16", 4, 4, [](Index n) { return Shape{0, kSmallOrder, 0, n}; }},
    {Operation::Triangular, "triangular solve, n x n", 16, 1.6, [](Index n) { return Shape{0, n, n}; }},
    {Operation::Eigen, "eigenvectors, n x n", 16, 1.6, [](Index n) { return Shape{0, n, n}; }},
    {Operation::Sparse, "CSR product, n rows of 16", 256, 4,
     [](Index n) { return Shape{2 * n, 1, n * kEntriesPerRow}; }},
};
static_assert(std::size(kFamilies) == kOperations);

/// A family grows until a call takes this long, or its operands would be this large. That is far enough for a GPU's
/// copies to be staged, and for its launches no longer to count.
constexpr double kLongestSeconds = 8e-3;
constexpr std::size_t kMostBytes = 96 << 20;

template <class Action>
double time_of(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The least of at least three calls, after one that warms up. Whatever else the machine is doing only adds time.
template <class Action>
double best_time_of(const Action& action) {
  action();
  std::vector<double> times;
  while (times.size() < 3 || (times.size() < 101 && std::reduce(times.begin(), times.end()) < 1e-3))
    times.push_back(time_of(action));
  return std::ranges::min(times);
}

/// Times the operations as a program calls them, on operands in host memory.
template <class T>
class Bench {
 public:
  Bench() : in_(kMostBytes / sizeof(T)), out_(kMostBytes / sizeof(T) / 2) {
    std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): every run should time the same.
    for (T& element : in_) element = static_cast<T>(random()) / static_cast<T>(std::minstd_rand::max());
  }

  /// The largest call of a family gives the rate.
  double bytes_per_second(Policy policy) {
    const Family& family = kFamilies[static_cast<std::size_t>(Operation::VectorProduct)];
    const auto [cost, seconds] = climb(family, policy).back();
    return cost.bytes / seconds;
  }

  /// From a product that has little to move, even on a GPU.
  double flops_per_second(Policy policy) {
    constexpr Index kOrder = 384;
    for (Index depth = 64;; depth *= 2) {
      const Resident x(column_major(in_.data(), kOrder, depth));
      const double seconds = best_time_of([&] { multiply(x, x.transposed(), output(kOrder, kOrder), policy).value(); });
      if (seconds > kLongestSeconds || 2 * x.size() > std::ssize(in_)) return 2.0 * kOrder * x.size() / seconds;
    }
  }

  std::vector<std::pair<Cost, double>> climb(const Family& family, Policy policy) {
    std::vector<std::pair<Cost, double>> measured;
    for (double size = family.smallest; measured.size() < Profile::Curve().points.size(); size *= family.growth) {
      const Shape shape = family.shape(std::lround(size));
      const Cost cost(family.operation, shape, sizeof(T));
      if (cost.bytes > kMostBytes) break;
      measured.emplace_back(cost, time(family.operation, shape, policy));
      if (measured.back().second > kLongestSeconds && measured.size() > 1) break;
    }
    return measured;
  }

  double time(Operation operation, const Shape& shape, Policy policy) {
    const Index m = shape.m, n = shape.n, k = shape.k, count = shape.count;
    const auto input = [&](Index skipped, Index rows, Index cols) {
      return row_major(in_.data() + skipped, rows, cols);
    };
    const auto best = [](const auto& call) { return best_time_of([&] { call().value(); }); };
    switch (operation) {
      case Operation::Product:
      case Operation::VectorProduct:
        return best([&] { return multiply(input(0, m, k), input(m * k, k, n), output(m, n), policy); });
      case Operation::BatchedProduct:
        return best([&] {
          return multiply(batch(input(0, m, k), count), batch(input(m * k * count, k, n), count),
                          batch(output(m, n), count), policy);
        });
      case Operation::Gram:
        return best([&] { return weighted_gram(input(0, m, n), input(m * n, m, 1), output(n, n), policy); });
      case Operation::Eigen:
        return best(
            [&] { return symmetric_eigen(input(0, n, n), row_major(&out_[n * n], n, 1), output(n, n), policy); });
      case Operation::Sparse:
        return time_sparse(m / 2, policy);
      default:
        break;
    }
    // The rest need a dominant diagonal.
    const BatchView<T> a = batch(input(0, n, n), count);
    const auto add_to_diagonals = [&](T amount) {
      for (Index i = 0; i < count; ++i)
        for (Index j = 0; j < n; ++j) a[i](j, j) += amount;
    };
    add_to_diagonals(n);
    const double seconds = best([&] {
      if (operation == Operation::Leverage)
        return leverage(input(n * n, m, n), input(0, m, 1), a.first, output(m, 1), policy);
      if (operation == Operation::Cholesky) return cholesky(a.first, output(n, n), policy);
      if (operation == Operation::BatchedCholesky) return cholesky(a, batch(output(n, n), count), policy);
      return solve_triangular(a.first, Triangle::Lower, input(n * n, n, k), output(n, k), policy);
    });
    add_to_diagonals(-n);
    return seconds;
  }

 private:
  MatrixView<T> output(Index rows, Index cols) { return row_major(out_.data(), rows, cols); }

  double time_sparse(Index rows, Policy policy) {
    std::vector<int> starts(rows + 1), columns(rows * kEntriesPerRow);
    for (Index i = 0; i <= rows; ++i) starts[i] = static_cast<int>(i * kEntriesPerRow);
    for (Index e = 0; e < std::ssize(columns); ++e)
      columns[e] = static_cast<int>((e / kEntriesPerRow + e % kEntriesPerRow * 13) % rows);
    const CsrView<T> a{rows, rows, starts, columns, {in_.data(), columns.size()}};
    return best_time_of([&] { multiply(a, row_major(in_.data(), rows, 1), output(rows, 1), policy).value(); });
  }

  std::vector<T> in_, out_;
};

struct Target {
  std::string name;
  Policy policy;
  Profile& profile;
  std::vector<std::pair<Cost, double>> measured = {};
};

template <class T>
void measure(std::vector<Target>& targets, const std::function<void(const std::string&)>& begin) {
  constexpr bool kIsDouble = std::same_as<T, double>;
  Bench<T> bench;
  for (auto& [name, policy, profile, measured] : targets) {
    const auto begin_step = [&](const char* step) { begin(formatted("{}, float{}: {}", name, 8 * sizeof(T), step)); };
    begin_step("rates");
    if (kIsDouble) {
      const auto smallest = [&] { return bench.time(Operation::Product, {8, 8, 8}, policy); };
      // If the program had already started the GPU, there is nothing to time.
      if (policy.kind == Policy::Kind::Gpu) profile.start_up_seconds = std::max(time_of(smallest), kStartUpSeconds);
      profile.latency_seconds = smallest();
      profile.bytes_per_second = bench.bytes_per_second(policy);
    }
    profile.flops_per_second[kIsDouble] = bench.flops_per_second(policy);
    for (const Family& family : kFamilies) {
      begin_step(family.name);
      try {
        std::ranges::copy(bench.climb(family, policy), std::back_inserter(measured));
      } catch (const Exception& exception) {
        // The rates alone then predict it, should the library or the memory turn up.
        const Error& error = exception.error();
        if (!error.find<GpuError::DriverLibraryUnavailable>() && !error.find<GpuError::DriverSymbolMissing>() &&
            !error.find<GpuError::NoDeviceKernel>()) {
          throw;
        }
        bench = Bench<T>();  // Its diagonals may have been left raised.
      }
    }
  }
}

std::string cache_key() {
  constexpr int kFormat = 1;
  const cpu::BlasLibrary& blas = cpu::serial_blas();
  std::string key =
      formatted("calibration {} {}\n{}\n{} threads\n{} {} {}\n", kFormat, sizeof(Profile),
                cpu::HostResources().processor_name(), cpu::blas_threads(), blas.file(), blas.version(), blas.kernel());
  for (const Device gpu : gpus()) {
    const DeviceProperties& p = gpu.properties();
    key += formatted("{} {} {} {}\n", p.name, p.multiprocessors, p.clock_khz, p.memory_bytes);
  }
  return key;
}

}  // namespace

std::span<const Family> families() { return kFamilies; }

Calibration calibrate(const Progress& progress) {
  const std::vector<Device> devices = gpus();
  Calibration calibration{{}, std::vector<Profile>(devices.size())};
  std::vector<Target> targets;
  targets.reserve(devices.size() + 1);
  // The GPUs come first, so that one that cannot be used costs no time.
  for (int i = 0; i < std::ssize(devices); ++i)
    targets.push_back({formatted("GPU {}", i), Policy::gpu(i), calibration.gpus[i]});
  targets.push_back({"CPU", Policy::cpu(), calibration.cpu});

  int done = 0;
  const auto begin = [&](const std::string& step) {
    if (progress) progress(step, done++, static_cast<int>(2 * targets.size() * (kOperations + 1)));
  };
  measure<double>(targets, begin);
  measure<float>(targets, begin);
  for (Target& target : targets) {
    for (const auto& [cost, seconds] : target.measured) {
      Profile::Curve& curve = target.profile.curve(cost);
      curve.points[curve.size++] = {target.profile.ideal_seconds(cost), seconds};
    }
  }
  adopt(calibration);
  return calibration;
}

void adopt(const Calibration& calibration) {
  calibration.cpu.check().value();
  for (const Profile& gpu : calibration.gpus) gpu.check().value();
  if (const auto cache = cache::DiskCache::open_default()) cache->store(cache_key(), calibration.to_bytes());
  use_calibration(calibration);
}

std::optional<Calibration> stored_calibration() {
  const auto cache = cache::DiskCache::open_default();
  const std::optional<std::string> bytes = cache ? cache->load(cache_key()) : std::nullopt;
  return bytes ? Calibration::from_bytes(*bytes, gpus().size()) : std::nullopt;
}

std::optional<Index> crossover(const Profile& cpu, const Profile& gpu, const Family& family,
                               std::size_t element_bytes) {
  constexpr double kLargestBytes = 8e9;
  std::optional<Index> from;
  for (Index n = 1;; n += n / 64 + 1) {
    const Cost cost(family.operation, family.shape(n), element_bytes);
    if (cost.bytes > kLargestBytes) return from;
    if (gpu.seconds(cost) >= cpu.seconds(cost)) {
      from.reset();
    } else if (!from) {
      from = n;
    }
  }
}

}  // namespace heddle::linalg
