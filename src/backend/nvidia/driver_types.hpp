// The types and constants of NVIDIA's driver API and NVRTC that Heddle uses. A test compares each with the toolkit's
// header.
#pragma once

#include <cstddef>

namespace heddle::nvidia::cu {

enum class Status : int {
  /// Heddle's own, for calls that never reach the driver.
  Forked = -2,
  SymbolMissing = -1,

  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  NotInitialized = 3,
  Deinitialized = 4,
  StubLibrary = 34,
  NoDevice = 100,
  InvalidImage = 200,
  InvalidContext = 201,
  NoBinaryForGpu = 209,
  InvalidPtx = 218,
  UnsupportedPtxVersion = 222,
  OperatingSystem = 304,
  InvalidHandle = 400,
  NotFound = 500,
  NotReady = 600,
  LaunchOutOfResources = 701,
  PeerAccessAlreadyEnabled = 704,
  HostMemoryAlreadyRegistered = 712,
  CooperativeLaunchTooLarge = 720,
};

enum class CompileStatus : int { Success = 0 };
using Program = struct ProgramObject*;

using Device = int;
using Address = unsigned long long;
using Context = struct ContextObject*;
using Module = struct ModuleObject*;
using Function = struct FunctionObject*;
using Stream = struct StreamObject*;
using Event = struct EventObject*;
using Graph = struct GraphObject*;
using GraphNode = struct GraphNodeObject*;
using GraphExec = struct GraphExecObject*;

enum class DeviceAttribute : int {
  MaxThreadsPerBlock = 1,
  MaxBlockX = 2,
  MaxBlockY = 3,
  MaxBlockZ = 4,
  MaxGridX = 5,
  MaxGridY = 6,
  MaxGridZ = 7,
  SharedBytesPerBlock = 8,
  ConstantBytes = 9,
  WarpSize = 10,
  ClockRate = 13,
  TextureAlignment = 14,
  Multiprocessors = 16,
  KernelTimeout = 17,
  Integrated = 18,
  ComputeMode = 20,
  EccEnabled = 32,
  PciBus = 33,
  PciDevice = 34,
  MemoryClockRate = 36,
  MemoryBusWidth = 37,
  L2CacheBytes = 38,
  MaxThreadsPerMultiprocessor = 39,
  AsyncEngines = 40,
  UnifiedAddressing = 41,
  PciDomain = 50,
  ComputeMajor = 75,
  ComputeMinor = 76,
  SharedBytesPerMultiprocessor = 81,
  RegistersPerMultiprocessor = 82,
  ManagedMemory = 83,
  HostNativeAtomics = 86,
  SingleToDoubleRatio = 87,
  PageableMemoryAccess = 88,
  ConcurrentManagedAccess = 89,
  HostPointerForRegisteredMemory = 91,
  SharedBytesPerBlockOptIn = 97,
  DirectManagedAccessFromHost = 101,
  MaxBlocksPerMultiprocessor = 106,
  ReservedSharedBytesPerBlock = 111,
};

enum class FunctionAttribute : int { SharedBytes = 1, LocalBytes = 3, Registers = 4, MaxDynamicSharedBytes = 8 };
enum class Limit : int { StackBytes = 0, PrintfBytes = 1, HeapBytes = 2 };
enum class PointerAttribute : int { MemoryType = 2, IsManaged = 8, RangeStart = 11, RangeBytes = 12 };
enum class Advice : int { SetReadMostly = 1, UnsetAccessedBy = 6 };
enum class JitOption : int { ErrorLog = 5, ErrorLogBytes = 6 };
/// `Pageable` is the null value that the driver gives for memory that it does not know.
enum class MemoryType : int { Pageable = 0, Host = 1, Device = 2, Unified = 4 };

inline constexpr Device kHost = -1;
inline constexpr unsigned kStreamNonBlocking = 1;
inline constexpr unsigned kEventDisableTiming = 2;
inline constexpr unsigned kHostPortable = 1, kHostMapped = 2, kHostReadOnly = 8;
inline constexpr unsigned kAttachGlobal = 1;

struct Copy2d {
  struct Side {
    std::size_t x, y;
    MemoryType type;
    void* host;
    Address device;
    void* array;
    std::size_t pitch;
  };
  Side from, to;
  std::size_t width, height;
};

struct KernelNode {
  Function function;
  unsigned grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes;
  void** arguments;
  void** extra = nullptr;
  void* kernel = nullptr;
  Context context = nullptr;
};

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

}  // namespace heddle::nvidia::cu
