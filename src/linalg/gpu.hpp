// A GPU as linear algebra uses it.
#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "heddle/device.hpp"
#include "linalg/engine.hpp"

namespace heddle::linalg {

class GpuSession;

class Residency {
 public:
  explicit Residency(std::vector<std::span<const std::byte>> ranges);

  std::size_t bytes() const { return bytes_; }
  bool is_on(int gpu_index) const { return gpu_index_ == gpu_index; }
  /// Whether the last attempt to copy it found too little memory, so that it is streamed like any other matrix.
  bool is_too_large() const { return is_too_large_; }

  std::atomic<bool> indices_are_checked = false;

 private:
  friend class GpuSession;
  /// A buffer for each range.
  using Copy = std::vector<Buffer<std::byte>>;

  const std::vector<std::span<const std::byte>> ranges_;
  std::size_t bytes_ = 0;
  std::atomic<int> gpu_index_ = -1;
  std::atomic<bool> is_too_large_ = false;
  std::mutex mutex_;
  std::shared_ptr<const Copy> copy_;
  std::uint64_t session_ = 0;  ///< The one that made the copy.
};

/// What a call brings to a GPU, beside its arithmetic.
struct Operands {
  /// Those of the inputs that are resident, each once.
  std::array<Residency*, 5> residencies{};
  std::size_t resident_count = 0;
  /// An input that the output replaces.
  std::span<const std::byte> in_place;

  std::span<Residency* const> residents() const { return {residencies.data(), resident_count}; }
};

/// Runs one call at a time. Any thread may use it.
class Gpu {
 public:
  explicit Gpu(Device device);
  ~Gpu();

  Device device() const { return device_; }
  bool has_started(backend::BlasPart part) const { return started_[static_cast<std::size_t>(part)]; }

  struct Failure {
    Error error;
    bool inputs_survive;
  };
  /// Empty on success. Either way, nothing is queued afterwards that could touch the caller's memory.
  template <class T>
  std::optional<Failure> run(backend::BlasPart part, const Operands& operands, FunctionRef<void(Engine<T>&)> job);

 private:
  const Device device_;
  std::array<std::atomic<bool>, 3> started_{};
  std::mutex mutex_;
  std::unique_ptr<GpuSession> session_;
};

}  // namespace heddle::linalg
