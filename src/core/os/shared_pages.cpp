#include "core/os/shared_pages.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bit>
#include <cstdint>
#include <system_error>

#include "core/format.hpp"

namespace heddle::os {
namespace {

/// Says which layout the token has, and tells it from other bytes.
constexpr std::uint64_t kTokenMark = 0x31'65'6c'64'64'65'68;

/// The file is found through its owner's descriptor. That number may be reused, so the file's identity goes with it.
struct Token {
  std::uint64_t mark, process, descriptor, file_system, inode, offset, bytes, unused = 0;
};

LaunchError failure(const char* action) {
  return LaunchError::Unknown{formatted("cannot {} shared memory: {}", action, std::generic_category().message(errno)),
                              Backtrace::capture()};
}

bool is_file_of(const struct stat& file, const Token& token) {
  const auto size = static_cast<std::uint64_t>(file.st_size);
  return S_ISREG(file.st_mode) && file.st_dev == token.file_system && file.st_ino == token.inode &&
         token.offset <= size && token.bytes <= size - token.offset;
}

int new_file() { return memfd_create("heddle-shared", MFD_CLOEXEC); }

}  // namespace

LaunchResult<std::shared_ptr<const SharedPages>> SharedPages::create(std::size_t bytes) {
  std::shared_ptr<SharedPages> pages(new SharedPages(new_file()));
  if (pages->descriptor_ < 0 || ftruncate(pages->descriptor_, static_cast<off_t>(bytes)) != 0) return failure("create");
  HEDDLE_TRY(pages->map(bytes, nullptr));
  return pages;
}

LaunchResult<std::shared_ptr<const SharedPages>> SharedPages::in_place_of(std::span<std::byte> pages) {
  std::shared_ptr<SharedPages> shared(new SharedPages(new_file()));
  if (shared->descriptor_ < 0) return failure("create");
  for (std::span<const std::byte> rest = pages; !rest.empty();) {
    const ssize_t written = write(shared->descriptor_, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) return failure("fill");
    if (written > 0) rest = rest.subspan(written);
  }
  HEDDLE_TRY(shared->map(pages.size(), pages.data()));
  return shared;
}

LaunchResult<SharedRange> SharedPages::open(const ShareToken& bytes) {
  const auto token = std::bit_cast<Token>(bytes);
  if (token.mark != kTokenMark) return IoError::InvalidHandle{"the handle is not one that Heddle made for sharing"};
  const IoError::InvalidHandle gone{formatted(
      "what process {} shared is out of reach: it must still hold it, and be this user's and in this container",
      token.process)};
  // Merely opening some other kind of file could have an effect, so it is looked at before as well as after.
  const std::string path = formatted("/proc/{}/fd/{}", token.process, token.descriptor);
  struct stat file{};
  if (stat(path.c_str(), &file) != 0 || !is_file_of(file, token)) return gone;
  const std::shared_ptr<SharedPages> pages(new SharedPages(::open(path.c_str(), O_RDWR | O_CLOEXEC)));
  if (fstat(pages->descriptor_, &file) != 0 || !is_file_of(file, token)) return gone;
  HEDDLE_TRY(pages->map(file.st_size, nullptr));
  return SharedRange{pages->memory_.subspan(token.offset, token.bytes), pages};
}

SharedPages::~SharedPages() {
  if (unmaps_) munmap(memory_.data(), memory_.size());
  if (descriptor_ >= 0) close(descriptor_);
}

ShareToken SharedPages::token(std::span<const std::byte> part) const {
  struct stat file{};
  fstat(descriptor_, &file);
  return std::bit_cast<ShareToken>(Token{kTokenMark, static_cast<std::uint64_t>(getpid()),
                                         static_cast<std::uint64_t>(descriptor_), file.st_dev, file.st_ino,
                                         static_cast<std::uint64_t>(part.data() - memory_.data()), part.size()});
}

LaunchResult<> SharedPages::map(std::size_t bytes, std::byte* address) {
  void* mapped = mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | (address ? MAP_FIXED : 0), descriptor_, 0);
  if (mapped == MAP_FAILED) return failure("map");
  memory_ = {static_cast<std::byte*>(mapped), bytes};
  unmaps_ = !address;
  return {};
}

}  // namespace heddle::os
