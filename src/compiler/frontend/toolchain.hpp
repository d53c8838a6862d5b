// The commands that run Clang and the linker.
#pragma once

#include <filesystem>
#include <string>

#include "compiler/frontend/options.hpp"
#include "core/os/subprocess.hpp"

namespace heddle::frontend {

/// The release of the CUDA toolkit whose compiler this one stands in for.
inline constexpr int kCudaMajor = 13, kCudaMinor = 0;

/// The device pass, for CUDA alone, gives the bitcode that compile_for_cpu takes.
enum class Pass { Host, Device };

struct Toolchain {
  std::filesystem::path clang;
  /// Holds Heddle's `include` and `lib` folders.
  std::filesystem::path root;

  /// Runs one pass over a source; the command lacks its outputs. Given the name of its abi::Image, a CUDA source gets
  /// the prelude.
  os::Command compile(Pass pass, const Options& options, const Input& source,
                      const std::string& image_symbol = {}) const;
  /// Makes one object of several.
  os::Command merge(const Words& objects, const std::filesystem::path& output) const;
  /// Makes the program, library or device image that `options` ask for.
  os::Command link(const Options& options, const Words& objects, const std::filesystem::path& output) const;

  /// A folder in the shape of a CUDA toolkit, for build systems that look for one.
  std::filesystem::path toolkit() const { return root / "cuda"; }
  /// The settings that `nvcc -v` starts with, from which CMake learns of that folder.
  std::string describe_toolkit() const;

  std::filesystem::path linker() const { return clang.parent_path() / "ld.lld"; }
  /// Makes the device pass list the block shapes of the source's launches in `file`.
  Words list_launches(const std::string& file) const;
  std::filesystem::path precompiled_source() const { return root / "include/heddlecc/precompiled.h"; }
};

/// `word` as -v shows it.
std::string quote(const std::string& word);

}  // namespace heddle::frontend
