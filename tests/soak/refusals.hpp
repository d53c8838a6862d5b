// Stands between the runtime and the system, to count what it takes and to refuse some of it.
#pragma once

#include <cstdint>

namespace heddle::soak {

/// From now on, one request in `odds` for pages, a thread or a file in memory fails. With 0, none does.
void refuse_one_in(unsigned odds);
std::uint64_t refusals_so_far();

void expose_to_heap_failures(bool exposed);

/// While one exists on a thread that is exposed, `operator new` is among what may fail there.
class HeapMayFail {
 public:
  HeapMayFail();
  HeapMayFail(const HeapMayFail&) = delete;
  HeapMayFail& operator=(const HeapMayFail&) = delete;
  ~HeapMayFail();
};

/// Kills this process part of the way through its next write to a file whose path has `folder` in it.
void die_while_writing_in(const char* folder);

/// What `operator new` and the runtime's calls of `mmap` hold at present.
std::int64_t heap_bytes();
std::int64_t mapped_bytes();

}  // namespace heddle::soak
