#include "compiler/frontend/precompiled_header.hpp"

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Regex.h>

#include <algorithm>

#include "compiler/frontend/dependencies.hpp"
#include "core/cache/cached_build.hpp"
#include "core/cache/disk_cache.hpp"
#include "core/cache/fields.hpp"
#include "core/os/files.hpp"

namespace heddle::frontend {
namespace {

/// Leaves out what belongs to the user's own code, so that most projects share one header. The system's headers may
/// test only reserved names and NDEBUG, and Heddle's only CUDA's names.
Options for_system_headers(Options options) {
  const llvm::Regex users_own("^(-[DU][A-Za-z]|-I.|--include=|-W[^p]|-w$)"), tested("^-[DU](NDEBUG|CUDA)");
  const auto is_irrelevant = [&](const std::string& flag) { return users_own.match(flag) && !tested.match(flag); };
  std::erase_if(options.common_flags, is_irrelevant);
  std::erase_if(options.host_flags, is_irrelevant);
  return options;
}

/// Prints a cache entry whose product is the header.
os::Finished precompile(os::Command command, const std::string& file) {
  const cache::FileTime started = cache::file_time_now();
  const std::string rule_file = file + ".d";
  append(command, {"-fsyntax-only", "-fpch-instantiate-templates", "-MD", "-MT", "output", "-MF", rule_file});
  for (const char* word : {"-emit-pch", "-v", "-o", file.c_str()}) append(command, {"-Xclang", word});
  os::Finished finished = os::run(command);
  if (finished.status != 0) return finished;

  cache::BuildInputs inputs =
      header_inputs(parse_make_rule(os::read_file(rule_file)), take_search_path(finished.errors));
  inputs.files.insert({command[0], os::executable_path()});
  return {0, cache::pack_build(os::read_file(file), cache::record_inputs(inputs, started)), ""};
}

}  // namespace

Words precompiled_header_flags(const Toolchain& toolchain, Pass pass, const Options& options, const std::string& stem) {
  // A header that is forced in among the host's flags would be read twice.
  if (std::ranges::count(options.host_flags, "-include") > 0 || !cache::DiskCache::open_default()) return {};

  const Input source{toolchain.precompiled_source(), Language::Cuda};
  const os::Command command = toolchain.compile(pass, for_system_headers(options), source);
  std::string request = os::executable_path();
  for (const std::string& word : command) cache::append_field(request, word);
  const std::string file = stem + ".pch";
  const cache::Build build = cache::cached_build(request, [&] { return precompile(command, file); });
  if (!build.product) return {};
  if (build.cached) os::write_file(file, *build.product);
  return {"-Xclang", "-include-pch", "-Xclang", file};
}

}  // namespace heddle::frontend
