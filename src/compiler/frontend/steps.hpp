// The steps of a build, which driver.cpp puts together. Any thread may run one.
#pragma once

#include <cstdio>

#include "compiler/frontend/toolchain.hpp"
#include "core/cache/input_record.hpp"

namespace heddle::frontend {

/// What came of one or more steps.
struct Outcome {
  bool succeeded = true;
  std::string messages;
  /// The object files made, and what was printed in place of one.
  Words objects;
  std::string output;
  Paths files_read, search_path;
  cache::BuildInputs inputs;

  /// Takes in the result of a further step.
  void add(const Outcome& step) {
    succeeded &= step.succeeded;
    messages += step.messages;
    append(objects, step.objects);
  }
};

/// What all the steps of one build share. In their parameters, `stem` starts the names of files in `scratch`.
struct Build {
  const Options& options;
  const Toolchain& toolchain;
  const std::filesystem::path& scratch;
  cache::FileTime started = cache::file_time_now();

  Outcome run(const os::Command& command) const;
};

/// Does all that concerns `options.inputs[index]` alone.
Outcome translate(const Build& build, std::size_t index);

/// Turns the bitcode of a device pass into objects, for both kinds of device at once. `symbol` names their abi::Image.
Outcome compile_kernels(const Build& build, const Input& source, std::string_view from_clang, const std::string& symbol,
                        const std::string& stem);
compiler::GpuTools gpu_tools(const Build& build);

/// Makes the program, library or device link from all that was `compiled`, and prints its own messages.
bool link(const Build& build, Outcome& compiled);

inline void print(std::FILE* stream, std::string_view text) { std::fwrite(text.data(), 1, text.size(), stream); }

}  // namespace heddle::frontend
