#include "run.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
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

/// If `word` is --json[=FILE], passes it on to the checker.
bool take_json_flag(const std::string& word) {
  constexpr std::string_view kWithFile = "--json=";
  if (word != "--json" && !word.starts_with(kWithFile)) return false;
  return setenv("HEDDLE_CHECK_JSON", word.size() > kWithFile.size() ? &word[kWithFile.size()] : "-", 1) == 0;
}

/// If `word` is --profile[=FILE], passes it on to the program.
bool take_profile_flag(const std::string& word) {
  constexpr std::string_view kWithFile = "--profile=";
  if (word == "--profile") return setenv("HEDDLE_PROFILE", "on", 1) == 0;
  if (!word.starts_with(kWithFile)) return false;
  if (!word.ends_with(".json")) throw std::invalid_argument("'" + word + "' must name a file that ends in .json");
  return setenv("HEDDLE_PROFILE", &word[kWithFile.size()], 1) == 0;
}

}  // namespace

int run(const std::vector<std::string>& words) {
  const auto separator = std::ranges::find(words, "--");
  os::Command compiler = {os::executable_path().replace_filename("heddlecc"), "--cache-entry", "--cpu=native", "-O2"};
  for (std::string& flag : os::native_gpu_flags()) compiler.push_back(std::move(flag));
  bool wants_json = false;
  for (const std::string& word : std::ranges::subrange(words.begin(), separator))
    if (!take_profile_flag(word)) take_json_flag(word) ? void(wants_json = true) : compiler.push_back(word);
  if (wants_json && std::ranges::none_of(compiler, [](const std::string& word) { return word.starts_with("--check"); }))
    throw std::invalid_argument("--json writes what --check finds; add --check");

  const bool debugs = std::erase(compiler, "--gdb") > 0;
  if (debugs) compiler.insert(compiler.end(), {"-G", "-g", "-O0"});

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
