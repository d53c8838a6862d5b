#include "backend/cpu/nested_work.hpp"

#include "backend/cpu/check/checker.hpp"
#include "backend/cpu/cpu_module.hpp"

namespace heddle::cpu {
namespace {

using abi::NestedRequest;

NestedRequest* new_request(std::uint64_t argument_bytes) {
  void* memory = std::aligned_alloc(alignof(NestedRequest),
                                    detail::round_up(sizeof(NestedRequest) + argument_bytes, alignof(NestedRequest)));
  return memory ? new (memory) NestedRequest{} : nullptr;
}

LaunchResult<NestedWork::Action> plan_launch(const NestedRequest& request, const KernelRun& parent,
                                             const KernelResources& resources) {
  const LaunchResult<backend::Function*> function = parent.module->function(request.kernel - 1);
  if (!function) return function.error();
  const auto* arguments = reinterpret_cast<const std::byte*>(&request + 1);
  const backend::Launch launch{*function,
                               {request.grid[0], request.grid[1], request.grid[2]},
                               {request.block[0], request.block[1], request.block[2]},
                               request.shared_bytes,
                               {arguments, request.bytes}};
  if (const auto error = validate({launch.grid, launch.block, launch.shared_bytes}, Limits(), (*function)->attributes))
    return *error;
  KernelRun run = static_cast<const CpuFunction*>(*function)->plan(launch, resources);
  run.arguments = arguments;
  run.threads = parent.threads;
  run.nested = parent.nested;
  return NestedWork::Action(run);
}

LaunchResult<NestedWork::Action> plan(const NestedRequest& request, const KernelRun& parent,
                                      const KernelResources& resources) {
  if (request.kind == NestedRequest::Kind::Launch) return plan_launch(request, parent, resources);
  const auto linear = [&](const void* start) {
    return backend::Pitched{static_cast<std::byte*>(const_cast<void*>(start)), request.bytes, request.bytes};
  };
  if (request.kind == NestedRequest::Kind::Copy)
    return NestedWork::Action(backend::Copy{linear(request.to), linear(request.from), request.bytes, nullptr});
  return NestedWork::Action(
      backend::Fill{linear(request.to), request.bytes, static_cast<std::uint8_t>(request.fill_value)});
}

}  // namespace

std::uint64_t NestedWork::serve(const KernelRun& parent, const KernelResources& resources, abi::RuntimeCall call,
                                std::uint64_t thread, std::uint64_t value, std::string& fault) {
  if (call == abi::RuntimeCall::NewRequest) {
    NestedRequest* const request = new_request(value);
    if (request && checker()) {
      const std::lock_guard lock(mutex_);
      being_filled_[request] =
          checker()->allow({reinterpret_cast<const std::byte*>(request), sizeof(NestedRequest) + value});
    }
    return reinterpret_cast<std::uintptr_t>(request);
  }
  was_used_.store(true, std::memory_order_relaxed);
  if (call == abi::RuntimeCall::ExchangeError) {
    const std::lock_guard lock(mutex_);
    const auto last = last_errors_.extract(thread);
    if (value != 0) last_errors_[thread] = value;
    return last ? last.mapped() : 0;
  }

  Request request(reinterpret_cast<NestedRequest*>(value));
  LaunchResult<Action> action = plan(*request, parent, resources);
  const std::lock_guard lock(mutex_);
  being_filled_.erase(request.get());
  if (action) {
    submitted_.push_back({std::move(request), std::move(*action)});
    return 0;
  }
  // Kernels seldom check a launch, and expect none to fail but for its shape.
  if (!action.error().find<ValidationError>()) fault = action.error().message();
  return last_errors_[thread] = static_cast<std::uint64_t>(CudaRtError::InvalidConfiguration);
}

std::optional<NestedWork::Action> NestedWork::next() {
  for (const bool tails : {true, false}) {
    for (auto piece = submitted_.rbegin(); piece != submitted_.rend(); ++piece)
      if (piece->request && (piece->request->is_tail != 0) == tails) pending_.push_back(std::move(*piece));
  }
  submitted_.clear();
  last_errors_.clear();
  if (pending_.empty()) {
    running_ = nullptr;
    was_used_.store(false, std::memory_order_relaxed);
    return std::nullopt;
  }
  Piece piece = std::move(pending_.back());
  pending_.pop_back();
  running_ = std::move(piece.request);
  return std::move(piece.action);
}

}  // namespace heddle::cpu
