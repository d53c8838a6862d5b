#include "run.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <stdexcept>

#include "core/cache/cached_build.hpp"
#include "core/cache/fields.hpp"
#include "core/os/files.hpp"
#include "core/os/nvidia_files.hpp"
#include "under_gdb.hpp"

namespace heddle::tool {
namespace {

namespace fs = std::filesystem;

/// What the program would be called if it were built beside its source. Some look there for their data.
std::string program_name(const os::Command& compiler) {
  const auto source = std::ranges::find_if(compiler, [](const std::string& word) { return word.ends_with(".cu"); });
  return source == compiler.end() ? "a.out" : fs::path(*source).replace_extension();
}

/// Takes each `FLAG` and `FLAG=VALUE` out of `words`, and gives the last one's value, which may be empty.
std::optional<std::string> take_flag(os::Command& words, const std::string& flag) {
  std::optional<std::string> value;
  std::erase_if(words, [&](const std::string& word) {
    if (word != flag && !word.starts_with(flag + '=')) return false;
    value = word.substr(std::min(word.size(), flag.size() + 1));
    return true;
  });
  return value;
}

}  // namespace

int run(const std::vector<std::string>& words) {
  const auto separator = std::ranges::find(words, "--");
  os::Command given(words.begin(), separator);
  if (const std::optional<std::string> file = take_flag(given, "--profile")) {
    if (!file->empty() && !file->ends_with(".json"))
      throw std::invalid_argument("'--profile=" + *file + "' must name a file that ends in .json");
    setenv("HEDDLE_PROFILE", file->empty() ? "on" : file->c_str(), 1);
  }
  if (const std::optional<std::string> file = take_flag(given, "--json")) {
    if (std::ranges::none_of(given, [](const std::string& word) { return word.starts_with("--check"); }))
      throw std::invalid_argument("--json writes what --check finds; add --check");
    setenv("HEDDLE_CHECK_JSON", file->empty() ? "-" : file->c_str(), 1);
  }
  const std::optional<std::string> debugs = take_flag(given, "--gdb");
  if (debugs && !debugs->empty()) throw std::invalid_argument("--gdb takes no value");
  if (debugs) given.insert(given.end(), {"-G", "-g", "-O0"});

  os::Command compiler = {os::executable_path().replace_filename("heddlecc"), "--cache-entry", "--cpu=native", "-O2"};
  std::ranges::move(os::native_gpu_flags(), std::back_inserter(compiler));
  std::ranges::move(given, std::back_inserter(compiler));

  std::string request;
  cache::append_field(request, fs::current_path().native());
  for (const std::string& word : compiler) {
    cache::append_field(request, word);
    // On a cluster, PATH decides which MPI a wrapper's name stands for.
    if (word.starts_with("-ccbin") || word.starts_with("--compiler-bindir"))
      for (const fs::path& folder : os::paths_in_variable("PATH")) cache::append_field(request, folder.native());
  }
  const cache::Build build = cache::cached_build(request, [&] { return os::run(compiler); });
  std::fwrite(build.log.data(), 1, build.log.size(), stderr);
  if (!build.product) return EXIT_FAILURE;

  os::Command program = {program_name(compiler)};
  if (separator != words.end()) program.insert(program.end(), separator + 1, words.end());
  // Run from memory: that needs no cache and leaves nothing behind, and no other process can evict the program first.
  const os::File file = os::File::in_memory(fs::path(program[0]).filename());
  file.write(*build.product);
  if (debugs) become_gdb(file, program);
  os::become(file.descriptor(), program);
}

}  // namespace heddle::tool
