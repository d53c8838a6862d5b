// The soak's pieces of work. Each checks its own results, and frees what it took however it ends.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <filesystem>
#include <random>
#include <span>
#include <stdexcept>
#include <string>

namespace heddle::soak {

/// A call failed. Whether it may is for the episode to say.
struct CallFailed : std::runtime_error {
  CallFailed(cudaError_t code, const std::string& message) : std::runtime_error(message), code(code) {}
  cudaError_t code;
};

inline void call(cudaError_t code) {
  if (code != cudaSuccess) throw CallFailed(code, heddleGetLastErrorMessage());
}

/// What must hold in every episode.
inline void expect(bool condition, const std::string& otherwise) {
  if (!condition) throw std::logic_error(otherwise);
}

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t seed() { return engine_(); }
  int below(std::size_t bound) { return static_cast<int>(engine_() % bound); }
  /// From 1 to 2^bits, with each order of magnitude as likely as the next.
  int size(int bits) { return 1 + below(std::size_t{1} << below(bits + 1)); }
  const auto& one_of(const auto& items) { return items[below(std::size(items))]; }

 private:
  std::mt19937_64 engine_;
};

struct Job {
  const char* name;
  /// Uses the thread's current CUDA device.
  void (*run)(Dice& dice);
};

/// Through the C interface. As on a GPU, the device must not be reset while one runs.
std::span<const Job> cuda_jobs();
/// Through the C++ interface.
std::span<const Job> cpp_jobs();

/// Launches a kernel that faults, waits for it, and throws CallFailed with the code that that kind of fault has.
[[noreturn]] void cause_fault(Dice& dice);

/// Compiles, runs and checks the program that `variant` stands for.
void run_compiled(int variant);
/// Tunes, runs and checks a kernel, and adds the results to `tuning_file`.
void run_tuned(Dice& dice, std::uint64_t kind);

/// The scratch folder, which is also HEDDLE_CACHE_DIR and TMPDIR.
std::filesystem::path folder();
inline std::filesystem::path tuning_file() { return folder() / "exported" / "tuning.json"; }

}  // namespace heddle::soak
