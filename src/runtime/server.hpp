#pragma once

#include <mutex>
#include <unordered_map>

#include "heddle/stream.hpp"
#include "runtime/memory_pool.hpp"
#include "runtime/module_state.hpp"
#include "runtime/operation.hpp"

namespace heddle::runtime {

class Tracer;
struct Track;

/// What a stream's host function threw, until a wait for the stream reports it.
struct Thrown {
  std::mutex mutex;
  std::optional<IoError::Unknown> error;
};

/// The server's lock guards what changes.
struct StreamState {
  static StreamState& of(const Stream& stream) { return *stream.state_; }

  Server& server;
  std::shared_ptr<backend::Queue> queue;  ///< Null for a recorder.
  std::uint64_t epoch = 0;
  std::optional<Recording> recording = std::nullopt;
  Use last_awaited = {};
  std::shared_ptr<Thrown> thrown = std::make_shared<Thrown>();
  std::shared_ptr<Track> track = nullptr;
};

struct EventState {
  Server& server;
  Use work;
  std::shared_ptr<const backend::Timestamp> timestamp;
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

  // Streams

  LaunchResult<std::shared_ptr<StreamState>> create_stream(int priority);
  /// See backend::Queue::forgo_batching.
  void forgo_batching(StreamState& stream);
  /// Queues or records `operations`. If their buffers are not all valid, it takes none of them.
  LaunchResult<> submit(StreamState& stream, std::span<const Operation> operations);
  LaunchResult<> order_after(StreamState& stream, const Use& work);
  LaunchResult<EventState> mark(StreamState& stream, bool timed);
  Recording recorded(const StreamState& recorder);
  Result<> wait(std::span<const Use> work);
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
  LaunchResult<> prefetch(StreamState& stream, std::span<const std::byte> memory, const Server* to);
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
  struct LoadedVariable {
    std::span<std::byte> memory;
    bool is_managed;
    const ModuleState* module;
  };
  /// The variable that `pointer` is within. Kernels can give out the address of any in a module that is loaded.
  std::optional<LoadedVariable> variable_around(const void* pointer);
  /// Unloads it once the work that is now queued has ended.
  void unload(const ModuleState& module);
  KernelResources kernel_resources();
  LaunchResult<> set_kernel_resources(const KernelResources& resources);

 private:
  struct OpenQueue {
    std::weak_ptr<StreamState> stream;
    std::shared_ptr<backend::Queue> queue;
  };
  struct RetiredModule {
    std::shared_ptr<const void> owner;
    std::vector<ManagedVariable> managed;
    std::unique_ptr<backend::Module> module;
    std::vector<Use> work;
  };

  // These need the lock.
  MemoryPool& pool(MemoryKind kind) { return pools_[static_cast<std::size_t>(kind)]; }
  LaunchResult<> check(const StreamState& stream) const;
  LaunchResult<> check(const detail::Access& access) const;
  LaunchResult<backend::Module*> load(ModuleState& module);
  LaunchResult<backend::Function*> function(const KernelState& kernel);
  LaunchResult<backend::Launch> validated(const KernelLaunch& launch);
  /// `run` is one operation, or several launches.
  LaunchResult<> enqueue(StreamState& stream, std::span<const Operation> run);
  LaunchResult<> enqueue_launches(backend::Queue& queue, std::span<const Operation> launches);
  LaunchResult<> enqueue_action(backend::Queue& queue, const Operation& operation);
  LaunchResult<> enqueue_timed(StreamState& stream, std::span<const Operation> run);
  Tracer& tracer();
  void collect_timings_before_reset();
  const LoadedVariable* loaded_variable_around(const void* pointer) const;
  LaunchResult<> record(Recording& recording, Operation operation);
  LaunchResult<> enqueue_wait(StreamState& stream, const Use& work);
  std::vector<Use> unfinished_work();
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
  std::array<MemoryPool, 3> pools_;
  std::vector<OpenQueue> queues_;
  std::unordered_map<const ModuleState*, std::unique_ptr<backend::Module>> modules_;
  std::map<const void*, LoadedVariable> variables_;
  std::list<RetiredModule> retired_;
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

struct Devices {
  std::vector<std::unique_ptr<Server>> servers;  ///< Best first.
  std::string reason;
};

/// Looks for the devices on first use. They are never destroyed.
const Result<Devices>& devices();

inline Server& server_of(Device device) { return *devices()->servers[device.index()]; }

}  // namespace heddle::runtime
