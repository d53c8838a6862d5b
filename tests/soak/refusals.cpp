#include "refusals.hpp"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <new>
#include <string>

namespace heddle::soak {
namespace {

std::atomic<unsigned> odds_of_refusal = 0;
std::atomic<std::uint64_t> requests = 0, refusals = 0;
std::atomic<std::int64_t> heap = 0, mapped = 0;
std::atomic<const char*> deadly_folder = nullptr;
thread_local bool heap_may_fail = false, is_exposed = false;

std::uint64_t next_random() {
  const std::uint64_t spread = ++requests * 0x9E3779B97F4A7C15;
  return (spread ^ spread >> 31) * 0xBF58476D1CE4E5B9 >> 32;
}

bool refuses() {
  const unsigned odds = odds_of_refusal;
  if (odds == 0 || next_random() % odds != 0) return false;
  ++refusals;
  errno = ENOMEM;
  return true;
}

void* take(std::size_t bytes, std::size_t alignment) {
  void* memory = nullptr;
  if ((heap_may_fail && refuses()) || posix_memalign(&memory, std::max(alignment, sizeof(void*)), bytes) != 0)
    throw std::bad_alloc();
  heap += static_cast<std::int64_t>(malloc_usable_size(memory));
  return memory;
}

void give_back(void* memory) {
  heap -= static_cast<std::int64_t>(malloc_usable_size(memory));
  std::free(memory);
}

bool is_deadly(int descriptor) {
  std::error_code unnamed;
  return deadly_folder && std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), unnamed)
                                  .native()
                                  .find(deadly_folder) != std::string::npos;
}

}  // namespace

void refuse_one_in(unsigned odds) { odds_of_refusal = odds; }
std::uint64_t refusals_so_far() { return refusals; }
void expose_to_heap_failures(bool exposed) { is_exposed = exposed; }
HeapMayFail::HeapMayFail() { heap_may_fail = is_exposed; }
HeapMayFail::~HeapMayFail() { heap_may_fail = false; }
void die_while_writing_in(const char* folder) { deadly_folder = folder; }
std::int64_t heap_bytes() { return heap; }
std::int64_t mapped_bytes() { return mapped; }

}  // namespace heddle::soak

using namespace heddle::soak;

void* operator new(std::size_t bytes) { return take(bytes, __STDCPP_DEFAULT_NEW_ALIGNMENT__); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return take(bytes, static_cast<std::size_t>(alignment));
}
void operator delete(void* memory) noexcept { give_back(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { give_back(memory); }

// The linker's --wrap reaches the runtime's own calls, and not those of the C library or BLAS.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

decltype(mmap) __real_mmap;
decltype(munmap) __real_munmap;
decltype(mprotect) __real_mprotect;
decltype(memfd_create) __real_memfd_create;
decltype(write) __real_write;

void* __wrap_mmap(void* address, std::size_t bytes, int protection, int flags, int descriptor, off_t offset) {
  void* const pages = refuses() ? MAP_FAILED : __real_mmap(address, bytes, protection, flags, descriptor, offset);
  if (pages != MAP_FAILED && !(flags & MAP_FIXED)) mapped += static_cast<std::int64_t>(bytes);
  return pages;
}

int __wrap_munmap(void* address, std::size_t bytes) {
  mapped -= static_cast<std::int64_t>(bytes);
  return __real_munmap(address, bytes);
}

int __wrap_mprotect(void* address, std::size_t bytes, int protection) {
  return refuses() ? -1 : __real_mprotect(address, bytes, protection);
}

int __wrap_memfd_create(const char* name, unsigned flags) { return refuses() ? -1 : __real_memfd_create(name, flags); }

ssize_t __wrap_write(int descriptor, const void* data, std::size_t bytes) {
  if (!is_deadly(descriptor)) return __real_write(descriptor, data, bytes);
  __real_write(descriptor, data, next_random() % (bytes + 1));
  return raise(SIGKILL);
}

// The C++ library starts the runtime's threads, so this one is replaced for the whole process.
[[gnu::visibility("default")]] int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                                  void* (*main)(void*), void* argument) noexcept {
  if (refuses()) return EAGAIN;
  return reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"))(thread, attributes, main,
                                                                                         argument);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
