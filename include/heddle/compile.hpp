// Run-time compilation of CUDA C++. docs/compiling-at-run-time.md is the guide.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "detail/home.h"
#include "heddle/module.hpp"
#include "heddle/source.hpp"

namespace heddle {

struct Compiled {
  Module module;
  /// The kernel for each name in Source::instantiate.
  std::map<std::string, Kernel, std::less<>> instances;
  /// The compiler's warnings and remarks.
  std::string log;
  /// Whether it came from the disk cache, so that no compiler ran.
  bool cached = false;

  /// One of `instances`, or any kernel that Module::kernel finds.
  LaunchResult<Kernel> kernel(std::string_view name) const;
};

/// Compiles `source` for this machine, or takes it from the disk cache. Any thread may call it. Where
/// heddlecc is not installed, NVRTC compiles it for the GPUs alone.
///
/// Wrong source is CompilationError::Validation. Wrong flags, or a compiler that cannot run, are Generic.
LaunchResult<Compiled> compile(const Source& source);

/// The heddlecc that `compile` runs: HEDDLE_COMPILER, or else the one built with this library, or else one on PATH.
std::string compiler_path();

}  // namespace heddle
