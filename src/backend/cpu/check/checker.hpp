// The run-time half of --check. docs/checking.md says what it finds.
#pragma once

#include <atomic>

#include "backend/cpu/check/arena.hpp"
#include "backend/cpu/check/findings.hpp"
#include "core/backend.hpp"
#include "core/cpu_abi.hpp"

namespace heddle::cpu {

/// A test that a kernel's thread failed, as Services::check was told it.
struct FailedTest {
  const abi::Site& site;
  const char* variable;
  std::array<std::uint64_t, 4> numbers;
  const char* kernel;  ///< Mangled.
  const abi::BlockContext& block;
};

class Checker {
 public:
  explicit Checker(std::unique_ptr<Arena> arena) : arena_(std::move(arena)) {}

  Arena& arena() { return *arena_; }
  Findings& findings() { return findings_; }

  std::unique_ptr<backend::Allocation> allocate(std::size_t bytes, MemoryKind kind);
  /// Lets kernels use `memory`, which is outside the arena, for as long as the result lives.
  std::shared_ptr<const void> allow(std::span<const std::byte> memory);

  /// Reports it if it is a mistake. `is_own` tells the memory of the running block.
  void judge(const FailedTest& test, const std::function<bool(const std::byte*, std::size_t)>& is_own);
  /// For a fault in the host's code. Returns only whether the access may be made again.
  bool judge_host_fault(const void* address);
  /// Reports leaks, and ends the process if it has found anything and `status` would not say so.
  void finish(int status);

 private:
  void judge_access(const FailedTest& test, const std::function<bool(const std::byte*, std::size_t)>& is_own);
  void judge_allocated(const FailedTest& test, const Arena::Allocation& allocation, const std::byte* address);
  void judge_load(const FailedTest& test);
  void report_meeting(const FailedTest& test);
  bool is_allowed(const std::byte* address, std::size_t bytes);

  std::unique_ptr<Arena> arena_;
  Findings findings_;
  std::mutex mutex_;
  std::multimap<const std::byte*, std::size_t> allowed_;
};

/// What the program was built to check.
abi::Checks checks_wanted();
/// Null unless the program was built with --check, and the arena could be made.
Checker* checker();

}  // namespace heddle::cpu
