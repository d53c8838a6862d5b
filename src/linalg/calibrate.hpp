// Measures the devices, and keeps their figures in the cache.
#pragma once

#include <functional>

#include "linalg/cost_model.hpp"

namespace heddle::linalg {

/// Problems of one kind, from small to large.
struct Family {
  Operation operation;
  const char* name;  ///< With `n` for the size.
  Index smallest;
  double growth;  ///< Of the size, for about four times the work.
  Shape (*shape)(Index n);
};
/// One for each Operation, in their order.
std::span<const Family> families();

/// Is told of each step before it starts, with how many have been done, of how many.
using Progress = std::function<void(const std::string& step, int done, int all)>;

/// Measures the CPU and each GPU, which takes a few seconds. It then stores the result, and has later decisions use it.
/// Throws heddle::Exception, and stores nothing, if a measurement fails or is unusable.
Calibration calibrate(const Progress& progress = {});

/// The same, for figures that the caller has.
void adopt(const Calibration& calibration);

/// What the cache has for this CPU with this many threads and this BLAS, and these GPUs.
std::optional<Calibration> stored_calibration();

/// The size from which `gpu` is the faster for every larger problem that it could hold, once it has started.
std::optional<Index> crossover(const Profile& cpu, const Profile& gpu, const Family& family, std::size_t element_bytes);

}  // namespace heddle::linalg
