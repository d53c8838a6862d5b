// Which stream a null handle means.
#pragma once

#include <cuda_runtime_api.h>

#include <utility>

namespace heddle::cuda {

/// While one lives, this thread's calls come from code that was built with per-thread default streams.
class PerThreadDefault {
 public:
  PerThreadDefault() : outer_(std::exchange(default_, cudaStreamPerThread)) {}
  PerThreadDefault(const PerThreadDefault&) = delete;
  PerThreadDefault& operator=(const PerThreadDefault&) = delete;
  ~PerThreadDefault() { default_ = outer_; }

  /// `handle`, or for a null one cudaStreamLegacy or cudaStreamPerThread.
  static cudaStream_t resolve(cudaStream_t handle) { return handle ? handle : default_ ? default_ : cudaStreamLegacy; }

 private:
  static inline thread_local cudaStream_t default_ = nullptr;
  cudaStream_t outer_;
};

}  // namespace heddle::cuda
