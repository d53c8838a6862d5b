// How a server checks, and queues or records, the work that its streams are given.
#include <algorithm>

#include "core/format.hpp"
#include "runtime/fault_lock.hpp"
#include "runtime/profiling/sessions.hpp"
#include "runtime/server.hpp"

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

void throttle(const StreamState& stream) {
  if (stream.queue && !runs_host_functions) stream.queue->throttle();
}

}  // namespace

bool in_host_function() { return runs_host_functions; }

WaitingAllowed::WaitingAllowed() : was_in_host_function_(std::exchange(runs_host_functions, false)) {}
WaitingAllowed::~WaitingAllowed() { runs_host_functions = was_in_host_function_; }

LaunchResult<> Server::check() const {
  if (!backend_->fault()) [[likely]]
    return {};
  const std::optional<KernelFault> fault = fault_of(*backend_);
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

LaunchResult<Stream> Server::create_stream(const StreamOptions& options) {
  const std::lock_guard lock(mutex_);
  HEDDLE_TRY(check());
  const LaunchResult<std::shared_ptr<backend::Queue>> queue = backend_->create_queue(options.priority);
  if (!queue) return locate(queue.error());
  if (!options.may_batch) (*queue)->forgo_batching();
  auto member =
      std::make_shared<BusyQueues::Member>(BusyQueues::Member{*queue, options.is_blocking, watches_allocations()});
  return StreamState::handle(
      std::make_shared<StreamState>(StreamState{*this, *queue, epoch_, std::nullopt, std::move(member)}));
}

LaunchResult<> Server::admit(StreamState& stream) {
  HEDDLE_TRY(check(stream));
  if (stream.member) busy_.note(stream.member);
  return {};
}

LaunchResult<void*> Server::native_handle(StreamState& stream) {
  std::unique_lock lock(mutex_);
  HEDDLE_TRY(admit(stream));
  stream.member->stays_listed = true;
  lock.unlock();
  return stream.queue->native_handle();
}

LaunchResult<> Server::submit(StreamState& stream, std::span<const Operation> operations) {
  {
    const std::lock_guard lock(mutex_);
    HEDDLE_TRY(admit(stream));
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
  const LaunchResult<backend::Function*> found = modules_.function(*launch.kernel);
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
    if (items.empty()) return;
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

// A recorder only ever adds to its storage.
void Server::append(Recording& recording, const std::shared_ptr<StreamState>& recorder) {
  const std::lock_guard lock(mutex_);
  const std::vector<Operation>& operations = recorder->recording->operations;
  recording.operations.insert(recording.operations.end(), operations.begin(), operations.end());
  recording.storage.push_back(recorder);
}

void Server::finish(Recording& recording) {
  const std::lock_guard lock(mutex_);
  const auto until_reset = std::make_shared<detail::Access>(detail::Access{{nullptr, 0, nullptr, epoch_ + 1}});
  recording.operations.push_back({{}, {until_reset.get(), 1}});
  recording.storage.push_back(until_reset);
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
  HEDDLE_TRY(admit(stream));
  // A wait for this stream will do.
  if (work.queue) work.queue->acknowledge(work.position);
  return enqueue_wait(stream, work);
}

LaunchResult<> Server::order_after_blocking(StreamState& stream) {
  if (!busy_.has_blocking()) return {};
  const std::lock_guard lock(mutex_);
  busy_.drop_idle();
  HEDDLE_TRY(admit(stream));
  for (const std::shared_ptr<BusyQueues::Member>& other : busy_.members()) {
    if (!other->is_blocking) continue;
    const backend::Position position = other->queue->position();
    if (position == other->followed) continue;
    other->queue->acknowledge(position);
    HEDDLE_TRY(enqueue_wait(stream, {other->queue, position}));
    other->followed = position;
  }
  return {};
}

LaunchResult<> Server::prefetch(StreamState& stream, std::span<const std::byte> memory, const Server* to) {
  std::unique_lock lock(mutex_);
  HEDDLE_TRY(check());
  HEDDLE_TRY(admit(stream));
  HEDDLE_TRY(backend_->prefetch(*stream.queue, memory, to ? to->backend_.get() : nullptr));
  lock.unlock();
  throttle(stream);
  return {};
}

LaunchResult<EventState> Server::mark(StreamState& stream, bool timed) {
  std::unique_lock lock(mutex_);
  HEDDLE_TRY(admit(stream));
  auto timestamp = stream.queue->mark(timed);
  if (!timestamp) return locate(timestamp.error());
  EventState event{*this, {stream.queue, stream.queue->position()}, std::move(*timestamp), epoch_};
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

}  // namespace heddle::runtime
