#include "linalg/cost_model.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/format.hpp"

namespace heddle::linalg {

Cost::Cost(Operation operation, const Shape& shape, std::size_t element_bytes)
    : operation(operation), is_double(element_bytes == sizeof(double)) {
  const double m = shape.m, n = shape.n, k = shape.k;
  double elements = 0;
  switch (operation) {
    case Operation::Product:
    case Operation::VectorProduct:
    case Operation::BatchedProduct:
      flops = 2 * m * n * k;
      elements = m * k + k * n + m * n;
      break;
    case Operation::Gram:
    case Operation::Leverage:
      flops = m * n * n;
      elements = m * (n + 1) + n * n;
      break;
    case Operation::Cholesky:
    case Operation::BatchedCholesky:
      flops = n * n * (n / 3 + 2 * k);
      elements = n * n + (k == 0 ? n * n : 2 * n * k);
      break;
    case Operation::Triangular:
      flops = n * n * k;
      elements = n * n + 2 * n * k;
      break;
    case Operation::Eigen:
      flops = n * n * (2 * n + 2 * k);
      elements = n * n + n * k;
      break;
    case Operation::Sparse:
      flops = 2 * k * n;
      elements = k + m * n + k * sizeof(std::int32_t) / element_bytes;
      break;
  }
  flops *= shape.count;
  bytes = elements * element_bytes * shape.count;
}

double Profile::ideal_seconds(const Cost& cost, double resident_bytes) const {
  constexpr double kMemoryOverLink = 20;  // A GPU's own memory is at least this much faster.
  resident_bytes = std::min(resident_bytes, cost.bytes);
  return latency_seconds + (cost.bytes - resident_bytes + resident_bytes / kMemoryOverLink) / bytes_per_second +
         cost.flops / flops_per_second[cost.is_double];
}

double Profile::seconds(const Cost& cost, double resident_bytes) const {
  const double ideal = ideal_seconds(cost, resident_bytes);
  const Curve& measured = curves[static_cast<std::size_t>(cost.operation)][cost.is_double];
  const std::span points(measured.points.data(), measured.size);
  if (points.empty()) return ideal;
  const auto factor = [](const Point& point) { return point.seconds / point.ideal_seconds; };
  const auto above = std::ranges::upper_bound(points, ideal, {}, &Point::ideal_seconds);
  if (above == points.begin()) return ideal * factor(points.front());
  if (above == points.end()) return ideal * factor(points.back());
  const Point& below = above[-1];
  const double along = std::log(ideal / below.ideal_seconds) / std::log(above->ideal_seconds / below.ideal_seconds);
  return ideal * std::lerp(factor(below), factor(*above), along);
}

Result<void, GpuError> Profile::check() const {
  std::vector<std::pair<const char*, double>> figures = {{"the latency", latency_seconds},
                                                         {"the bandwidth", bytes_per_second},
                                                         {"the float32 throughput", flops_per_second[0]},
                                                         {"the float64 throughput", flops_per_second[1]}};
  if (start_up_seconds != 0) figures.emplace_back("the start-up time", start_up_seconds);
  for (const auto& of_operation : curves) {
    for (const Curve& curve : of_operation) {
      const std::span points(curve.points.data(), std::min<std::size_t>(curve.size, curve.points.size()));
      if (points.size() != curve.size || !std::ranges::is_sorted(points, {}, &Point::ideal_seconds))
        return GpuError::CalibrationFailed{"the measurements of an operation are out of order"};
      for (const Point& point : points)
        figures.insert(figures.end(),
                       {{"the time of a call", point.seconds}, {"the time of a call", point.ideal_seconds}});
    }
  }
  for (const auto& [name, figure] : figures) {
    if (!std::isfinite(figure) || figure <= 0) {
      return GpuError::CalibrationFailed{
          formatted("{} was measured as {}; check the system's clock, and run 'heddle calibrate' again", name, figure)};
    }
  }
  return {};
}

Profile Profile::typical_cpu(int threads) {
  return {0, 2e-7, std::min(8e9 * threads, 50e9), {50e9 * threads, 25e9 * threads}};
}

Profile Profile::typical_gpu() { return {kStartUpSeconds, 5e-5, 25e9, {2e13, 5e12}}; }

static_assert(std::is_trivially_copyable_v<Profile>);

std::string Calibration::to_bytes() const {
  std::string bytes(reinterpret_cast<const char*>(&cpu), sizeof cpu);
  for (const Profile& gpu : gpus) bytes.append(reinterpret_cast<const char*>(&gpu), sizeof gpu);
  return bytes;
}

std::optional<Calibration> Calibration::from_bytes(std::string_view bytes, std::size_t gpus) {
  std::vector<Profile> profiles(gpus + 1);
  if (bytes.size() != profiles.size() * sizeof(Profile)) return std::nullopt;
  std::memcpy(static_cast<void*>(profiles.data()), bytes.data(), bytes.size());
  if (!std::ranges::all_of(profiles, [](const Profile& profile) { return profile.check().has_value(); }))
    return std::nullopt;
  return Calibration{profiles.front(), {profiles.begin() + 1, profiles.end()}};
}

}  // namespace heddle::linalg
