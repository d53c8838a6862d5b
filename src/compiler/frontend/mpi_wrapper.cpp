#include "compiler/frontend/mpi_wrapper.hpp"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/Regex.h>

#include "compiler/frontend/flags.hpp"
#include "compiler/frontend/words.hpp"
#include "core/os/subprocess.hpp"

namespace heddle::frontend {

bool is_mpi_wrapper(const std::filesystem::path& program) {
  return llvm::Regex("^mpi(cc|cxx|CC|c\\+\\+|gcc|gxx|icc|icpc|icx|icpx)([-.].+)?$").match(program.filename().native());
}

Options with_mpi_flags(Options options, const Words& shown) {
  for (auto next = shown.begin(); next != shown.end();) {
    const std::string& word = *next++;
    std::string value;
    const auto is = [&](std::string_view flag) {
      if (!word.starts_with(flag) || (word == flag && next == shown.end())) return false;
      value = word == flag ? *next++ : word.substr(flag.size());
      return true;
    };
    if (is("-I") || is("-isystem")) {
      options.mpi_include_directories.emplace_back(value);
    } else if (is("-D")) {
      options.common_flags.push_back("-D" + value);
    } else if (is("-L")) {
      options.library_directories.emplace_back(value);
    } else if (is("-l")) {
      if (!drop_nvidia_library(options, value)) options.libraries.push_back(value);
    } else if (is("-Xlinker")) {
      append(options.link_flags, {"-Xlinker", value});
    } else if (word.starts_with("-Wl,")) {
      options.link_flags.push_back(word);
    }
  }
  return options;
}

Options with_mpi(Options options) {
  if (options.mpi_wrapper.empty()) return options;
  const llvm::ErrorOr<std::string> wrapper = llvm::sys::findProgramByName(options.mpi_wrapper);
  if (!wrapper || !std::filesystem::exists(*wrapper)) {
    throw UsageError(fmt::format(
        "-ccbin names '{}', which is not there: install MPI (the package libopenmpi-dev), or put it on PATH",
        options.mpi_wrapper));
  }
  const os::Finished shown = os::run({*wrapper, "-show"});
  if (shown.status != 0) {
    throw UsageError(fmt::format("-ccbin names '{}', which fails when given -show: {}", *wrapper,
                                 llvm::StringRef(shown.errors + shown.output).trim().str()));
  }
  // A cached build depends on it as on any other file of flags.
  options.response_files.emplace_back(*wrapper);
  return with_mpi_flags(std::move(options), split_words(shown.output));
}

}  // namespace heddle::frontend
