// What a command line asks of the compiler driver.
#pragma once

#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "compiler/cpu_compiler.hpp"
#include "compiler/gpu/gpu_compiler.hpp"

namespace heddle::frontend {

/// A mistake of the user's. The message says what to change.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using Words = std::vector<std::string>;
using Paths = std::vector<std::filesystem::path>;

template <class T>
void append(std::vector<T>& items, const std::vector<T>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

enum class Goal {
  Help,
  Version,
  Preprocess,
  ListDependencies,
  Objects,
  /// One object with the compiled device code of objects that were built with -dc.
  DeviceLink,
  Archive,
  SharedLibrary,
  Program,
  /// A shared library of device code alone, which exports its abi::Image.
  DeviceImage,
};

enum class GpuFile { Ptx, Cubin, Fatbin };

enum class Language { Cuda, Cxx, C, LinkerInput };

struct Input {
  std::filesystem::path path;
  Language language;
};

/// The rule for `make` that lists what a source includes.
struct DependencyOptions {
  bool wanted = false;
  bool system_headers = true;
  bool phony_targets = false;
  std::filesystem::path file;
  std::string target;
};

struct Options {
  Goal goal = Goal::Program;
  std::vector<Input> inputs;
  std::filesystem::path output, output_directory;
  DependencyOptions dependencies;

  std::string cxx_standard = "gnu++17";
  /// These four are in Clang's spelling. The first is for all code, the second for host code and the link.
  Words common_flags, host_flags, cuda_flags, link_flags;
  /// What -ccbin names, if that is one of MPI's compilers, and where that says its headers are.
  std::string mpi_wrapper;
  Paths mpi_include_directories;
  Paths library_directories;
  Words libraries;
  enum class Runtime { None, Static, Shared } runtime = Runtime::Static;

  bool relocatable_device_code = false;
  bool fuse_multiply_add = true;
  /// -G, and -dopt=on, which reduces that to -lineinfo.
  bool device_debug = false, always_optimise_kernels = false;
  compiler::CpuOptions cpu;
  bool cpu_report = false;
  bool gpu_code = true;
  compiler::GpuOptions gpu;
  std::optional<std::filesystem::path> libdevice;

  bool verbose = false;
  /// Print the result as a cache entry, in place of writing it to `output`.
  bool cache_entry = false;
  /// A folder whose files the cache key already covers, and which will be gone by the next build.
  std::filesystem::path transient_directory;
  bool run = false;
  Words run_arguments;

  Paths response_files;
  /// About the command line itself.
  Words warnings;

  /// With Goal::Objects, what to make in place of each object.
  std::optional<GpuFile> gpu_file;
};

}  // namespace heddle::frontend
