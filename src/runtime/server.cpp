#include "runtime/server.hpp"

#include <algorithm>

#include "core/fork.hpp"
#include "core/format.hpp"
#include "core/symbol_name.hpp"
#include "runtime/fault_lock.hpp"

namespace heddle::runtime {
namespace {

LaunchResult<> wait_for_all(std::span<const Use> work) {
  for (const Use& use : work) {
    if (use.is_seen_to_end()) continue;
    if (in_host_function()) return IoError::WaitInHostFunction{};
    HEDDLE_TRY(use.queue->wait(use.position));
  }
  return {};
}

LaunchResult<> wait_unlocked(std::unique_lock<std::mutex>& lock, std::span<const Use> work) {
  lock.unlock();
  LaunchResult<> waited = wait_for_all(work);
  lock.lock();
  return waited;
}

}  // namespace

Server::Server(std::unique_ptr<backend::Backend> backend, int index)
    : backend_(std::move(backend)),
      properties_(backend_->properties()),
      index_(index),
      pools_{{{*this, *backend_, MemoryKind::Device},
              {*this, *backend_, MemoryKind::Pinned},
              {*this, *backend_, MemoryKind::Managed}}},
      modules_(*backend_) {
  fault_lock();  // It must be the older, as on_fork asks.
  hold_across_fork(mutex_);
}

LaunchError Server::locate(LaunchError error, const KernelState* kernel) const {
  error.device = properties_.name;
  if (kernel) error.kernel = short_name(kernel->signature->name);
  return error;
}

LaunchResult<> Server::enable_access(Server& peer) {
  if (!can_access(peer))
    return locate(
        IoError::UnsupportedIoOperation{formatted("the memory of {} is out of reach", peer.properties_.name)});
  const LaunchResult<void*> handle = peer.native_handle();
  if (!handle && !handle.error().find<IoError::UnsupportedIoOperation>()) return handle.error();
  const std::lock_guard lock(mutex_);
  return backend_->enable_access(handle.value_or(nullptr));
}

LaunchResult<void*> Server::native_handle() {
  const std::lock_guard lock(mutex_);
  return backend_->native_handle();
}

// Waiting

std::vector<Use> Server::blocking_work() {
  if (!busy_.has_blocking()) return {};
  const std::lock_guard lock(mutex_);
  busy_.drop_idle();
  std::vector<Use> work;
  for (const auto& member : busy_.members())
    if (member->is_blocking) work.push_back({member->queue, member->queue->position()});
  return work;
}

LaunchResult<> Server::wait_until_idle(std::unique_lock<std::mutex>& lock) {
  for (std::vector<Use> work = busy_.unfinished(); !work.empty(); work = busy_.unfinished())
    HEDDLE_TRY(wait_unlocked(lock, work));
  return {};
}

Result<> Server::outcome() {
  backend_->flush_output();
  if (const std::optional<KernelFault> fault = fault_of(*backend_)) return *fault;
  return {};
}

Result<> Server::wait(std::span<const Use> work) {
  HEDDLE_TRY(wait_for_all(work));
  if (may_have_garbage_.load(std::memory_order_relaxed)) collect();
  return outcome();
}

Result<> Server::wait(std::span<const Use> work, std::uint64_t epoch) {
  HEDDLE_TRY(wait(work));
  if (epoch >= epoch_after_last_fault_) return {};
  return locate(
      IoError::InvalidHandle{"the work is from before a fault and a reset, and may not have run; do it again"});
}

Result<> Server::synchronize() {
  std::unique_lock lock(mutex_);
  for (const auto& member : busy_.members()) member->queue->acknowledge(member->queue->position());
  const std::vector<Use> work = busy_.unfinished();
  const std::uint64_t epoch = epoch_;
  lock.unlock();
  // On a GPU this one wait also takes in the streams' work, unless some of that is still on the host.
  const LaunchResult<> foreign = in_host_function() ? LaunchResult<>() : backend_->wait_for_foreign_work();
  HEDDLE_TRY(wait_for_all(work));
  HEDDLE_TRY(foreign);
  return wait({}, epoch);
}

void Server::collect() {
  std::vector<std::shared_ptr<const void>> owners;  // Dropped after the lock.
  const std::lock_guard lock(mutex_);
  for (MemoryPool& pool : pools_) pool.trim_if_due();
  owners = modules_.collect();
  may_have_garbage_ = modules_.any_retired() || std::ranges::any_of(pools_, &MemoryPool::trim_due);
}

Result<> Server::reset() {
  std::unique_lock lock(mutex_);
  HEDDLE_TRY(wait_until_idle(lock));
  backend_->flush_output();
  collect_timings_before_reset();
  busy_.clear();
  modules_.reset();
  for (MemoryPool& pool : pools_) pool.reset();
  ++epoch_;
  if (backend_->fault()) epoch_after_last_fault_ = epoch_;
  const std::lock_guard forgetting(fault_lock());
  return backend_->reset();
}

// Memory

LaunchResult<detail::Region> Server::allocate(std::size_t bytes, MemoryKind kind, const StreamState* stream) {
  std::unique_lock lock(mutex_);
  HEDDLE_TRY(check());
  if (stream) HEDDLE_TRY(check(*stream));
  if (bytes == 0) return detail::Region{};
  if (bytes > properties_.memory_bytes) return locate(IoError::BufferTooBig{bytes, properties_.memory_bytes});

  for (;;) {
    const LaunchResult<Block*> block = pool(kind).allocate(bytes, stream ? stream->queue.get() : nullptr);
    if (!block) return locate(block.error());
    if (*block) return detail::Region{(*block)->data, bytes, *block, (*block)->generation};

    // Listed before trimming, so that work that ends in between is missed by neither.
    std::vector<Use> pending;
    for (const MemoryPool& pool : pools_) std::ranges::move(pool.pending_uses(), std::back_inserter(pending));
    if (std::ranges::any_of(pools_, &MemoryPool::trim)) continue;
    if (pending.empty() || in_host_function()) break;
    HEDDLE_TRY(wait_unlocked(lock, pending));
  }
  const PoolStatistics& statistics = pool(kind).statistics();
  const std::string limit =
      statistics.limit == UINT64_MAX ? "" : formatted(", and the pool's limit is {}", statistics.limit);
  return locate(LaunchError::OutOfMemory{
      formatted("{} bytes were asked for, with {} in use, {} cached and {} free{}; free some buffers, or work in parts",
                bytes, statistics.in_use, statistics.cached, backend_->free_bytes(), limit),
      Backtrace::capture()});
}

void Server::release(Block& block) {
  const std::lock_guard lock(mutex_);
  block.pool.release(block);
  if (block.pool.trim_due()) may_have_garbage_ = true;
}

void Server::let_stay(const detail::Region& buffer) {
  const std::lock_guard lock(mutex_);
  buffer.block->segment->memory->let_stay();
}

LaunchResult<std::shared_ptr<const void>> Server::pin(std::span<std::byte> memory) {
  const std::lock_guard lock(mutex_);
  return backend_->pin(memory);
}

std::optional<MemoryRange> Server::memory_at(const void* pointer) {
  const std::lock_guard lock(mutex_);
  return backend_->memory_at(pointer);
}

std::optional<MemoryRange> Server::foreign_memory_at(const void* pointer) {
  const std::lock_guard lock(mutex_);
  const std::optional<MemoryRange> range = backend_->memory_at(pointer);
  const auto has_it = [&](const MemoryPool& pool) { return pool.has_memory_in(*range); };
  return range && std::ranges::none_of(pools_, has_it) ? range : std::nullopt;
}

void Server::advise(std::span<const std::byte> memory, MemoryAdvice advice, const Server* about) {
  const std::lock_guard lock(mutex_);
  backend_->advise(memory, advice, about ? about->backend_.get() : nullptr);
}

LaunchResult<os::ShareToken> Server::share(const detail::Region& buffer) {
  std::unique_lock lock(mutex_);
  HEDDLE_TRY(wait_until_idle(lock));
  HEDDLE_TRY(check(detail::Access{buffer}));
  Segment& segment = *buffer.block->segment;
  LaunchResult<os::ShareToken> token = segment.memory->share({buffer.data, buffer.bytes});
  if (!token) return locate(token.error());
  buffer.block->pool.withdraw(segment);
  return token;
}

LaunchResult<os::SharedRange> Server::open_shared(const os::ShareToken& token) {
  const std::lock_guard lock(mutex_);
  return backend_->open_shared(token);
}

bool Server::holds_any(std::span<const std::uintptr_t> words) {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(words, [&](std::uintptr_t word) {
    return std::ranges::any_of(pools_,
                               [&](const MemoryPool& pool) { return pool.holds(reinterpret_cast<void*>(word)); });
  });
}

std::uint64_t Server::free_bytes() {
  const std::lock_guard lock(mutex_);
  const PoolStatistics& statistics = pool(MemoryKind::Device).statistics();
  return std::min({backend_->free_bytes() + statistics.cached, properties_.memory_bytes,
                   statistics.limit - std::min(statistics.limit, statistics.in_use)});
}

PoolStatistics Server::pool_statistics(MemoryKind kind) {
  const std::lock_guard lock(mutex_);
  return pool(kind).statistics();
}

void Server::set_pool_limit(std::uint64_t bytes, MemoryKind kind) {
  const std::lock_guard lock(mutex_);
  pool(kind).set_limit(bytes);
}

void Server::trim_pools() {
  const std::lock_guard lock(mutex_);
  busy_.unfinished();  // A GPU frees nothing while it takes a kernel to be running.
  for (MemoryPool& pool : pools_) pool.trim();
}

// Code

LaunchResult<KernelAttributes> Server::attributes(const KernelState& kernel) {
  const std::lock_guard lock(mutex_);
  const LaunchResult<backend::Function*> found = modules_.function(kernel);
  if (!found) return locate(found.error(), &kernel);
  return (*found)->attributes;
}

LaunchResult<> Server::allow_shared_bytes(const KernelState& kernel, std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  const LaunchResult<backend::Function*> found = modules_.function(kernel);
  if (!found) return locate(found.error(), &kernel);
  KernelAttributes& attributes = (*found)->attributes;
  const std::uint64_t in_all = properties_.limits.shared_bytes_per_block_opt_in;
  const std::uint64_t max = in_all - std::min(in_all, attributes.static_shared_bytes);
  if (bytes > max) return locate(ValidationError::SharedMemoryExceedsLimit{bytes, max}, &kernel);
  attributes.shared_opt_in = bytes;
  return {};
}

LaunchResult<detail::Region> Server::variable(ModuleState& module, std::string_view name) {
  const std::lock_guard lock(mutex_);
  const LaunchResult<std::span<std::byte>> memory = modules_.variable(module, name);
  if (!memory) return memory.error().find<IoError::NameNotFound>() ? memory.error() : locate(memory.error());
  return detail::Region{memory->data(), memory->size(), nullptr, epoch_ + 1};
}

LaunchResult<std::vector<std::span<std::byte>>> Server::variables(ModuleState& module) {
  const std::lock_guard lock(mutex_);
  auto all = modules_.variables(module);
  if (!all) return locate(all.error());
  return all;
}

LaunchResult<std::string> Server::fingerprint(const KernelState& kernel) {
  const std::lock_guard lock(mutex_);
  LaunchResult<std::string> text = modules_.fingerprint(kernel);
  if (!text) return locate(text.error(), &kernel);
  return text;
}

std::optional<LoadedVariable> Server::variable_around(const void* pointer) {
  const std::lock_guard lock(mutex_);
  const LoadedVariable* variable = modules_.variable_around(pointer);
  return variable ? std::optional(*variable) : std::nullopt;
}

void Server::unload(const ModuleState& module) {
  {
    const std::lock_guard lock(mutex_);
    if (!modules_.has(module)) return;
    modules_.retire(module, busy_.unfinished());
  }
  collect();
}

KernelResources Server::kernel_resources() {
  const std::lock_guard lock(mutex_);
  return backend_->kernel_resources();
}

LaunchResult<> Server::set_kernel_resources(const KernelResources& resources) {
  std::unique_lock lock(mutex_);
  HEDDLE_TRY(wait_until_idle(lock));
  return backend_->set_kernel_resources(resources);
}

}  // namespace heddle::runtime
