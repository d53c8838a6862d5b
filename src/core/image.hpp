// The kernel image: constant tables that the compiler writes into an object file, and the runtime reads.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/cpu_abi.hpp"

namespace heddle::abi {

/// Raise it with any change to this file or cpu_abi.hpp: the runtime refuses images of another version.
inline constexpr std::uint32_t kImageVersion = 6;

/// A constant array in the image.
template <class T>
struct Table {
  const T* data;
  std::uint64_t size;

  constexpr const T* begin() const { return data; }
  constexpr const T* end() const { return data + size; }
  constexpr const T& operator[](std::size_t index) const { return data[index]; }
};

/// Where one argument lies in a kernel's packed arguments.
struct Parameter {
  std::uint32_t offset, size;
};

/// What is true of a kernel on every device.
struct Kernel {
  const char* name;  ///< Mangled, as the host code registers it.
  Table<Parameter> parameters;
  std::uint32_t argument_bytes;
  std::uint32_t static_shared_bytes;
  std::uint32_t max_threads_per_block;  ///< From `__launch_bounds__`, or 0.
  std::uint32_t private_bytes;          ///< Arrays and structs that each thread keeps in memory.
};

/// A `__device__` or `__constant__` variable, inside CpuCode's globals.
struct Variable {
  const char* name;  ///< Mangled, as the host code registers it.
  std::uint64_t offset, size;
};

/// A construct that keeps a kernel from running.
struct Unsupported {
  const char* message;  ///< Null when the kernel is fine.
  const char* file;
  std::uint64_t line;
};

struct CpuKernel {
  Table<Variant> variants;  ///< Use the first that fits the block. The last fits any. Empty if `unsupported`.
  Unsupported unsupported;
  /// Shared memory to provide before the dynamic part: the static arrays, padding, and the compiler's own.
  std::uint64_t fixed_shared_bytes;
  /// A hash of the variants' code, and of all that they call.
  std::uint64_t fingerprint = 0;
};

/// All of one translation unit's device code, for one instruction set.
struct CpuCode {
  Table<CpuKernel> kernels;  ///< Parallel to Image::kernels.
  Table<Variable> variables;
  std::uint64_t globals_bytes;
  /// Gives the variables their initial values. `globals` must be zeroed and aligned to kRegionAlignment.
  void (*initialize_globals)(std::byte* globals);
  Isa isa;
};

enum class GpuFormat : std::uint32_t { Cubin, Ptx };

/// A module for NVIDIA's driver.
struct GpuBinary {
  const char* data;  ///< Followed by a zero byte.
  GpuFormat format;
  std::uint32_t architecture;  ///< 86 for compute capability 8.6.
};

/// A kernel of the image that its GPU code lacks.
struct MissingKernel {
  const char* name;
  const char* reason;
};

/// All of one translation unit's device code, for NVIDIA's GPUs. Kernels and variables keep their names.
struct GpuCode {
  Table<GpuBinary> binaries;  ///< Best first. Empty after a `failure`, or if there was nothing to compile.
  Table<MissingKernel> missing_kernels;
  Table<const char*> variables;
  const char* failure;                     ///< Why the file could not be compiled, or null.
  Table<const char*> cooperative_kernels;  ///< Those that may synchronise their grid.
};

struct Image {
  std::uint64_t version;
  Table<Kernel> kernels;
  Table<const CpuCode*> cpu_code;  ///< Best instruction set first.
  const GpuCode* gpu_code;         ///< Null if none was asked for.
};

}  // namespace heddle::abi
