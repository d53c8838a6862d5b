// A stand-in for NVIDIA's driver, with an H100's limits and its answers to misuse. It is for tests alone.
//
// It is as awkward as a driver may be: the host cannot touch device memory, and queued work runs only when it is waited
// for, and a free waits for every kernel. It runs no PTX: kernels do nothing, except those of `prepare`, which it knows
// by name.
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "backend/nvidia/driver_types.hpp"
#include "control.hpp"

namespace cu = heddle::nvidia::cu;
using heddle::stand_in::Control;

namespace {

using cu::Status;
using std::size_t;

constexpr Status kIllegalAddress{700}, kContextDestroyed{709};
constexpr size_t kMemoryBytes = size_t{80} << 30;

int setting(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value ? static_cast<int>(std::strtol(value, nullptr, 10)) : otherwise;
}

Control& control() {
  static const char* const lacks = std::getenv("STAND_IN_LACKS");
  static auto* const instance = new Control{setting("STAND_IN_DEVICES", 1),
                                            setting("STAND_IN_CAPABILITY", 90),
                                            setting("STAND_IN_VERSION", 13000),
                                            setting("STAND_IN_INIT", 0),
                                            setting("STAND_IN_PTX", 90),
                                            setting("STAND_IN_FAIL", 0),
                                            setting("STAND_IN_FAILURE", 999),
                                            setting("STAND_IN_CUBINS", 0) != 0,
                                            setting("STAND_IN_WSL", 0) != 0,
                                            lacks ? lacks : "",
                                            ""};
  return *instance;
}

void require(bool condition, Status otherwise = Status::InvalidValue) {
  if (!condition) throw otherwise;
}

void require_proper(bool condition, Status otherwise) {
  control().misuses += !condition;
  require(condition, otherwise);
}

struct Context {
  int references = 0;
  bool active = false;
  Status fault = Status::Success;
  bool has_peer = false;
};

struct Object {
  virtual ~Object() = default;
  Context* context = nullptr;
};

size_t allocated_bytes = 0;

struct Memory : Object {
  Memory(size_t bytes, cu::MemoryType type, std::byte* address, std::byte* contents)
      : bytes(bytes), type(type), address(address), contents(contents) {}
  ~Memory() override {
    if (is_registered) {
      if (contents != address) munmap(address, bytes);
      return;
    }
    allocated_bytes -= bytes;
    munmap(address, bytes);
    if (contents != address) munmap(contents, bytes);
  }
  size_t bytes;
  cu::MemoryType type;
  std::byte *address, *contents;
  bool is_registered = false, is_managed = false;
  Memory* alias = nullptr;  ///< Where kernels find it instead.
};

struct Kernel {
  std::string name;
  Context* context;
  size_t parameters;
  int registers;
  unsigned dynamic_shared_bytes = 48 << 10;
};

struct Module : Object {
  std::string ptx;
  std::map<std::string, Kernel> kernels;
  std::map<std::string, Memory*> variables;
};

/// Thrown by a kernel that is still polling. The call that waits for it lets other threads in, and starts again.
struct Polling {};

struct Work {
  std::deque<std::function<void()>> pending;
  size_t queued = 0, done = 0, ticks = 0;

  void add(std::function<void()> step) {
    pending.push_back(std::move(step));
    ++queued;
    ++control().pending;
  }
  void run_until(size_t count) {
    for (; done < count; ++done) {
      pending.front()();
      pending.pop_front();
      --control().pending;
    }
  }
  /// Each question lets one more step run.
  void query(size_t count) {
    if (done >= count) return;
    try {
      run_until(done + 1);
    } catch (Polling) {  // NOLINT(bugprone-empty-catch): the answer is the same.
    }
    throw Status::NotReady;
  }
};

struct Stream : Object {
  std::shared_ptr<Work> work = std::make_shared<Work>();
};

struct Event : Object {
  bool timed = false;
  std::shared_ptr<Work> work;
  size_t count = 0;
  std::shared_ptr<size_t> ticks;
};

struct Graph : Object {
  std::vector<std::function<void()>> nodes;
  const Graph* source = nullptr;  ///< Of an executable graph.
};

struct State {
  std::mutex mutex;
  pid_t initialised_in = 0;
  std::atomic<bool> has_shut_down = false;
  std::map<int, Context> contexts;
  std::map<const void*, std::unique_ptr<Object>> objects;
  std::vector<std::shared_ptr<Work>> work;  ///< Of each stream, destroyed or not.
};

State& state() {
  static auto* const instance = new State;
  return *instance;
}

thread_local Context* context_stack[8];
thread_local int context_depth = 0;

Context& current() {
  require_proper(context_depth > 0, Status::InvalidContext);
  return *context_stack[context_depth - 1];
}

void check_health() { require(current().fault == Status::Success, current().fault); }

template <class T>
T* keep(std::unique_ptr<T> object, const void* handle = nullptr) {
  T* const kept = object.get();
  kept->context = &current();
  state().objects[handle ? handle : kept] = std::move(object);
  ++control().live;
  return kept;
}

template <class T, class Handle>
T& create(Handle* handle) {
  T* const object = keep(std::make_unique<T>());
  *handle = reinterpret_cast<Handle>(object);
  return *object;
}

template <class T>
T& find_anywhere(const void* handle) {
  const auto found = state().objects.find(handle);
  T* const object = found == state().objects.end() ? nullptr : dynamic_cast<T*>(found->second.get());
  require_proper(object, Status::InvalidHandle);
  return *object;
}

template <class T>
T& find(const void* handle) {
  T& object = find_anywhere<T>(handle);
  require_proper(object.context == &current(), Status::InvalidHandle);
  return object;
}

template <class T>
void destroy(const void* handle) {
  find<T>(handle);
  state().objects.erase(handle);
  --control().live;
}

/// False if a kernel is still polling.
bool run_all_work() {
  bool polling = false;
  for (const auto& work : state().work) {
    try {
      work->run_until(work->queued);
    } catch (Polling) {
      polling = true;
    }
  }
  return !polling;
}

void finish_all_work() {
  if (!run_all_work()) throw Polling();
  std::erase_if(state().work, [](const auto& work) { return work.use_count() == 1; });
}

/// Returns how many objects it still had.
int deactivate(Context& context) {
  finish_all_work();
  const auto left =
      std::erase_if(state().objects, [&](const auto& entry) { return entry.second->context == &context; });
  control().live -= static_cast<int>(left);
  context = {.references = context.references};
  return static_cast<int>(left);
}

// Memory

std::byte* as_pointer(cu::Address address) { return reinterpret_cast<std::byte*>(address); }

Memory* memory_at(cu::Address address) {
  for (auto entry = state().objects.upper_bound(as_pointer(address)); entry != state().objects.begin();) {
    auto* memory = dynamic_cast<Memory*>((--entry)->second.get());
    if (memory) return as_pointer(address) < memory->address + memory->bytes ? memory : nullptr;
  }
  return nullptr;
}

/// Where the bytes really are.
std::byte* contents(cu::Address address, size_t bytes) {
  const Memory* memory = memory_at(address);
  if (!memory) return as_pointer(address);
  const size_t offset = as_pointer(address) - memory->address;
  require_proper(bytes <= memory->bytes - offset, Status::InvalidValue);
  return memory->contents + offset;
}

/// A context takes some memory itself.
size_t free_bytes() { return kMemoryBytes - (512 << 20) - allocated_bytes; }

std::byte* map(size_t bytes, int protection) {
  void* const start = mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(start != MAP_FAILED, Status::OutOfMemory);
  return static_cast<std::byte*>(start);
}

Memory* allocate(size_t bytes, cu::MemoryType type, bool host_may_touch) {
  require(bytes != 0);
  require(bytes <= free_bytes(), Status::OutOfMemory);
  std::byte* const real = map(bytes, PROT_READ | PROT_WRITE);
  std::byte* const address = host_may_touch ? real : map(bytes, PROT_NONE);
  allocated_bytes += bytes;
  return keep(std::make_unique<Memory>(bytes, type, address, real), address);
}

void release(const void* address) {
  finish_all_work();
  destroy<Memory>(address);
}

void copy(cu::Address to, cu::Address from, size_t bytes, cu::Stream stream) {
  Work& work = *find<Stream>(stream).work;
  work.add(
      [target = contents(to, bytes), source = contents(from, bytes), bytes] { std::memcpy(target, source, bytes); });
  control().pageable_copies += !memory_at(to) || !memory_at(from);
}

// Kernels

Kernel& find_kernel(cu::Function handle) {
  for (const auto& [key, object] : state().objects) {
    auto* module = dynamic_cast<Module*>(object.get());
    if (!module || module->context != &current()) continue;
    for (auto& [name, kernel] : module->kernels) {
      if (&kernel == reinterpret_cast<Kernel*>(handle)) return kernel;
    }
  }
  ++control().misuses;
  throw Status::InvalidHandle;
}

int number_after(const std::string& text, const std::string& mark, int otherwise) {
  const size_t at = text.find(mark);
  return at == text.npos ? otherwise : static_cast<int>(std::strtol(&text[at + mark.size()], nullptr, 10));
}

std::function<void()> prepare(const cu::KernelNode& n) {
  const Kernel& kernel = find_kernel(n.function);
  const size_t threads = size_t{n.block_x} * n.block_y * n.block_z;
  require(threads != 0 && threads <= 1024 && n.block_z <= 64);
  require(n.grid_x && n.grid_y && n.grid_z && n.grid_x <= 0x7fffffff && n.grid_y <= 65535 && n.grid_z <= 65535);
  require(n.shared_bytes <= kernel.dynamic_shared_bytes);
  require(threads * kernel.registers <= 65536, Status::LaunchOutOfResources);
  require(!n.extra && (n.arguments || kernel.parameters == 0));
  for (size_t i = 0; i < kernel.parameters; ++i) require_proper(n.arguments[i], Status::InvalidValue);

  Context* const context = kernel.context;
  if (kernel.name == "crash") return [context] { context->fault = kIllegalAddress; };
  // Each of the others takes an `int*` first.
  std::function<void(int*)> body;
  if (kernel.name == "append") {
    body = [value = *static_cast<int*>(n.arguments[1])](int* log) { log[++log[0]] = value; };
  } else if (kernel.name == "increment") {
    body = [blocks = n.grid_x](int* data) { std::for_each_n(data, blocks, [](int& element) { ++element; }); };
  } else if (kernel.name == "await_flag") {
    body = [](int* flag) {
      if (std::atomic_ref(*flag) == 0) throw Polling();
    };
  } else {
    return [] {};
  }
  return [context, body, data = *static_cast<cu::Address*>(n.arguments[0])] {
    if (!memory_at(data) || memory_at(data)->alias) context->fault = kIllegalAddress;
    if (context->fault == Status::Success) body(reinterpret_cast<int*>(contents(data, sizeof(int))));
  };
}

void queue_kernel(cu::Stream stream, const std::function<void()>& kernel, int ticks) {
  Work* const work = find<Stream>(stream).work.get();
  work->add([=] {
    kernel();
    work->ticks += ticks;
  });
  ++control().launches;
}

namespace api {

void cuInit(unsigned flags) {
  require(flags == 0);
  require(control().init_status == 0, static_cast<Status>(control().init_status));
  require(control().devices > 0, Status::NoDevice);
  state().initialised_in = getpid();
  // What the program set up earlier is destroyed after this.
  std::atexit([] { state().has_shut_down = true; });
}

void cuDriverGetVersion(int* version) { *version = control().version; }
void cuDeviceGetCount(int* count) { *count = control().devices; }

void cuDeviceGet(cu::Device* device, int ordinal) {
  require(ordinal >= 0 && ordinal < control().devices, Status{101});
  *device = ordinal;
}

void cuDeviceGetName(char* name, int size, cu::Device device) {
  std::strncpy(name, ("Stand-in GPU " + std::to_string(device)).c_str(), size);
}

void cuDeviceTotalMem(size_t* bytes, cu::Device) { *bytes = kMemoryBytes; }

void cuDeviceGetAttribute(int* value, cu::DeviceAttribute attribute, cu::Device) {
  const std::map<int, int> h100 = {{1, 1024},
                                   {2, 1024},
                                   {3, 1024},
                                   {4, 64},
                                   {5, 2147483647},
                                   {6, 65535},
                                   {7, 65535},
                                   {8, 49152},
                                   {9, 65536},
                                   {10, 32},
                                   {13, 1980000},
                                   {14, 512},
                                   {16, 132},
                                   {17, 0},
                                   {18, 0},
                                   {20, 0},
                                   {32, 1},
                                   {33, 1},
                                   {34, 0},
                                   {36, 2619000},
                                   {37, 5120},
                                   {38, 52428800},
                                   {39, 2048},
                                   {40, 3},
                                   {41, 1},
                                   {50, 0},
                                   {75, control().capability / 10},
                                   {76, control().capability % 10},
                                   {81, 233472},
                                   {82, 65536},
                                   {83, 1},
                                   {86, 0},
                                   {87, 2},
                                   {88, 0},
                                   {89, !control().is_wsl},
                                   {91, !control().is_wsl},
                                   {97, 232448},
                                   {101, 0},
                                   {106, 32},
                                   {111, 1024}};
  require(h100.contains(static_cast<int>(attribute)));
  *value = h100.at(static_cast<int>(attribute));
}

/// Only the first two GPUs are peers.
void cuDeviceCanAccessPeer(int* can, cu::Device device, cu::Device peer) { *can = device + peer == 1; }

void cuDevicePrimaryCtxRetain(cu::Context* handle, cu::Device device) {
  Context& context = state().contexts[device];
  ++context.references;
  ++control().live;
  context.active = true;
  *handle = reinterpret_cast<cu::Context>(&context);
}

void cuDevicePrimaryCtxRelease(cu::Device device) {
  Context& context = state().contexts[device];
  require_proper(context.references > 0, Status::InvalidContext);
  if (--context.references == 0) {
    const bool was_healthy = context.fault == Status::Success;
    const int left = deactivate(context);
    if (was_healthy) control().misuses += left;
  }
  --control().live;
}

void cuDevicePrimaryCtxReset(cu::Device device) { deactivate(state().contexts[device]); }

void cuCtxPushCurrent(cu::Context context) {
  require_proper(context && context_depth < std::ssize(context_stack), Status::InvalidValue);
  context_stack[context_depth++] = reinterpret_cast<Context*>(context);
}

void cuCtxPopCurrent(cu::Context* context) {
  *context = reinterpret_cast<cu::Context>(&current());
  --context_depth;
}

void cuCtxSynchronize() {
  finish_all_work();
  check_health();
}

void cuCtxSetLimit(cu::Limit limit, size_t bytes) { require(limit != cu::Limit::StackBytes || bytes <= 512 << 10); }

void cuCtxEnablePeerAccess(cu::Context peer, unsigned flags) {
  require_proper(flags == 0 && peer && reinterpret_cast<Context*>(peer) != &current(), Status::InvalidValue);
  require(!std::exchange(current().has_peer, true), Status::PeerAccessAlreadyEnabled);
}

void cuMemGetInfo(size_t* free, size_t* total) {
  *free = free_bytes();
  *total = kMemoryBytes;
}

void cuMemAlloc(cu::Address* address, size_t bytes) {
  *address = cu::address_of(allocate(bytes, cu::MemoryType::Device, false)->address);
}

void cuMemAllocManaged(cu::Address* address, size_t bytes, unsigned flags) {
  require(flags == 1 || flags == 2);
  Memory* const memory = allocate(bytes, cu::MemoryType::Device, true);
  memory->is_managed = true;
  *address = cu::address_of(memory->address);
}

void require_managed(cu::Address address, size_t bytes, cu::Device device) {
  require_proper(bytes != 0 && memory_at(address) && memory_at(address)->is_managed, Status::InvalidValue);
  require_proper(device >= cu::kHost && device < control().devices, Status{101});
  contents(address, bytes);
}

void cuMemPrefetchAsync(cu::Address address, size_t bytes, cu::Device to, cu::Stream stream) {
  require_managed(address, bytes, to);
  find<Stream>(stream).work->add([to] { control().prefetched_to = to; });
}

void cuMemAdvise(cu::Address address, size_t bytes, cu::Advice advice, cu::Device device) {
  require_managed(address, bytes, device);
  control().advice = static_cast<int>(advice);
}

void cuMemHostAlloc(void** pointer, size_t bytes, unsigned) {
  *pointer = allocate(bytes, cu::MemoryType::Host, true)->address;
}

void cuMemHostRegister(void* pointer, size_t bytes, unsigned flags) {
  require(!memory_at(cu::address_of(pointer)), Status::HostMemoryAlreadyRegistered);
  auto* const start = static_cast<std::byte*>(pointer);
  // Copying a byte onto itself tells whether it can be written.
  const iovec first{pointer, 1};
  require(flags & cu::kHostReadOnly || process_vm_readv(getpid(), &first, 1, &first, 1, 0) == 1 || errno != EFAULT);
  const auto add = [&](std::byte* address) {
    Memory* const memory = keep(std::make_unique<Memory>(bytes, cu::MemoryType::Host, address, start), address);
    memory->is_registered = true;
    return memory;
  };
  add(start)->alias = control().is_wsl ? add(map(bytes, PROT_NONE)) : nullptr;
}

void cuMemHostGetDevicePointer(cu::Address* address, void* pointer, unsigned flags) {
  const Memory* const memory = memory_at(cu::address_of(pointer));
  require(flags == 0 && memory && memory->type == cu::MemoryType::Host);
  *address = cu::address_of(pointer) + (memory->alias ? memory->alias->address - memory->address : 0);
}

void cuMemFree(cu::Address address) { release(as_pointer(address)); }
void cuMemFreeHost(void* pointer) { release(pointer); }
void cuMemHostUnregister(void* pointer) {
  finish_all_work();
  if (const Memory* alias = find_anywhere<Memory>(pointer).alias) destroy<Memory>(alias->address);
  destroy<Memory>(pointer);
}

void cuPointerGetAttributes(unsigned count, cu::PointerAttribute* attributes, void** answers, cu::Address address) {
  const Memory* memory = memory_at(address);
  for (unsigned i = 0; i < count; ++i) {
    const auto answer = [&]<class T>(T value) { *static_cast<T*>(answers[i]) = value; };
    switch (attributes[i]) {
      case cu::PointerAttribute::MemoryType:
        answer(memory ? memory->type : cu::MemoryType::Pageable);
        break;
      case cu::PointerAttribute::IsManaged:
        answer(memory && memory->is_managed);
        break;
      case cu::PointerAttribute::RangeStart:
        answer(memory ? memory->address : nullptr);
        break;
      case cu::PointerAttribute::RangeBytes:
        answer(memory ? memory->bytes : 0);
    }
  }
}

void cuMemcpyAsync(cu::Address to, cu::Address from, size_t bytes, cu::Stream stream) { copy(to, from, bytes, stream); }

void cuMemcpy2DAsync(const cu::Copy2d* plan, cu::Stream stream) {
  const auto row = [&](const cu::Copy2d::Side& side, size_t y) {
    require(side.pitch >= plan->width && !control().refuses_pitches);
    const bool on_host = side.type == cu::MemoryType::Host;
    const cu::Address start = on_host ? cu::address_of(side.host) : side.device;
    require_proper(on_host || memory_at(start), Status::InvalidValue);
    return start + (side.y + y) * side.pitch + side.x;
  };
  for (size_t y = 0; y < plan->height; ++y) copy(row(plan->to, y), row(plan->from, y), plan->width, stream);
}

void cuMemsetD8Async(cu::Address to, unsigned char value, size_t bytes, cu::Stream stream) {
  require(memory_at(to));
  find<Stream>(stream).work->add([target = contents(to, bytes), value, bytes] { std::memset(target, value, bytes); });
}

void cuMemsetD2D8Async(cu::Address to, size_t pitch, unsigned char value, size_t width, size_t height,
                       cu::Stream stream) {
  for (size_t y = 0; y < height; ++y) cuMemsetD8Async(to + y * pitch, value, width, stream);
}

void cuModuleLoadDataEx(cu::Module* handle, const void* image, unsigned options, cu::JitOption* names, void** values) {
  const std::string ptx = static_cast<const char*>(image);
  if (ptx.starts_with("\177ELF")) {
    ++control().cubins_offered;
    require(control().takes_cubins, Status::NoBinaryForGpu);
    create<Module>(handle);
    return;
  }
  const size_t version = ptx.find(".version ");
  require(version != ptx.npos, Status::InvalidImage);
  if (10 * std::strtod(&ptx[version + 9], nullptr) > control().newest_ptx + 0.5) {
    if (options == 2 && names[0] == cu::JitOption::ErrorLog && names[1] == cu::JitOption::ErrorLogBytes) {
      std::strncpy(static_cast<char*>(values[0]), "Unsupported .version", reinterpret_cast<size_t>(values[1]));
    }
    throw Status::UnsupportedPtxVersion;
  }
  require(number_after(ptx, ".target sm_", 1000) <= control().capability, Status::InvalidPtx);
  require(std::count(ptx.begin(), ptx.end(), '{') == std::count(ptx.begin(), ptx.end(), '}'), Status::InvalidPtx);
  create<Module>(handle).ptx = ptx;
}

void cuModuleUnload(cu::Module handle) {
  finish_all_work();
  for (const auto& [name, memory] : find<Module>(handle).variables) destroy<Memory>(memory->address);
  destroy<Module>(handle);
}

void cuModuleGetFunction(cu::Function* function, cu::Module handle, const char* name) {
  auto& module = find<Module>(handle);
  const size_t start = module.ptx.find(".entry " + std::string(name) + "(");
  require(start != module.ptx.npos || module.ptx.empty(), Status::NotFound);
  const std::string head = module.ptx.empty() ? "" : module.ptx.substr(start, module.ptx.find('{', start) - start);
  Kernel kernel{name, module.context, 0, number_after(head, ".maxnreg ", 32)};
  for (size_t at = head.find(".param "); at != head.npos; at = head.find(".param ", at + 1)) ++kernel.parameters;
  *function = reinterpret_cast<cu::Function>(&module.kernels.try_emplace(name, kernel).first->second);
}

/// A variable that is not an array of bytes has 4 or 8. Only one of 4 gets its initial value.
void cuModuleGetGlobal(cu::Address* address, size_t* bytes, cu::Module handle, const char* name) {
  auto& module = find<Module>(handle);
  const std::string word = std::string(" ") + name;
  for (const char* follower : {"[", ";", " ="}) {
    const size_t at = module.ptx.find(word + follower);
    if (at == module.ptx.npos) continue;
    *bytes = number_after(module.ptx, word + "[", module.ptx.compare(at - 2, 2, "64") == 0 ? 8 : 4);
    Memory*& memory = module.variables[name];
    if (!memory) {
      memory = allocate(*bytes, cu::MemoryType::Device, false);
      if (*bytes == sizeof(int)) *reinterpret_cast<int*>(memory->contents) = number_after(module.ptx, word + " =", 0);
    }
    *address = cu::address_of(memory->address);
    return;
  }
  throw Status::NotFound;
}

void cuFuncGetAttribute(int* value, cu::FunctionAttribute attribute, cu::Function function) {
  const int registers = find_kernel(function).registers;
  *value = attribute == cu::FunctionAttribute::Registers ? registers : 0;
}

void cuFuncSetAttribute(cu::Function function, cu::FunctionAttribute attribute, int value) {
  require(attribute == cu::FunctionAttribute::MaxDynamicSharedBytes && value <= 232448);
  find_kernel(function).dynamic_shared_bytes = value;
}

void cuLaunchKernel(cu::Function function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                    unsigned block_y, unsigned block_z, unsigned shared, cu::Stream stream, void** arguments,
                    void** extra) {
  queue_kernel(stream, prepare({function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, arguments, extra}),
               3);
}

void cuLaunchCooperativeKernel(cu::Function function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                               unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared, cu::Stream stream,
                               void** arguments) {
  require(size_t{grid_x} * grid_y * grid_z <= size_t{132} * 32, Status::CooperativeLaunchTooLarge);
  cuLaunchKernel(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream, arguments, nullptr);
  ++control().cooperative_launches;
}

void cuStreamCreateWithPriority(cu::Stream* stream, unsigned flags, int) {
  require(flags <= cu::kStreamNonBlocking);
  state().work.push_back(create<Stream>(stream).work);
}

void cuStreamQuery(cu::Stream stream) {
  Work& work = *find<Stream>(stream).work;
  work.query(work.queued);
}

void cuStreamSynchronize(cu::Stream stream) {
  Work& work = *find<Stream>(stream).work;
  work.run_until(work.queued);
  check_health();
}

void cuStreamDestroy(cu::Stream stream) { destroy<Stream>(stream); }

void cuStreamWaitEvent(cu::Stream stream, cu::Event handle, unsigned flags) {
  const auto& event = find_anywhere<Event>(handle);
  require_proper(flags == 0 && event.work, Status::InvalidValue);
  find<Stream>(stream).work->add([work = event.work, count = event.count] { work->run_until(count); });
}

void cuEventCreate(cu::Event* event, unsigned flags) {
  create<Event>(event).timed = !(flags & cu::kEventDisableTiming);
}
void cuEventDestroy(cu::Event event) { destroy<Event>(event); }

void cuEventRecord(cu::Event handle, cu::Stream stream) {
  auto& event = find<Event>(handle);
  event.work = find<Stream>(stream).work;
  event.ticks = std::make_shared<size_t>();
  event.work->add([ticks = event.ticks, work = event.work.get()] { *ticks = work->ticks; });
  event.count = event.work->queued;
}

void cuEventQuery(cu::Event handle) {
  if (const auto& event = find<Event>(handle); event.work) event.work->query(event.count);
}

void cuEventSynchronize(cu::Event handle) {
  if (const auto& event = find<Event>(handle); event.work) event.work->run_until(event.count);
  check_health();
}

void cuEventElapsedTime(float* milliseconds, cu::Event start, cu::Event end) {
  for (const cu::Event handle : {start, end}) {
    const auto& event = find<Event>(handle);
    require_proper(event.timed && event.work, Status::InvalidHandle);
    require(event.work->done >= event.count, Status::NotReady);
  }
  *milliseconds = static_cast<float>(*find<Event>(end).ticks) - static_cast<float>(*find<Event>(start).ticks);
}

void cuGraphCreate(cu::Graph* graph, unsigned) { create<Graph>(graph); }
void cuGraphDestroy(cu::Graph graph) { destroy<Graph>(graph); }
void cuGraphExecDestroy(cu::GraphExec graph) { destroy<Graph>(graph); }

/// Only chains are known. A node's handle is its place in one, from 1.
void cuGraphAddKernelNode(cu::GraphNode* node, cu::Graph graph, const cu::GraphNode* after, size_t count,
                          const cu::KernelNode* kernel) {
  auto& nodes = find<Graph>(graph).nodes;
  require_proper(nodes.empty() ? count == 0 : count == 1 && reinterpret_cast<size_t>(*after) == nodes.size(),
                 Status::InvalidValue);
  nodes.push_back(prepare(*kernel));
  *node = reinterpret_cast<cu::GraphNode>(nodes.size());
}

void cuGraphInstantiateWithFlags(cu::GraphExec* handle, cu::Graph graph, unsigned long long) {
  const auto& source = find<Graph>(graph);
  auto& executable = create<Graph>(handle);
  executable.nodes = source.nodes;
  executable.source = &source;
}

void cuGraphExecKernelNodeSetParams(cu::GraphExec handle, cu::GraphNode node, const cu::KernelNode* kernel) {
  auto& graph = find<Graph>(handle);
  find<Graph>(graph.source);
  graph.nodes.at(reinterpret_cast<size_t>(node) - 1) = prepare(*kernel);
  ++control().node_updates;
}

void cuGraphLaunch(cu::GraphExec graph, cu::Stream stream) {
  for (const auto& node : find<Graph>(graph).nodes) queue_kernel(stream, node, control().ticks_per_graph_node);
  ++control().graph_launches;
}

}  // namespace api

bool mentions(std::string_view name, std::initializer_list<std::string_view> words) {
  return std::any_of(words.begin(), words.end(), [&](std::string_view word) { return name.find(word) != name.npos; });
}

/// The rules that hold for every function.
Status enter(std::string_view name, const std::function<void()>& body) try {
  if (!mentions(name, {"cuInit", "cuDriver"})) {
    require_proper(state().initialised_in == getpid(), Status::NotInitialized);
  }
  require(!state().has_shut_down, Status::Deinitialized);
  std::unique_lock lock(state().mutex);
  const bool fails = ++control().calls == control().failing_call || name == control().failing_function;
  const auto failure = static_cast<Status>(control().failure);
  // Nobody could mend a failure to give something back, so these take effect and then fail. A push fails only when it
  // is named, since the call behind it may be one of them.
  const bool gives_back = mentions(name, {"Destroy", "Free", "Unload", "Unregister", "Release", "Pop"}) ||
                          (name == "cuCtxPushCurrent" && name != control().failing_function);
  const bool needs_context = !mentions(name, {"cuInit", "cuDriver", "cuDevice", "Current"});
  if (needs_context) {
    require_proper(current().active, kContextDestroyed);
    if (fails && failure == kIllegalAddress) current().fault = failure;
    check_health();
  }
  require(!fails || gives_back, failure);
  while (true) {
    try {
      body();
      return fails && name != "cuCtxPushCurrent" ? failure : Status::Success;
    } catch (Polling) {
      run_all_work();
      lock.unlock();
      std::this_thread::sleep_for(std::chrono::microseconds(100));
      lock.lock();
    }
  }
} catch (Status status) {
  return status;
}

template <const char* kName, class... P>
auto exported(void (*)(P...), auto call) -> Status (*)(P...) {
  if (control().lacks == kName) return nullptr;
  return [](P... arguments) { return enter(kName, [&] { decltype(call)()(arguments...); }); };
}

}  // namespace

// Each is an indirect function, so that it can be absent: dlsym gives what the resolver returns.
#define HEDDLE_DRIVER_FUNCTION(need, name, suffix, version, parameters)                    \
  extern "C" auto resolve_##name() -> std::add_pointer_t<Status parameters> {              \
    static constexpr char kName[] = #name;                                                 \
    return exported<kName>(api::name, [](auto... arguments) { api::name(arguments...); }); \
  }                                                                                        \
  extern "C" __attribute__((visibility("default"), ifunc("resolve_" #name))) Status name##suffix parameters;
#include "backend/nvidia/driver_functions.def"

extern "C" __attribute__((visibility("default"))) Control* stand_in_control() { return &control(); }

// For stand-ins of the libraries above the driver.

/// Queues `step`, under the rules of a driver function called `name`.
extern "C" __attribute__((visibility("default"))) Status stand_in_enqueue(const char* name, cu::Stream stream,
                                                                          const std::function<void()>& step) {
  return enter(name, [&] { find<Stream>(stream).work->add(step); });
}

/// Where a queued step finds these bytes, or null unless they are all in one allocation.
extern "C" __attribute__((visibility("default"))) void* stand_in_contents(std::byte* address, size_t bytes) {
  const Memory* memory = memory_at(cu::address_of(address));
  if (!memory || address + bytes > memory->address + memory->bytes) return nullptr;
  return memory->contents + (address - memory->address);
}
