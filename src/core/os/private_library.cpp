#include "core/os/private_library.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <cstring>
#include <stdexcept>
#include <vector>

#include "core/os/files.hpp"

namespace heddle::os {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse() { throw std::runtime_error("it is not a whole shared library"); }

template <class T>
T read_at(const File& file, std::uint64_t offset) {
  T value;
  if (pread(file.descriptor(), &value, sizeof value, static_cast<off_t>(offset)) != sizeof value) refuse();
  return value;
}

std::vector<ElfW(Phdr)> segments_of(const File& file, std::uint64_t size) {
  const auto header = read_at<ElfW(Ehdr)>(file, 0);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phentsize != sizeof(ElfW(Phdr))) refuse();
  std::vector<ElfW(Phdr)> segments(header.e_phnum);
  for (std::size_t i = 0; i < segments.size(); ++i) {
    segments[i] = read_at<ElfW(Phdr)>(file, header.e_phoff + i * sizeof(ElfW(Phdr)));
    // The loader would map what is missing, and die of SIGBUS.
    if (segments[i].p_filesz > size || segments[i].p_offset > size - segments[i].p_filesz) refuse();
  }
  return segments;
}

/// Turns the library's DT_SONAME into DT_SYMBOLIC. With no name, the loader never gives it to anyone who asks for the
/// original, and being symbolic, it binds to its own symbols before the program's. Returns the libraries that it needs.
std::vector<std::string> make_private(const File& file, std::uint64_t size) {
  const std::vector<ElfW(Phdr)> segments = segments_of(file, size);
  std::vector<std::uint64_t> needed;
  std::uint64_t strings = 0;
  for (const auto& segment : segments) {
    for (std::uint64_t at = 0; segment.p_type == PT_DYNAMIC && at < segment.p_filesz; at += sizeof(ElfW(Dyn))) {
      const auto entry = read_at<ElfW(Dyn)>(file, segment.p_offset + at);
      if (entry.d_tag == DT_NULL) break;
      if (entry.d_tag == DT_NEEDED) needed.push_back(entry.d_un.d_val);
      if (entry.d_tag == DT_STRTAB) strings = entry.d_un.d_ptr;
      const ElfW(Dyn) symbolic{DT_SYMBOLIC, {0}};
      if (entry.d_tag == DT_SONAME &&
          pwrite(file.descriptor(), &symbolic, sizeof symbolic, static_cast<off_t>(segment.p_offset + at)) < 0) {
        throw_last_error("cannot change its copy");
      }
    }
  }
  std::vector<std::string> names;
  for (const auto& segment : segments) {
    if (segment.p_type != PT_LOAD || strings - segment.p_vaddr >= segment.p_filesz) continue;
    for (const std::uint64_t name : needed) {
      std::string& text = names.emplace_back();
      for (std::uint64_t at = segment.p_offset + strings - segment.p_vaddr + name; read_at<char>(file, at) != 0; ++at)
        text += read_at<char>(file, at);
    }
  }
  return names;
}

}  // namespace

void* load_private_copy(const fs::path& file) {
  const File original = File::open(file, O_RDONLY | O_NONBLOCK);
  const std::uint64_t size = fs::file_size(file);
  File copy = File::in_memory(file.filename());
  for (std::uint64_t copied = 0; copied < size;) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(sendfile(copy.descriptor(), original.descriptor(), nullptr, size - copied));
    if (count < 0) throw_last_error("cannot copy it");
    if (count == 0) refuse();
    copied += count;
  }
  // The copy has no $ORIGIN, by which a wheel or conda finds the Fortran runtime that lies beside it.
  for (const std::string& name : make_private(copy, size)) {
    if (!dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL))
      dlopen((fs::canonical(file).parent_path() / name).c_str(), RTLD_LAZY | RTLD_LOCAL);
  }
  void* const handle = dlopen(("/proc/self/fd/" + std::to_string(copy.descriptor())).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle) throw std::runtime_error(dlerror());
  // The loader knows a library by its path, so the descriptor must never be reused.
  std::ignore = new File(std::move(copy));
  return handle;
}

bool defines(void* handle, const char* symbol) {
  const void* const address = dlsym(handle, symbol);
  link_map *library = nullptr, *definer = nullptr;
  Dl_info info{};
  return address && dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&library)) == 0 &&
         dladdr1(address, &info, reinterpret_cast<void**>(&definer), RTLD_DL_LINKMAP) && definer == library;
}

}  // namespace heddle::os
