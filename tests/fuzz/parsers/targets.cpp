#include "targets.hpp"

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "core/os/files.hpp"

namespace heddle::fuzz {

Target target_named(std::string_view name) {
  constexpr std::pair<std::string_view, Target> kTargets[] = {
      {"inline_ptx", inline_ptx},     {"kernel_image", kernel_image}, {"device_code", device_code},
      {"cache_entry", cache_entry},   {"error_json", error_json},     {"tuning_results", tuning_results},
      {"command_line", command_line}, {"clang_output", clang_output}};
  std::string names;
  for (const auto& [known, target] : kTargets) {
    if (known == name) return target;
    names.append(" ").append(known);
  }
  std::fprintf(stderr, "name one of these targets:%s\n", names.c_str());
  std::exit(EXIT_FAILURE);
}

std::vector<std::string> kept_inputs(std::string_view name) {
  std::vector<std::string> inputs;
  std::ifstream file(std::filesystem::path(HEDDLE_FUZZ_INPUTS) / name += ".txt");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('#')) continue;
    std::string& input = inputs.emplace_back();
    for (std::size_t i = 0; i < line.size(); ++i) {
      auto byte = static_cast<unsigned char>(line[i]);
      if (byte == '\\') {
        const char* const digits = &line[i + 1];
        i += 2;
        require(i < line.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2, "a bad escape");
      }
      input += static_cast<char>(byte);
    }
  }
  require(!inputs.empty(), "there are no inputs");
  return inputs;
}

std::string scratch_folder() {
  static const os::TemporaryDirectory scratch;
  return scratch.path();
}

void require(bool condition, std::string_view what) {
  if (condition) return;
  std::fprintf(stderr, "failed: %s\n", std::string(what).c_str());
  std::abort();
}

}  // namespace heddle::fuzz
