#include "runtime/server.hpp"

#include <algorithm>

#include "core/fork.hpp"
#include "core/format.hpp"
#include "core/symbol_name.hpp"
#include "runtime/profiling/sessions.hpp"

namespace heddle::runtime {
namespace {

thread_local bool runs_host_functions = false;

void note_use(Use& use, const std::shared_ptr<backend::Queue>& queue) {
  if (use.queue != queue) use.queue = queue;
  use.position = queue->position();
}

void note_access(Block& block, bool writes, const std::shared_ptr<backend::Queue>& queue) {
  if (writes) {
    block.readers.clear();  // The writer comes after them.
    return note_use(block.writer, queue);
  }
  const auto slot = std::ranges::find_if(block.readers, [&](const Use& use) { return use.precedes(queue.get()); });
  note_use(slot != block.readers.end() ? *slot : block.readers.emplace_back(), queue);
}

const KernelState* kernel_of(const Operation& operation) {
  const auto* launch = std::get_if<KernelLaunch>(&operation.action);
  return launch ? launch->kernel : nullptr;
}

const ManagedVariable* as_managed(const ModuleState& module, const backend::Variable& variable) {
  const auto found = std::ranges::find(module.managed, std::string_view(variable.name), &ManagedVariable::name);
  return found == module.managed.end() ? nullptr : &*found;
}

std::span<std::byte> memory_of(const ModuleState& module, const backend::Variable& variable) {
  const ManagedVariable* managed = as_managed(module, variable);
  return managed ? managed->storage : variable.memory;
}

void throttle(const StreamState& stream) {
  if (stream.queue && !runs_host_functions) stream.queue->throttle();
}

LaunchResult<> wait_for_all(std::span<const Use> work) {
  for (const Use& use : work) {
    if (use.is_seen_to_end()) continue;
    if (runs_host_functions) return IoError::WaitInHostFunction{};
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

Result<Devices> find_devices() {
  if (!settings()) return settings().error();
  start_profiling_if_asked();
  Result<backend::Discovery> found = backend::discover(*settings());
  if (!found) return found.error();
  Devices devices{{}, std::move(found->reason)};
  for (auto& backend : found->devices)
    devices.servers.push_back(std::make_unique<Server>(std::move(backend), devices.servers.size()));
  log(LogLevel::Info, formatted("using {}, because {}", devices.servers.front()->properties().name, devices.reason));
  return devices;
}

}  // namespace

bool in_host_function() { return runs_host_functions; }

WaitingAllowed::WaitingAllowed() : was_in_host_function_(std::exchange(runs_host_functions, false)) {}
WaitingAllowed::~WaitingAllowed() { runs_host_functions = was_in_host_function_; }

const Result<Devices>& devices() {
  static const auto* const found = new auto(find_devices());
  return *found;
}

Server::Server(std::unique_ptr<backend::Backend> backend, int index)
    : backend_(std::move(backend)),
      properties_(backend_->properties()),
      index_(index),
      pools_{{{*this, *backend_, MemoryKind::Device},
              {*this, *backend_, MemoryKind::Pinned},
              {*this, *backend_, MemoryKind::Managed}}} {
  hold_across_fork(mutex_);
}

LaunchError Server::locate(LaunchError error, const KernelState* kernel) const {
  error.device = properties_.name;
  if (kernel) error.kernel = short_name(kernel->signature->name);
  return error;
}

LaunchResult<> Server::check() const {
  const KernelFault* fault = backend_->fault();
  if (!fault) return {};
  backend_->flush_output();  // What the kernel printed may explain its fault.
  return IoError::Execution{*fault};
}

LaunchResult<> Server::check(const StreamState& stream) const {
  if (stream.queue && stream.epoch != epoch_)
    return IoError::InvalidHandle{"the stream is from before the device was reset; create a new one"};
  return {};
}

LaunchResult<> Server::check(const detail::Access& access) const {
  const Block* block = access.region.block;
  if (!block) {
    // Memory that is not the pool's, but that a reset takes away, has the epoch plus 1 as its generation.
    if (access.region.generation == 0 || access.region.generation == epoch_ + 1) return {};
    return IoError::InvalidHandle{"the variable or graph is from before the device was reset; get it again"};
  }
  if (const Server& owner = block->pool.server(); &owner != this) {
    return IoError::InvalidHandle{
        formatted("the buffer belongs to {}; copy it to this device through the host", owner.properties_.name)};
  }
  if (block->generation != access.region.generation)
    return IoError::InvalidHandle{"the view's buffer has been freed; keep the buffer for as long as its views"};
  if (block->segment->before_reset)
    return IoError::InvalidHandle{"the buffer is from before the device was reset; allocate a new one"};
  return {};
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

// Streams

LaunchResult<std::shared_ptr<StreamState>> Server::create_stream(int priority) {
  const std::lock_guard lock(mutex_);
  HEDDLE_TRY(check());
  LaunchResult<std::shared_ptr<backend::Queue>> queue = backend_->create_queue(priority);
  if (!queue) return locate(queue.error());
  if (queues_.size() == queues_.capacity()) unfinished_work();  // Forgets those that are gone.
  auto stream = std::make_shared<StreamState>(StreamState{*this, *queue, epoch_});
  queues_.push_back({stream, *queue});
  return stream;
}

void Server::forgo_batching(StreamState& stream) {
  const std::lock_guard lock(mutex_);
  stream.queue->forgo_batching();
}

LaunchResult<> Server::submit(StreamState& stream, std::span<const Operation> operations) {
  {
    const std::lock_guard lock(mutex_);
    HEDDLE_TRY(check(stream));
    for (const Operation& operation : operations) {
      // A host function is how a program learns of a fault without waiting.
      if (!std::holds_alternative<HostCall>(operation.action))
        if (auto healthy = check(); !healthy) return locate(healthy.error(), kernel_of(operation));
      for (const detail::Access& access : operation.accesses)
        if (auto valid = check(access); !valid) return locate(valid.error(), kernel_of(operation));
    }
    for (auto next = operations.begin(); next != operations.end();) {
      const auto first = next++;
      if (stream.queue && kernel_of(*first)) next = std::find_if_not(next, operations.end(), kernel_of);
      auto taken = stream.queue ? enqueue(stream, {first, next}) : record(*stream.recording, *first);
      if (!taken) return locate(taken.error(), next == first + 1 ? kernel_of(*first) : nullptr);
    }
  }
  throttle(stream);
  return {};
}

LaunchResult<> Server::enqueue(StreamState& stream, std::span<const Operation> run) {
  for (const Operation& operation : run) {
    for (const auto& [region, writes] : operation.accesses) {
      if (!region.block) continue;
      HEDDLE_TRY(enqueue_wait(stream, region.block->writer));
      if (writes)
        for (const Use& reader : region.block->readers) HEDDLE_TRY(enqueue_wait(stream, reader));
    }
  }
  LaunchResult<> queued = is_profiling()    ? enqueue_timed(stream, run)
                          : run.size() == 1 ? enqueue_action(*stream.queue, run.front())
                                            : enqueue_launches(*stream.queue, run);
  // After a failure, a part of the run may still use its buffers.
  for (const Operation& operation : run)
    for (const auto& [region, writes] : operation.accesses)
      if (region.block) note_access(*region.block, writes, stream.queue);
  return queued;
}

LaunchResult<> Server::enqueue_launches(backend::Queue& queue, std::span<const Operation> launches) {
  std::vector<backend::Launch> all;
  all.reserve(launches.size());
  for (const Operation& operation : launches) {
    const LaunchResult<backend::Launch> valid = validated(std::get<KernelLaunch>(operation.action));
    if (!valid) return locate(valid.error(), kernel_of(operation));
    all.push_back(*valid);
  }
  return queue.launch_all(all);
}

LaunchResult<> Server::enqueue_action(backend::Queue& queue, const Operation& operation) {
  if (const auto* launch = std::get_if<KernelLaunch>(&operation.action)) {
    const LaunchResult<backend::Launch> valid = validated(*launch);
    return valid ? queue.launch(*valid) : valid.error();
  }
  if (const auto* copy = std::get_if<backend::Copy>(&operation.action)) return queue.copy(*copy);
  if (const auto* fill = std::get_if<backend::Fill>(&operation.action)) return queue.fill(*fill);
  if (const auto* call = std::get_if<backend::NativeCall>(&operation.action)) return queue.submit_native(*call);
  if (const auto* call = std::get_if<HostCall>(&operation.action))
    return queue.call([this, function = *call] { run_host_function(function); });
  return {};
}

LaunchResult<backend::Launch> Server::validated(const KernelLaunch& launch) {
  const LaunchResult<backend::Function*> found = function(*launch.kernel);
  if (!found) return found.error();
  const LaunchConfig& config = launch.config;
  if (const auto error = validate(config, properties_.limits, (*found)->attributes)) return *error;
  return backend::Launch{*found, narrowed(config.grid), narrowed(config.block),
                         static_cast<std::uint32_t>(config.shared_bytes), launch.arguments};
}

LaunchResult<> Server::record(Recording& recording, Operation operation) {
  // This would only part launches that a back end could take together, and each graph gets its own check for a reset.
  const auto is_tracked = [](const detail::Access& access) { return access.region.block != nullptr; };
  if (std::holds_alternative<std::monostate>(operation.action) && std::ranges::none_of(operation.accesses, is_tracked))
    return {};
  const auto keep = [&]<class T>(std::span<const T>& items) {
    const auto copy = std::make_shared<const std::vector<T>>(items.begin(), items.end());
    recording.storage.push_back(copy);
    items = *copy;
  };
  if (auto* launch = std::get_if<KernelLaunch>(&operation.action)) {
    HEDDLE_TRY(validated(*launch));
    keep(launch->arguments);
    recording.storage.push_back(launch->kernel->module->shared_from_this());
  }
  keep(operation.accesses);
  recording.operations.push_back(std::move(operation));
  return {};
}

Recording Server::recorded(const StreamState& recorder) {
  const std::lock_guard lock(mutex_);
  Recording recording = *recorder.recording;
  const auto until_reset = std::make_shared<detail::Access>(detail::Access{{nullptr, 0, nullptr, epoch_ + 1}});
  recording.operations.push_back({{}, {until_reset.get(), 1}});
  recording.storage.push_back(until_reset);
  return recording;
}

LaunchResult<> Server::enqueue_wait(StreamState& stream, const Use& work) {
  const Use& awaited = stream.last_awaited;
  if (work.precedes(stream.queue.get()) || (awaited.queue == work.queue && awaited.position >= work.position))
    return {};
  HEDDLE_TRY(stream.queue->wait_for(work.queue, work.position));
  stream.last_awaited = work;
  return {};
}

LaunchResult<> Server::order_after(StreamState& stream, const Use& work) {
  const std::lock_guard lock(mutex_);
  HEDDLE_TRY(check(stream));
  // A wait for this stream will do.
  if (work.queue) work.queue->acknowledge(work.position);
  return enqueue_wait(stream, work);
}

LaunchResult<EventState> Server::mark(StreamState& stream, bool timed) {
  std::unique_lock lock(mutex_);
  HEDDLE_TRY(check(stream));
  auto timestamp = stream.queue->mark(timed);
  if (!timestamp) return locate(timestamp.error());
  EventState event{*this, {stream.queue, stream.queue->position()}, std::move(*timestamp)};
  lock.unlock();
  throttle(stream);
  return event;
}

void Server::run_host_function(const HostCall& function) {
  runs_host_functions = true;
  try {
    (*function)(outcome());
  } catch (const std::exception& exception) {
    log(LogLevel::Notice, formatted("a host function threw an exception: {}", exception.what()));
  } catch (...) {
    log(LogLevel::Notice, "a host function threw an exception");
  }
}

std::vector<Use> Server::unfinished_work() {
  std::vector<Use> work;
  std::erase_if(queues_, [&](const OpenQueue& open) {
    const backend::Position position = open.queue->position();
    if (open.queue->reached(position)) return open.stream.expired();
    work.push_back({open.queue, position});
    return false;
  });
  return work;
}

LaunchResult<> Server::wait_until_idle(std::unique_lock<std::mutex>& lock) {
  for (std::vector<Use> work = unfinished_work(); !work.empty(); work = unfinished_work())
    HEDDLE_TRY(wait_unlocked(lock, work));
  return {};
}

Result<> Server::outcome() {
  backend_->flush_output();
  if (const KernelFault* fault = backend_->fault()) return *fault;
  return {};
}

Result<> Server::wait(std::span<const Use> work) {
  HEDDLE_TRY(wait_for_all(work));
  if (may_have_garbage_.load(std::memory_order_relaxed)) collect();
  return outcome();
}

Result<> Server::synchronize() {
  std::unique_lock lock(mutex_);
  for (const OpenQueue& open : queues_) open.queue->acknowledge(open.queue->position());
  const std::vector<Use> work = unfinished_work();
  lock.unlock();
  // On a GPU this one wait also takes in the streams' work, unless some of that is still on the host.
  const LaunchResult<> foreign = runs_host_functions ? LaunchResult<>() : backend_->wait_for_foreign_work();
  HEDDLE_TRY(wait_for_all(work));
  HEDDLE_TRY(foreign);
  return wait({});
}

void Server::collect() {
  std::vector<std::shared_ptr<const void>> owners;  // Dropped after the lock.
  const std::lock_guard lock(mutex_);
  for (MemoryPool& pool : pools_) pool.trim_if_due();
  retired_.remove_if([&](const RetiredModule& retired) {
    if (!std::ranges::all_of(retired.work, &Use::ended)) return false;
    owners.push_back(retired.owner);
    return true;
  });
  may_have_garbage_ = !retired_.empty() || std::ranges::any_of(pools_, &MemoryPool::trim_due);
}

Result<> Server::reset() {
  std::unique_lock lock(mutex_);
  HEDDLE_TRY(wait_until_idle(lock));
  backend_->flush_output();
  collect_timings_before_reset();
  queues_.clear();
  modules_.clear();
  variables_.clear();
  for (RetiredModule& retired : retired_) retired.module = nullptr;
  for (MemoryPool& pool : pools_) pool.reset();
  ++epoch_;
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
    if (pending.empty() || runs_host_functions) break;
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

LaunchResult<> Server::prefetch(StreamState& stream, std::span<const std::byte> memory, const Server* to) {
  std::unique_lock lock(mutex_);
  HEDDLE_TRY(check());
  HEDDLE_TRY(check(stream));
  HEDDLE_TRY(backend_->prefetch(*stream.queue, memory, to ? to->backend_.get() : nullptr));
  lock.unlock();
  throttle(stream);
  return {};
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
  unfinished_work();  // A GPU frees nothing while it takes a kernel to be running.
  for (MemoryPool& pool : pools_) pool.trim();
}

// Code

LaunchResult<backend::Module*> Server::load(ModuleState& module) {
  std::unique_ptr<backend::Module>& slot = modules_[&module];
  if (!slot) {
    module.was_loaded = true;
    auto loaded = backend_->load(module.image);
    if (!loaded) return loaded.error();
    for (const backend::Variable& variable : (*loaded)->variables())
      if (const ManagedVariable* managed = as_managed(module, variable))
        HEDDLE_TRY((*loaded)->bind(variable, managed->storage));
    slot = std::move(*loaded);
    for (const backend::Variable& variable : slot->variables()) {
      const std::span<std::byte> memory = memory_of(module, variable);
      if (!memory.empty()) variables_[memory.data()] = {memory, as_managed(module, variable) != nullptr, &module};
    }
  }
  return slot.get();
}

LaunchResult<backend::Function*> Server::function(const KernelState& kernel) {
  const LaunchResult<backend::Module*> module = load(*kernel.module);
  if (!module) return module.error();
  return (*module)->function(kernel.index);
}

LaunchResult<KernelAttributes> Server::attributes(const KernelState& kernel) {
  const std::lock_guard lock(mutex_);
  const LaunchResult<backend::Function*> found = function(kernel);
  if (!found) return locate(found.error(), &kernel);
  return (*found)->attributes;
}

LaunchResult<> Server::allow_shared_bytes(const KernelState& kernel, std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  const LaunchResult<backend::Function*> found = function(kernel);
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
  const LaunchResult<backend::Module*> loaded = load(module);
  if (!loaded) return locate(loaded.error());
  const std::span<const backend::Variable> variables = (*loaded)->variables();
  std::vector<const char*> symbols;
  for (const backend::Variable& variable : variables) symbols.push_back(variable.name);
  const LaunchResult<std::size_t> index = find_symbol(symbols, name);
  if (!index) return index.error();
  const std::span<std::byte> memory = memory_of(module, variables[*index]);
  return detail::Region{memory.data(), memory.size(), nullptr, epoch_ + 1};
}

LaunchResult<std::vector<std::span<std::byte>>> Server::variables(ModuleState& module) {
  const std::lock_guard lock(mutex_);
  const LaunchResult<backend::Module*> loaded = load(module);
  if (!loaded) return locate(loaded.error());
  std::vector<std::span<std::byte>> all;
  for (const backend::Variable& variable : (*loaded)->variables()) all.push_back(memory_of(module, variable));
  return all;
}

LaunchResult<std::string> Server::fingerprint(const KernelState& kernel) {
  const std::lock_guard lock(mutex_);
  if (const LaunchResult<backend::Function*> found = function(kernel); !found) return locate(found.error(), &kernel);
  return modules_[kernel.module]->fingerprint(kernel.index);
}

const Server::LoadedVariable* Server::loaded_variable_around(const void* pointer) const {
  const auto next = variables_.upper_bound(pointer);
  if (next == variables_.begin()) return nullptr;
  const LoadedVariable& variable = std::prev(next)->second;
  return pointer < variable.memory.data() + variable.memory.size() ? &variable : nullptr;
}

std::optional<Server::LoadedVariable> Server::variable_around(const void* pointer) {
  const std::lock_guard lock(mutex_);
  const LoadedVariable* variable = loaded_variable_around(pointer);
  return variable ? std::optional(*variable) : std::nullopt;
}

void Server::unload(const ModuleState& module) {
  {
    const std::lock_guard lock(mutex_);
    auto loaded = modules_.extract(&module);
    if (!loaded) return;
    std::erase_if(variables_, [&](const auto& entry) { return entry.second.module == &module; });
    retired_.push_back({module.owner, module.managed, std::move(loaded.mapped()), unfinished_work()});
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
