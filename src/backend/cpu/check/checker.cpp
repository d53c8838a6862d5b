#include "backend/cpu/check/checker.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "backend/cpu/fault_handler.hpp"
#include "core/format.hpp"
#include "core/rank.hpp"
#include "core/symbol_name.hpp"

extern "C" {
[[gnu::weak]] extern const char kWantsMemoryChecks asm(HEDDLE_MEMORY_CHECKS_SYMBOL);
[[gnu::weak]] extern const char kWantsAllChecks asm(HEDDLE_ALL_CHECKS_SYMBOL);
}

namespace heddle::cpu {
namespace {

class CheckedAllocation final : public backend::Allocation {
 public:
  CheckedAllocation(Arena& arena, std::byte* start) : arena_(arena), start_(start) {}
  ~CheckedAllocation() override { arena_.release(start_, CallSite::here()); }
  std::byte* data() const override { return start_; }
  void let_stay() override { arena_.let_stay(start_); }

 private:
  Arena& arena_;
  std::byte* start_;
};

/// Constants and tables of virtual functions, of which a GPU would have a copy.
bool is_constant_of_program(const std::byte* address) {
  const auto holds_address = [](dl_phdr_info* module, std::size_t, void* wanted) -> int {
    return std::ranges::any_of(std::span(module->dlpi_phdr, module->dlpi_phnum), [&](const auto& segment) {
      const bool is_constant =
          segment.p_type == PT_GNU_RELRO || (segment.p_type == PT_LOAD && !(segment.p_flags & PF_W));
      return is_constant &&
             reinterpret_cast<std::uintptr_t>(wanted) - module->dlpi_addr - segment.p_vaddr < segment.p_memsz;
    });
  };
  return dl_iterate_phdr(holds_address, const_cast<std::byte*>(address)) != 0;
}

bool is_mapped(const std::byte* address) {
  const std::size_t in_page = reinterpret_cast<std::uintptr_t>(address) % getpagesize();
  return msync(const_cast<std::byte*>(address - in_page), 1, MS_ASYNC) == 0;
}

SourceLines line_of(const abi::Site& site) { return {{site.file, site.line}}; }

Dim3 thread_of_rank(std::uint64_t rank, Dim3 block) {
  const auto own = static_cast<std::uint32_t>(rank);
  return {own % block.x, own / block.x % block.y, own / block.x / block.y};
}

Finding in_kernel(const FailedTest& test, Mistake mistake, std::string message) {
  return {mistake, line_of(test.site), std::move(message),
          Finding::InKernel{short_name(test.kernel), test.block.block_index, test.block.thread_index}};
}

std::string name_of(const Arena::Allocation& allocation) {
  constexpr const char* kKinds[] = {"device", "pinned", "managed"};
  return formatted("a {} allocation", kKinds[static_cast<std::size_t>(allocation.kind)]);
}

void add_allocation(Finding& finding, const Arena::Allocation& allocation, const std::byte* address) {
  finding.object = {name_of(allocation), allocation.bytes, address - allocation.start};
  finding.related.push_back({"allocated", *allocation.allocated});
  if (allocation.freed) finding.related.push_back({"freed", *allocation.freed});
}

/// As in "a 4-byte write at offset 400 of a device allocation of 400 bytes".
Finding about_access(const FailedTest& test, Mistake mistake, const Finding::Object& object, std::string_view verdict) {
  const std::uint64_t bytes = test.numbers[3];
  Finding finding = in_kernel(
      test, mistake,
      formatted("{} of {} byte{} at offset {} of {} of {} bytes {}", test.site.writes ? "a write" : "a read", bytes,
                bytes == 1 ? "" : "s", object.offset.value_or(0), object.name, object.bytes.value_or(0), verdict));
  finding.object = object;
  return finding;
}

std::string needs_alignment(const abi::Site& site) { return formatted("needs a multiple of {}", site.alignment); }

// This runs before the program's own constructors, so the handler runs after its destructors have freed what they own.
[[gnu::constructor(101)]] void finish_checks_at_exit() {
  if (checks_wanted() == abi::Checks::None) return;
  static const pid_t process = getpid();
  on_exit(
      [](int status, void*) {
        if (checker() && getpid() == process) checker()->finish(status);
      },
      nullptr);
}

}  // namespace

abi::Checks checks_wanted() {
  return &kWantsAllChecks ? abi::Checks::All : &kWantsMemoryChecks ? abi::Checks::Memory : abi::Checks::None;
}

Checker* checker() {
  if (checks_wanted() == abi::Checks::None) return nullptr;
  static Checker* const only = [] {
    std::unique_ptr<Arena> arena = Arena::create(/*tracks_writes=*/checks_wanted() == abi::Checks::All);
    if (arena && this_rank()) arena->open();  // MPI reads and writes device memory from the host.
    return arena ? new Checker(std::move(arena)) : nullptr;
  }();
  return only;
}

std::unique_ptr<backend::Allocation> Checker::allocate(std::size_t bytes, MemoryKind kind) {
  keep_fault_handlers_installed();
  std::byte* start = arena_->allocate(bytes, kind, CallSite::here());
  return start ? std::make_unique<CheckedAllocation>(*arena_, start) : nullptr;
}

std::shared_ptr<const void> Checker::allow(std::span<const std::byte> memory) {
  const std::lock_guard lock(mutex_);
  return {nullptr, [this, entry = allowed_.emplace(memory.data(), memory.size())](const void*) {
            const std::lock_guard inner(mutex_);
            allowed_.erase(entry);
          }};
}

bool Checker::is_allowed(const std::byte* address, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto after = allowed_.upper_bound(address);
  return after != allowed_.begin() && address + bytes <= std::prev(after)->first + std::prev(after)->second;
}

void Checker::judge(const FailedTest& test, const std::function<bool(const std::byte*, std::size_t)>& is_own) {
  switch (test.site.test) {
    case abi::Test::Access:
      return judge_access(test, is_own);
    case abi::Test::Initialised:
      return judge_load(test);
    default:
      return report_meeting(test);
  }
}

void Checker::judge_access(const FailedTest& test, const std::function<bool(const std::byte*, std::size_t)>& is_own) {
  const auto [start, offset, size, bytes] = test.numbers;
  const auto* address = reinterpret_cast<const std::byte*>(start + offset);
  if (bytes == 0) return;
  if (test.variable) {
    const bool is_inside = bytes <= size && offset <= size - bytes;
    const Mistake mistake = is_inside ? Mistake::Misaligned : Mistake::OutOfBounds;
    return findings_.add({mistake, &test.site, test.variable}, [&] {
      return about_access(test, mistake, {test.variable, size, static_cast<std::int64_t>(offset)},
                          is_inside ? needs_alignment(test.site) : "is out of bounds");
    });
  }
  // A pointer that starts outside its allocation, as one to count from 1 may, can lead to a freed neighbour.
  std::optional<Arena::Allocation> allocation = arena_->around(start ? reinterpret_cast<const void*>(start) : address);
  if (const auto actual = arena_->around(address); actual && (!allocation || allocation->freed)) allocation = actual;
  if (allocation) return judge_allocated(test, *allocation, address);
  if (is_own(address, bytes) || is_allowed(address, bytes) || (!test.site.writes && is_constant_of_program(address)))
    return;

  constexpr std::uintptr_t kLowestMapped = 1 << 16;
  const bool is_host = is_mapped(address) && !Arena::contains(address);
  const Mistake mistake = is_host ? Mistake::HostPointerInKernel : Mistake::InvalidPointer;
  findings_.add({mistake, &test.site, nullptr}, [&] {
    return in_kernel(test, mistake,
                     formatted("{} at {:#x} is {}", test.site.writes ? "a write" : "a read", offset,
                               is_host                  ? "in the host's memory"
                               : offset < kLowestMapped ? "through a null pointer"
                                                        : "in no allocation"));
  });
}

void Checker::judge_allocated(const FailedTest& test, const Arena::Allocation& allocation, const std::byte* address) {
  const std::uint64_t bytes = test.numbers[3];
  const auto report = [&](Mistake mistake, const std::string& verdict) {
    findings_.add({mistake, &test.site, allocation.allocated}, [&] {
      Finding finding =
          about_access(test, mistake, {name_of(allocation), allocation.bytes, address - allocation.start}, verdict);
      add_allocation(finding, allocation, address);
      return finding;
    });
  };
  if (allocation.freed) return report(Mistake::UseAfterFree, "comes after it was freed");
  if (!allocation.holds(address, bytes)) return report(Mistake::OutOfBounds, "is out of bounds");
  if ((address - allocation.start) % test.site.alignment != 0)
    return report(Mistake::Misaligned, needs_alignment(test.site));
  if (test.site.writes) arena_->note_written(const_cast<std::byte*>(address), nullptr, bytes);
}

void Checker::judge_load(const FailedTest& test) {
  const auto [start, offset, size, bytes] = test.numbers;
  const auto* address = reinterpret_cast<const std::byte*>(start + offset);
  if (test.variable || !Arena::is_device_memory(address) || !arena_->is_unwritten(address, bytes)) return;
  const std::optional<Arena::Allocation> allocation = arena_->around(address);
  if (!allocation || allocation->freed || !allocation->holds(address, bytes) || (start != 0 && offset >= size)) return;
  findings_.add({Mistake::Uninitialised, &test.site, allocation->allocated}, [&] {
    Finding finding = about_access(test, Mistake::Uninitialised,
                                   {name_of(*allocation), allocation->bytes, address - allocation->start},
                                   "finds nothing written there");
    add_allocation(finding, *allocation, address);
    return finding;
  });
}

void Checker::report_meeting(const FailedTest& test) {
  const abi::Site& site = test.site;
  const std::uint64_t number = test.numbers[0];
  const bool has_tag = site.test == abi::Test::Race || site.test == abi::Test::SameBarrier;
  const abi::Site& other = has_tag ? (&site - site.index)[number % abi::Tag::kAtomic] : site;
  const Dim3 thread = thread_of_rank(has_tag ? (number >> abi::Tag::kRankShift) % (1U << abi::Tag::kRankBits) : number,
                                     test.block.block_dim);
  const auto report = [&](Mistake mistake, const char* role, auto make_message) {
    // The two accesses of a race may be seen in either order.
    findings_.add({mistake, std::min(&site, &other), std::max(&site, &other)}, [&] {
      Finding finding = in_kernel(test, mistake, make_message());
      if (test.variable) finding.object = {test.variable};
      if (role) finding.related.push_back({role, line_of(other), thread});
      return finding;
    });
  };
  switch (site.test) {
    case abi::Test::Race:
      return report(Mistake::Race, other.writes ? "written" : "read", [&] {
        return formatted("{} {} races with another thread's {}", site.writes ? "a write to" : "a read of",
                         test.variable, other.writes ? "write" : "read");
      });
    case abi::Test::SameBarrier:
      return report(Mistake::DivergentBarrier, "another reached",
                    [] { return "the block's threads are at different barriers"; });
    case abi::Test::BarrierLeft:
      return report(Mistake::DivergentBarrier, "skipped",
                    [] { return "a thread of the block went on without this barrier"; });
    case abi::Test::WarpLeft:
      return report(Mistake::DivergentWarpFunction, "skipped",
                    [] { return "a lane that the mask names went on without this call"; });
    case abi::Test::WarpSource:
      return report(Mistake::DivergentWarpFunction, "skipped",
                    [] { return "a shuffle takes its value from a lane that does not make the call"; });
    default:
      return report(Mistake::DivergentWarpFunction, nullptr,
                    [&] { return formatted("the mask {:#010x} leaves out the lane that passes it", number); });
  }
}

bool Checker::judge_host_fault(const void* address) {
  if (!Arena::contains(address)) return false;
  const auto* byte = static_cast<const std::byte*>(address);
  const std::optional<Arena::Incoming> copy = arena_->admit(byte);
  if (!copy && !Arena::is_device_memory(address)) return true;

  Finding finding{
      copy ? Mistake::CopyNotAwaited : Mistake::DevicePointerOnHost, CallSite::here(),
      copy ? "the host uses memory that a copy may still be filling" : "the host uses a pointer to device memory"};
  if (copy) finding.related.push_back({"copied", *copy->copied});
  if (const auto allocation = arena_->around(address)) add_allocation(finding, *allocation, byte);
  findings_.add(std::move(finding));
  findings_.print();
  if (copy) return true;
  // With a GPU the program would have crashed here.
  findings_.finish();
  std::fflush(nullptr);
  std::_Exit(EXIT_FAILURE);
}

void Checker::finish(int status) {
  // A program that has failed, or stopped at a mistake, has had no chance to free.
  for (const Arena::Allocation& allocation : status == 0 ? arena_->leaked() : std::vector<Arena::Allocation>()) {
    findings_.add({Mistake::Leak, allocation.allocated, nullptr}, [&] {
      Finding finding{Mistake::Leak, *allocation.allocated,
                      formatted("{} of {} bytes is never freed", name_of(allocation), allocation.bytes)};
      finding.object = {name_of(allocation), allocation.bytes};
      return finding;
    });
  }
  if (!findings_.finish() || status != 0) return;
  std::fflush(nullptr);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace heddle::cpu
