#pragma once

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <variant>
#include <vector>

#include "backend/cpu/executor.hpp"
#include "core/backend.hpp"
#include "core/nested_abi.hpp"

namespace heddle::cpu {

/// What the kernels of one queue's current command launch, copy and fill.
///
/// It starts when the grid that asked for it has ended, and runs one piece at a time, each with all that it queues in
/// turn. That order satisfies any streams and events that the kernels used, so those need no state.
class NestedWork {
 public:
  using Action = std::variant<KernelRun, backend::Copy, backend::Fill>;

  /// Serves a thread of `parent`. Sets `fault` if the kernel must stop.
  std::uint64_t serve(const KernelRun& parent, const KernelResources& resources, abi::RuntimeCall call,
                      std::uint64_t thread, std::uint64_t value, std::string& fault);

  /// Whether there is anything for `next` to do.
  bool was_used() const { return was_used_.load(std::memory_order_relaxed); }
  /// Call it each time that a piece ends, with none running. The action is valid until the next call.
  std::optional<Action> next();

 private:
  struct Free {
    void operator()(abi::NestedRequest* request) const { std::free(request); }
  };
  using Request = std::unique_ptr<abi::NestedRequest, Free>;
  struct Piece {
    Request request;
    Action action;
  };

  std::atomic<bool> was_used_ = false;
  std::mutex mutex_;
  std::vector<Piece> submitted_;  ///< By the running grid, in order.
  std::unordered_map<std::uint64_t, std::uint64_t> last_errors_;
  /// What the checker must let kernels write.
  std::unordered_map<const abi::NestedRequest*, std::shared_ptr<const void>> being_filled_;
  std::vector<Piece> pending_;  ///< The next is last.
  Request running_;
};

}  // namespace heddle::cpu
