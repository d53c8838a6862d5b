#include "core/os/files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace heddle::os {
namespace {

namespace fs = std::filesystem;

/// In a program that has closed its standard streams, a file would take the place of one, and get what is printed.
int above_standard_streams(int descriptor) {
  if (descriptor < 0 || descriptor > STDERR_FILENO) return descriptor;
  const int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(descriptor);
  return moved;
}

}  // namespace

void throw_last_error(const std::string& action) { throw std::system_error(errno, std::generic_category(), action); }

File File::open(const fs::path& path, int flags, unsigned mode) {
  const int descriptor = above_standard_streams(::open(path.c_str(), flags | O_CLOEXEC, mode));
  if (descriptor < 0) throw_last_error("cannot open '" + path.string() + "'");
  return {descriptor, path};
}

File File::in_memory(const std::string& name) {
  constexpr std::size_t kLongestName = 200;
  const int descriptor = above_standard_streams(memfd_create(name.substr(0, kLongestName).c_str(), MFD_CLOEXEC));
  if (descriptor < 0) throw_last_error("cannot create a file in memory");
  return {descriptor, name};
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::string File::read() const {
  // Pipes have no size, and are read from where they are.
  const off_t expected = std::max<off_t>(lseek(descriptor_, 0, SEEK_END), 0);
  lseek(descriptor_, 0, SEEK_SET);
  constexpr off_t kLargestGuess = off_t{1} << 26;
  std::string bytes(std::min(expected, kLargestGuess) + 1, '\0');
  for (std::size_t size = 0;;) {
    if (size == bytes.size()) bytes.resize(2 * size + 4096);
    const ssize_t count = TEMP_FAILURE_RETRY(::read(descriptor_, &bytes[size], bytes.size() - size));
    if (count < 0) throw_last_error("cannot read '" + name_ + "'");
    if (count == 0) {
      bytes.resize(size);
      return bytes;
    }
    size += count;
  }
}

void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
    if (count < 0) throw_last_error("cannot write '" + name_ + "'");
    bytes.remove_prefix(count);
  }
}

std::string read_file(const fs::path& path) { return File::open(path, O_RDONLY).read(); }

void write_file(const fs::path& path, std::string_view bytes) {
  File::open(path, O_WRONLY | O_CREAT | O_TRUNC).write(bytes);
}

fs::path executable_path() { return fs::read_symlink("/proc/self/exe"); }

TemporaryDirectory::TemporaryDirectory() {
  const char* setting = std::getenv("TMPDIR");
  const fs::path parent = fs::absolute(setting && *setting ? setting : "/tmp");
  std::string name = parent / "heddle-XXXXXX";
  if (!mkdtemp(name.data())) throw_last_error("cannot create a folder in '" + parent.string() + "' (set TMPDIR)");
  path_ = name;
}

void TemporaryDirectory::remove() const noexcept {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace heddle::os
