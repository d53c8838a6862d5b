// A scratch folder in which a test works as a user would, with a cache of its own.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "core/os/files.hpp"
#include "core/os/subprocess.hpp"

namespace heddle::os {

inline void PrintTo(const Finished& finished, std::ostream* stream) {
  *stream << "status " << finished.status << "\noutput:\n" << finished.output << "\nerrors:\n" << finished.errors;
}

}  // namespace heddle::os

namespace heddle::test {

inline const std::filesystem::path kSourceRoot = HEDDLE_SOURCE_DIR, kBuildRoot = HEDDLE_BINARY_DIR;
inline const std::string kSharedCache = "HEDDLE_CACHE_DIR=" HEDDLE_BINARY_DIR "/test-cache";

class Workspace : public testing::Test {
 protected:
  std::filesystem::path at(const std::filesystem::path& name) const { return root_.path() / name; }

  void write(const std::filesystem::path& name, std::string_view text) const {
    std::filesystem::create_directories(at(name).parent_path());
    os::write_file(at(name), text);
  }
  std::string read(const std::filesystem::path& name) const { return os::read_file(at(name)); }

  /// Runs a command in the folder.
  os::Finished run(const os::Command& command) const {
    return os::run(join({"env", "HEDDLE_CACHE_DIR=" + at("cache").string()}, command), root_.path());
  }
  /// These share one cache, for its precompiled headers.
  os::Finished heddlecc(const os::Command& words) const {
    return run(join({kSharedCache, kBuildRoot / "bin/heddlecc"}, words));
  }
  os::Finished heddle(const os::Command& words) const { return run(join({kBuildRoot / "bin/heddle"}, words)); }

  static os::Command join(os::Command first, const os::Command& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }

 private:
  os::TemporaryDirectory root_;
};

/// The command succeeded, printed `output`, and gave no warning.
MATCHER_P(Prints, output, "") { return arg.status == 0 && arg.errors.empty() && testing::Value(arg.output, output); }

inline auto Succeeds() { return Prints(""); }

MATCHER_P(FailsWith, text, "") { return arg.status == 1 && arg.errors.find(text) != std::string::npos; }

/// A program that prints what its kernel makes of `expression`.
inline std::string program_printing(const std::string& expression) {
  return "#include <cstdio>\n__global__ void show() { printf(\"%d\\n\", int(" + expression +
         ")); }\nint main() { show<<<1, 1>>>(); return cudaDeviceSynchronize(); }\n";
}

}  // namespace heddle::test
