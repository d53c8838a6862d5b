// The kernel image: constant tables that the compiler writes into an object file, and the runtime reads.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/cpu_abi.hpp"

namespace heddle::abi {

/// Raise it with any change to this file or cpu_abi.hpp: the runtime refuses images of another version.
inline constexpr std::uint32_t kImageVersion = 1;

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

struct Image {
  std::uint64_t version;
  Table<Kernel> kernels;
  Table<const CpuCode*> cpu_code;  ///< Best instruction set first.
};

}  // namespace heddle::abi
