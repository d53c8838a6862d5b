#include "backend/nvidia/stager.hpp"

#include <cstring>
#include <future>

#include "core/background_thread.hpp"

namespace heddle::nvidia {
namespace {

constexpr std::size_t kChunkBytes = 2 << 20, kSmallBytes = 64 << 10;

LaunchResult<> synchronize(const OwnedStream& stream) { return stream.context().wait(stream.get()); }

LaunchResult<> send(const OwnedStream& stream, const void* to, const void* from, std::size_t bytes) {
  return stream.context().call(&Driver::cuMemcpyAsync, cu::address_of(to), cu::address_of(from), bytes, stream.get());
}

}  // namespace

/// One copy, whose threads each take the next chunk.
class Stager::Job {
 public:
  explicit Job(const Transfer& transfer) : copy_(transfer.copy), uploads_(transfer.to == cu::MemoryType::Device) {}

  LaunchResult<> work(Slot& first, Slot& second) {
    const LaunchResult<> moved = uploads_ ? upload(&first, &second) : download(&first, &second);
    // Even after a failure, nothing may be in transit when the slots are next used.
    const LaunchResult<> ended[] = {moved, synchronize(first.stream), synchronize(second.stream)};
    for (const LaunchResult<>& result : ended) HEDDLE_TRY(result);
    return {};
  }

 private:
  struct Chunk {
    std::size_t offset, bytes;
  };

  /// Empty when none is left.
  Chunk take() {
    const std::size_t all = copy_.extent.volume(), offset = std::min(next_.fetch_add(kChunkBytes), all);
    return {offset, std::min(kChunkBytes, all - offset)};
  }

  /// Fills the slot from the host's array, or empties it into that. A chunk may start and end inside a row.
  void exchange_with_host(const Slot& slot, Chunk chunk) const {
    const backend::Pitched& host = uploads_ ? copy_.from : copy_.to;
    const Extent extent = is_packed(host, copy_.extent) ? Extent(copy_.extent.volume()) : copy_.extent;
    for (std::size_t done = 0; done < chunk.bytes;) {
      const std::size_t row = (chunk.offset + done) / extent.x, x = (chunk.offset + done) % extent.x;
      const std::size_t bytes = std::min(extent.x - x, chunk.bytes - done);
      std::byte* const pageable = host.data + row / extent.y * host.slice + row % extent.y * host.row + x;
      std::byte* const pinned = static_cast<std::byte*>(slot.memory.get()) + done;
      std::memcpy(uploads_ ? pinned : pageable, uploads_ ? pageable : pinned, bytes);
      done += bytes;
    }
  }

  LaunchResult<> upload(Slot* slot, Slot* other) {
    for (Chunk chunk = take(); chunk.bytes; chunk = take(), std::swap(slot, other)) {
      HEDDLE_TRY(synchronize(slot->stream));
      exchange_with_host(*slot, chunk);
      HEDDLE_TRY(send(slot->stream, copy_.to.data + chunk.offset, slot->memory.get(), chunk.bytes));
    }
    return {};
  }

  LaunchResult<> download(Slot* slot, Slot* other) {
    for (Chunk arriving{}, next = take(); arriving.bytes || next.bytes; std::swap(slot, other)) {
      if (next.bytes) HEDDLE_TRY(send(slot->stream, slot->memory.get(), copy_.from.data + next.offset, next.bytes));
      if (arriving.bytes) {
        HEDDLE_TRY(synchronize(other->stream));
        exchange_with_host(*other, arriving);
      }
      arriving = std::exchange(next, take());
    }
    return {};
  }

  const backend::Copy& copy_;
  const bool uploads_;
  std::atomic<std::size_t> next_ = 0;
};

// On an H100 with 16 cores, four threads do best at 32 MiB and eight at 512 MiB.
unsigned Stager::threads_for(const Transfer& transfer) const {
  using enum cu::MemoryType;
  const bool crosses_link =
      (transfer.to == Device && transfer.from == Pageable) || (transfer.to == Pageable && transfer.from == Device);
  const std::size_t bytes = transfer.copy.extent.volume();
  if (!crosses_link ||
      !is_packed(transfer.to == Device ? transfer.copy.to : transfer.copy.from, transfer.copy.extent) ||
      bytes < (16 << 20))
    return 0;
  return std::min(cores_, bytes < (128 << 20) ? 4U : 8U);
}

bool Stager::add_slot() {
  LaunchResult<PinnedMemory> memory = PinnedMemory::create(*context_, &Driver::cuMemHostAlloc, kChunkBytes, 0);
  if (!memory) return false;
  LaunchResult<OwnedStream> stream = create_stream(*context_);
  if (!stream) return false;
  slots_.push_back({std::move(*memory), std::move(*stream)});
  return true;
}

std::optional<PinnedMemory> Stager::take_small_buffer() {
  std::optional<PinnedMemory> buffer;
  const std::lock_guard lock(small_mutex_);
  if (!small_buffers_.empty()) {
    buffer.emplace(std::move(small_buffers_.back()));
    small_buffers_.pop_back();
  } else if (auto created = PinnedMemory::create(*context_, &Driver::cuMemHostAlloc, kSmallBytes, 0)) {
    buffer.emplace(std::move(*created));
  }
  return buffer;
}

// A copy that waits for its stream inside the driver may hold up other threads' calls meanwhile, so the stream is
// waited for here. A small result is read through pinned memory, which needs only one wait.
LaunchResult<> Stager::copy(const Transfer& transfer, const OwnedStream& stream) {
  const std::size_t bytes = transfer.copy.extent.volume();
  const bool is_small_download = transfer.to == cu::MemoryType::Pageable && transfer.from == cu::MemoryType::Device &&
                                 transfer.is_contiguous() && bytes <= kSmallBytes;
  if (std::optional<PinnedMemory> buffer = is_small_download ? take_small_buffer() : std::nullopt) {
    HEDDLE_TRY(send(stream, buffer->get(), transfer.copy.from.data, bytes));
    HEDDLE_TRY(synchronize(stream));
    std::memcpy(transfer.copy.to.data, buffer->get(), bytes);
    const std::lock_guard lock(small_mutex_);
    small_buffers_.push_back(std::move(*buffer));
    return {};
  }

  HEDDLE_TRY(synchronize(stream));
  std::size_t threads = threads_for(transfer);
  std::unique_lock lock(mutex_, std::defer_lock);
  if (threads > 1) {
    lock.lock();
    while (slots_.size() < 2 * threads && add_slot()) {
    }
    threads = std::min(threads, slots_.size() / 2);
  }
  if (threads < 2) {
    HEDDLE_TRY(transfer.submit(stream));
    return synchronize(stream);
  }

  Job job(transfer);
  std::vector<std::future<LaunchResult<>>> helpers;
  for (std::size_t i = 1; i < threads; ++i) {
    const auto task = std::make_shared<std::packaged_task<LaunchResult<>()>>(
        [&, i] { return job.work(slots_[2 * i], slots_[2 * i + 1]); });
    std::future<LaunchResult<>> result = task->get_future();
    if (start_background_thread("heddle-copy", [task] { (*task)(); })) helpers.push_back(std::move(result));
  }
  LaunchResult<> result = job.work(slots_[0], slots_[1]);
  for (auto& helper : helpers) {
    if (LaunchResult<> other = helper.get(); result) result = std::move(other);
  }
  return result;
}

}  // namespace heddle::nvidia
