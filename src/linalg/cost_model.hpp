// How long an operation will take on a device, from measurements of it.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "heddle/matrix_view.hpp"
#include "heddle/result.hpp"

namespace heddle::linalg {

/// Operations that cost alike, with what the fields of a Shape mean for each.
enum class Operation {
  Product,          ///< m x k times k x n.
  VectorProduct,    ///< The same, where m or n is 1.
  BatchedProduct,   ///< The same, `count` times.
  Gram,             ///< Of m rows and n columns.
  Leverage,         ///< The same.
  Cholesky,         ///< Of order n, and a solve for k columns.
  BatchedCholesky,  ///< Of order n, `count` times.
  Triangular,       ///< Of order n, for k columns.
  Eigen,            ///< Of order n, with k vectors.
  Sparse,           ///< k entries in rows and columns that number m in all, times n columns.
};
inline constexpr std::size_t kOperations = static_cast<std::size_t>(Operation::Sparse) + 1;

struct Shape {
  Index m = 0, n = 0, k = 0, count = 1;
};

struct Cost {
  Cost(Operation operation, const Shape& shape, std::size_t element_bytes);

  Operation operation;
  bool is_double;
  double flops = 0;
  double bytes = 0;  ///< Of the inputs and outputs.
};

/// The time of a call is taken to be its latency, plus its bytes and its arithmetic at their best rates, all times a
/// factor that was measured for that operation at that size.
struct Profile {
  /// A measurement, beside what the rates alone give.
  struct Point {
    double ideal_seconds = 0, seconds = 0;
  };
  struct Curve {
    std::uint64_t size = 0;
    std::array<Point, 16> points{};  ///< In ascending order.
  };

  double start_up_seconds = 0, latency_seconds = 0;
  double bytes_per_second = 0;               ///< Of the host's memory, or of the link to a GPU.
  std::array<double, 2> flops_per_second{};  ///< In float32 and float64.
  std::array<std::array<Curve, 2>, kOperations> curves{};

  /// `resident_bytes` of the cost's are already on the device.
  double ideal_seconds(const Cost& cost, double resident_bytes = 0) const;
  double seconds(const Cost& cost, double resident_bytes = 0) const;
  Curve& curve(const Cost& cost) { return curves[static_cast<std::size_t>(cost.operation)][cost.is_double]; }
  /// CalibrationFailed unless every time and rate is finite and above 0.
  Result<void, GpuError> check() const;

  /// Guesses, for deciding whether to measure.
  static Profile typical_cpu(int threads);
  static Profile typical_gpu();
};

/// For loading the driver, and making a context and a cuBLAS handle, on an H100.
inline constexpr double kStartUpSeconds = 0.36;

struct Calibration {
  Profile cpu;
  std::vector<Profile> gpus;

  std::string to_bytes() const;
  /// Empty unless `bytes` hold usable profiles of the CPU and of so many GPUs.
  static std::optional<Calibration> from_bytes(std::string_view bytes, std::size_t gpus);
};

}  // namespace heddle::linalg
