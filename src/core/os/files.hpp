// Files as the tools and the cache need them. Failures are std::system_error, and name the path.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace heddle::os {

/// Throws the error in `errno`.
[[noreturn]] void throw_last_error(const std::string& action);

/// An open file descriptor, which programs that this process starts do not inherit.
class File {
 public:
  static File open(const std::filesystem::path& path, int flags, unsigned mode = 0666);
  /// A file that has no path and lasts as long as it is open. `name` is for debuggers.
  static File in_memory(const std::string& name);

  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}
  File& operator=(File&&) = delete;
  ~File();

  int descriptor() const { return descriptor_; }
  /// The whole file, wherever its position is.
  std::string read() const;
  void write(std::string_view bytes) const;

 private:
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}

  int descriptor_;
  std::string name_;
};

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// The running program's file, with links resolved.
std::filesystem::path executable_path();

/// A new private folder, removed with its contents.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() { remove(); }

  const std::filesystem::path& path() const { return path_; }
  void remove() const noexcept;

 private:
  std::filesystem::path path_;
};

}  // namespace heddle::os
