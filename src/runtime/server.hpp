#pragma once

#include <mutex>

#include "heddle/stream.hpp"
#include "runtime/busy_queues.hpp"
#include "runtime/loaded_modules.hpp"
#include "runtime/memory_pool.hpp"
#include "runtime/operation.hpp"

namespace heddle::runtime {

class Tracer;
struct Track;

/// What a stream's host function threw, until a wait for the stream reports it.
struct Thrown {
  std::mutex mutex;
  std::optional<IoError::Unknown> error;
};

struct StreamOptions {
  int priority = 0;
  bool may_batch = true;  ///< See backend::Queue::forgo_batching.
  /// Whether it is one of the streams that Server::order_after_blocking and Server::blocking_work take in.
  bool is_blocking = false;
};

/// The server's lock guards what changes.
struct StreamState {
  static const std::shared_ptr<StreamState>& of(const Stream& stream) { return stream.state_; }
  static Stream handle(std::shared_ptr<StreamState> state) { return Stream(std::move(state)); }

  Server& server;
  std::shared_ptr<backend::Queue> queue;  ///< Null for a recorder.
  std::uint64_t epoch = 0;
  std::optional<Recording> recording = std::nullopt;
  std::shared_ptr<BusyQueues::Member> member = nullptr;
  Use last_awaited = {};
  std::shared_ptr<Thrown> thrown = std::make_shared<Thrown>();
  std::shared_ptr<Track> track = nullptr;
};

struct EventState {
  Server& server;
  Use work;
  std::shared_ptr<const backend::Timestamp> timestamp;
  std::uint64_t epoch;
};

/// Owns one device's queues, memory and modules, and checks all that goes to its back end. Any thread may call it.
/// It never waits for the device, and never runs or destroys the user's code, while it holds its lock.
class Server {
 public:
  Server(std::unique_ptr<backend::Backend> backend, int index);

  int index() const { return index_; }
  const DeviceProperties& properties() const { return properties_; }
  LaunchResult<> check() const;
  /// Adds the names of the device and the kernel.
  LaunchError locate(LaunchError error, const KernelState* kernel = nullptr) const;

  bool can_access(const Server& peer) const { return &peer != this && backend_->can_access(*peer.backend_); }
  LaunchResult<> enable_access(Server& peer);
  LaunchResult<void*> native_handle();

  // Giving work to streams, which submission.cpp defines

  LaunchResult<Stream> create_stream(const StreamOptions& options);
  /// Queues or records `operations`. If their buffers are not all valid, it takes none of them.
  LaunchResult<> submit(StreamState& stream, std::span<const Operation> operations);
  LaunchResult<> prefetch(StreamState& stream, std::span<const std::byte> memory, const Server* to);
  LaunchResult<> order_after(StreamState& stream, const Use& work);
  /// Orders `stream` after what the blocking streams have been given. It must be the same stream at every call.
  LaunchResult<> order_after_blocking(StreamState& stream);
  LaunchResult<EventState> mark(StreamState& stream, bool timed);
  /// See Stream::native_handle.
  LaunchResult<void*> native_handle(StreamState& stream);
  /// Adds what `recorder` has been given so far to `recording`.
  void append(Recording& recording, const std::shared_ptr<StreamState>& recorder);
  /// Makes `recording` invalid from the next reset on.
  void finish(Recording& recording);

  // Waiting

  /// What the blocking streams have been given, but for some that has ended.
  std::vector<Use> blocking_work();
  Result<> wait(std::span<const Use> work);
  /// The same for work of `epoch`, which does not pass for a success once a reset has cleared its fault.
  Result<> wait(std::span<const Use> work, std::uint64_t epoch);
  Result<> synchronize();
  Result<> reset();

  // Profiling, which tracer.cpp defines

  void name_stream(StreamState& stream, std::string_view name);
  /// Hands the timed work that has ended to the profiles, and returns the rest.
  std::vector<Use> collect_timings();

  // Memory

  LaunchResult<detail::Region> allocate(std::size_t bytes, MemoryKind kind, const StreamState* stream);
  void release(Block& block);
  // The back end says what these three mean.
  bool watches_allocations() const { return backend_->watches_allocations(); }
  std::shared_ptr<const void> open_to_host() { return backend_->open_to_host(); }
  void let_stay(const detail::Region& buffer);
  LaunchResult<std::shared_ptr<const void>> pin(std::span<std::byte> memory);
  std::optional<MemoryRange> memory_at(const void* pointer);
  /// The same, but never the pool's own, of which the driver cannot tell what has been freed.
  std::optional<MemoryRange> foreign_memory_at(const void* pointer);
  void advise(std::span<const std::byte> memory, MemoryAdvice advice, const Server* about);
  /// Whether any of `words` is an address in the pools.
  bool holds_any(std::span<const std::uintptr_t> words);
  std::uint64_t free_bytes();
  /// Waits until the device is idle. No work may be using the buffer when it is dropped.
  LaunchResult<os::ShareToken> share(const detail::Region& buffer);
  LaunchResult<os::SharedRange> open_shared(const os::ShareToken& token);
  PoolStatistics pool_statistics(MemoryKind kind);
  void set_pool_limit(std::uint64_t bytes, MemoryKind kind);
  void trim_pools();

  // Code

  LaunchResult<KernelAttributes> attributes(const KernelState& kernel);
  LaunchResult<> allow_shared_bytes(const KernelState& kernel, std::uint64_t bytes);
  LaunchResult<detail::Region> variable(ModuleState& module, std::string_view name);
  /// The memory of each of the module's variables.
  LaunchResult<std::vector<std::span<std::byte>>> variables(ModuleState& module);
  /// See backend::Module::fingerprint.
  LaunchResult<std::string> fingerprint(const KernelState& kernel);
  /// The variable that `pointer` is within. Kernels can give out the address of any in a module that is loaded.
  std::optional<LoadedVariable> variable_around(const void* pointer);
  /// Unloads it once the work that is now queued has ended.
  void unload(const ModuleState& module);
  KernelResources kernel_resources();
  LaunchResult<> set_kernel_resources(const KernelResources& resources);

 private:
  // These need the lock.
  MemoryPool& pool(MemoryKind kind) { return pools_[static_cast<std::size_t>(kind)]; }
  LaunchResult<> check(const StreamState& stream) const;
  /// The same, for a stream that is about to be given work.
  LaunchResult<> admit(StreamState& stream);
  LaunchResult<> check(const detail::Access& access) const;
  LaunchResult<backend::Launch> validated(const KernelLaunch& launch);
  /// `run` is one operation, or several launches.
  LaunchResult<> enqueue(StreamState& stream, std::span<const Operation> run);
  LaunchResult<> enqueue_launches(backend::Queue& queue, std::span<const Operation> launches);
  LaunchResult<> enqueue_action(backend::Queue& queue, const Operation& operation);
  LaunchResult<> enqueue_timed(StreamState& stream, std::span<const Operation> run);
  Tracer& tracer();
  void collect_timings_before_reset();
  LaunchResult<> record(Recording& recording, Operation operation);
  LaunchResult<> enqueue_wait(StreamState& stream, const Use& work);
  LaunchResult<> wait_until_idle(std::unique_lock<std::mutex>& lock);

  void run_host_function(const HostCall& function);
  /// What a wait ends with: kernels' output is printed, and any fault returned.
  Result<> outcome();
  /// Gives back what was waiting for work to end.
  void collect();

  const std::unique_ptr<backend::Backend> backend_;
  const DeviceProperties& properties_;
  const int index_;

  std::mutex mutex_;
  std::uint64_t epoch_ = 0;  ///< The number of resets.
  std::atomic<std::uint64_t> epoch_after_last_fault_ = 0;
  std::array<MemoryPool, 3> pools_;
  BusyQueues busy_;
  LoadedModules modules_;
  std::atomic<bool> may_have_garbage_ = false;
  std::shared_ptr<Tracer> tracer_;
};

bool in_host_function();

/// Lets a host function wait while it lives. What it waits for must need no host function.
class WaitingAllowed {
 public:
  WaitingAllowed();
  WaitingAllowed(const WaitingAllowed&) = delete;
  WaitingAllowed& operator=(const WaitingAllowed&) = delete;
  ~WaitingAllowed();

 private:
  bool was_in_host_function_;
};

// devices.cpp defines these.

struct Devices {
  std::vector<std::unique_ptr<Server>> servers;  ///< Best first.
  std::string reason;
};

/// Looks for the devices on first use. They are never destroyed.
const Result<Devices>& devices();

inline Server& server_of(Device device) { return *devices()->servers[device.index()]; }

}  // namespace heddle::runtime
