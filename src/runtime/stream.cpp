#include "heddle/stream.hpp"

#include <cstring>

#include "core/format.hpp"
#include "runtime/server.hpp"

namespace heddle {
namespace {

using detail::Access;
using detail::bytes_of;
using detail::Region;
using runtime::Operation;

LaunchResult<> submit_one(runtime::StreamState& stream, const Operation& operation) {
  return stream.server.submit(stream, {&operation, 1});
}

LaunchResult<> require_queue(const runtime::StreamState& stream) {
  if (stream.queue) return {};
  return IoError::UnsupportedIoOperation{
      "a recorder runs nothing, so it has no events and nothing to read or wait for; do that on the stream that "
      "replays the graph"};
}

runtime::Use all_work(const runtime::StreamState& stream) { return {stream.queue, stream.queue->position()}; }

/// Checks that `extent`, which is not empty, lies within `region`. The strides and the extent are in elements.
LaunchResult<backend::Pitched> pitched(const Region& region, Strides strides, Extent extent,
                                       std::size_t element_bytes) {
  const std::size_t row = strides.row ? strides.row : extent.x;
  const std::size_t rows = bytes_of(row, extent.y), slice = strides.slice ? strides.slice : rows;
  if (row < extent.x || (extent.z > 1 && slice < rows)) {
    return IoError::UnsupportedStrides{
        formatted("with strides of {} and {} elements, the rows or slices of a {} x {} x {} array overlap; give a row "
                  "stride of at least the width, and a slice stride that spans the rows",
                  row, slice, extent.x, extent.y, extent.z)};
  }
  const auto sum = [](std::size_t a, std::size_t b) { return a + b < a ? SIZE_MAX : a + b; };
  const std::size_t needed =
      bytes_of(sum(sum(bytes_of(slice, extent.z - 1), bytes_of(row, extent.y - 1)), extent.x), element_bytes);
  if (needed > region.bytes) return IoError::OutOfBounds{needed, region.bytes};
  return backend::Pitched{region.data, row * element_bytes, slice * element_bytes};
}

Extent in_bytes(Extent extent, std::size_t element_bytes) { return {extent.x * element_bytes, extent.y, extent.z}; }

/// A copy of the source of `copy`, which then reads from it.
void stage(backend::Copy& copy) {
  const auto [width, height, depth] = copy.extent;
  const auto staged = std::make_shared_for_overwrite<std::byte[]>(copy.extent.volume());
  for (std::size_t z = 0; z < depth; ++z)
    for (std::size_t y = 0; y < height; ++y)
      std::memcpy(staged.get() + (z * height + y) * width, copy.from.data + z * copy.from.slice + y * copy.from.row,
                  width);
  copy.from = {staged.get(), width, width * height};
  copy.keep_alive = staged;
}

LaunchResult<> launch_packed(runtime::StreamState& stream, const runtime::KernelState& kernel,
                             const LaunchConfig& config, void* const* arguments, std::span<const Access> accesses) {
  const abi::Kernel& signature = *kernel.signature;
  std::array<std::byte, 256> usual;
  std::vector<std::byte> unusual(signature.argument_bytes > usual.size() ? signature.argument_bytes : 0);
  std::byte* const packed = unusual.empty() ? usual.data() : unusual.data();
  for (const auto [offset, size] : signature.parameters) std::memcpy(packed + offset, *arguments++, size);
  return submit_one(stream, {runtime::KernelLaunch{&kernel, config, {packed, signature.argument_bytes}}, accesses});
}

/// The shape of a launch is checked before its arguments.
LaunchError mismatch(runtime::Server& server, const runtime::KernelState& kernel, const LaunchConfig& config,
                     ValidationError::ArgumentMismatch arguments) {
  const LaunchResult<KernelAttributes> attributes = server.attributes(kernel);
  if (!attributes) return attributes.error();
  return server.locate(validate(config, server.properties().limits, *attributes).value_or(arguments), &kernel);
}

}  // namespace

bool Event::done() const { return state_->work.is_seen_to_end(); }
Result<> Event::wait() const { return state_->server.wait({&state_->work, 1}, state_->epoch); }

Result<std::chrono::nanoseconds> Event::since(const Event& start) const {
  if (!state_->timestamp || !start.state_->timestamp)
    return IoError::InvalidHandle{"one of the events has no time; make both with timing"};
  if (&state_->server != &start.state_->server) return IoError::InvalidHandle{"the events are of different devices"};
  HEDDLE_TRY(start.wait());
  HEDDLE_TRY(wait());
  return state_->timestamp->since(*start.state_->timestamp);
}

std::size_t Graph::size() const {
  return std::ranges::count_if(recording_->operations, [](const Operation& operation) {
    return !std::holds_alternative<std::monostate>(operation.action);
  });
}

Device Stream::device() const { return Device(state_->server); }

void Stream::set_name(std::string_view name) const { state_->server.name_stream(*state_, name); }

LaunchResult<> Stream::submit(const Kernel& kernel, const LaunchConfig& config,
                              const detail::ArgumentList& arguments) const {
  const abi::Table<abi::Parameter> parameters = kernel.state().signature->parameters;
  if (parameters.size != arguments.sizes.size())
    return mismatch(state_->server, kernel.state(), config, {std::nullopt, parameters.size, arguments.sizes.size()});
  for (std::size_t i = 0; i < parameters.size; ++i)
    if (parameters[i].size != arguments.sizes[i])
      return mismatch(state_->server, kernel.state(), config, {i, parameters[i].size, arguments.sizes[i]});
  return launch_packed(*state_, kernel.state(), config, arguments.values, arguments.accesses);
}

LaunchResult<> Stream::launch_untyped(const Kernel& kernel, const LaunchConfig& config, void* const* arguments) const {
  const std::size_t expected = kernel.state().signature->parameters.size;
  const std::size_t given = arguments ? std::find(arguments, arguments + expected, nullptr) - arguments : 0;
  if (given != expected) return mismatch(state_->server, kernel.state(), config, {std::nullopt, expected, given});
  return launch_packed(*state_, kernel.state(), config, arguments, {});
}

LaunchResult<Region> Stream::allocate_bytes(std::size_t bytes) const {
  return state_->server.allocate(bytes, MemoryKind::Device, state_.get());
}

LaunchResult<> Stream::touch_region(const Access& access) const { return submit_one(*state_, {{}, {&access, 1}}); }

LaunchResult<> Stream::transfer(const Transfer& transfer, Source source, std::shared_ptr<const void> keep_alive) const {
  constexpr std::size_t kMostStaged = 64 << 10;
  if (transfer.extent.volume() == 0) return {};
  const auto to = pitched(transfer.to, transfer.to_strides, transfer.extent, transfer.element_bytes);
  if (!to) return to.error();
  const auto from = pitched(transfer.from, transfer.from_strides, transfer.extent, transfer.element_bytes);
  if (!from) return from.error();

  backend::Copy copy{*to, *from, in_bytes(transfer.extent, transfer.element_bytes), std::move(keep_alive)};
  const bool can_wait = state_->queue && !runtime::in_host_function();
  const bool must_wait = source == Source::Borrowed && can_wait && copy.extent.volume() > kMostStaged;
  if (source == Source::Borrowed && !must_wait) stage(copy);
  const Access accesses[] = {{transfer.to, true}, {transfer.from, false}};
  HEDDLE_TRY(submit_one(*state_, {std::move(copy), accesses}));
  if (must_wait) return state_->queue->wait(state_->queue->position());
  return {};
}

LaunchResult<Event> Stream::read_regions(const Transfer& regions, std::shared_ptr<const void> keep_alive) const {
  HEDDLE_TRY(require_queue(*state_));
  // The destination is no larger than the source, so only the source can say what is wrong.
  if (regions.extent.volume() != 0)
    HEDDLE_TRY(pitched(regions.from, regions.from_strides, regions.extent, regions.element_bytes));
  HEDDLE_TRY(transfer(regions, Source::Lasting, std::move(keep_alive)));
  return mark();
}

LaunchResult<> Stream::fill_region(const Region& to, Strides strides, Extent extent, std::size_t element_bytes,
                                   std::uint8_t value) const {
  if (extent.volume() == 0) return {};
  const auto array = pitched(to, strides, extent, element_bytes);
  if (!array) return array.error();
  const Access access{to, true};
  return submit_one(*state_, {backend::Fill{*array, in_bytes(extent, element_bytes), value}, {&access, 1}});
}

LaunchResult<> Stream::prefetch(std::span<const std::byte> memory, std::optional<Device> to) const {
  if (!state_->queue || memory.empty()) return {};
  return state_->server.prefetch(*state_, memory, to ? to->server_ : nullptr);
}

LaunchResult<> Stream::call(std::function<void(const Result<>&)> function) const {
  if (!function) return IoError::InvalidHandle{"the host function is empty"};
  auto noting_exceptions = [function = std::move(function), thrown = state_->thrown](const Result<>& outcome) {
    try {
      function(outcome);
    } catch (const std::exception& exception) {
      const std::lock_guard lock(thrown->mutex);
      if (!thrown->error)
        thrown->error = {std::string("a host function threw an exception: ") + exception.what(), Backtrace::capture()};
      throw;  // It is logged too, since the stream may never be waited for.
    }
  };
  return submit_one(*state_, {std::make_shared<runtime::HostCall::element_type>(std::move(noting_exceptions)), {}});
}

LaunchResult<Event> Stream::mark(bool timed) const {
  HEDDLE_TRY(require_queue(*state_));
  LaunchResult<runtime::EventState> event = state_->server.mark(*state_, timed);
  if (!event) return event.error();
  return Event(std::make_shared<runtime::EventState>(std::move(*event)));
}

LaunchResult<> Stream::wait_for(const Event& event) const {
  HEDDLE_TRY(require_queue(*state_));
  return state_->server.order_after(*state_, event.state_->work);
}

LaunchResult<> Stream::wait_for(const Stream& other) const {
  HEDDLE_TRY(require_queue(*state_));
  HEDDLE_TRY(require_queue(*other.state_));
  return state_->server.order_after(*state_, all_work(*other.state_));
}

LaunchResult<void*> Stream::native_handle() const {
  HEDDLE_TRY(require_queue(*state_));
  if (runtime::in_host_function()) return IoError::WaitInHostFunction{};
  return state_->server.native_handle(*state_);
}

LaunchResult<> Stream::submit_native(std::function<LaunchResult<>(void*)> submit) const {
  if (!submit) return IoError::InvalidHandle{"the function is empty"};
  return submit_one(*state_, {std::make_shared<backend::NativeCall::element_type>(std::move(submit)), {}});
}

bool Stream::idle() const {
  return !state_->queue || runtime::Use{state_->queue, state_->queue->position()}.is_seen_to_end();
}

Result<> Stream::synchronize() const {
  HEDDLE_TRY(require_queue(*state_));
  const runtime::Use work = all_work(*state_);
  HEDDLE_TRY(state_->server.wait({&work, 1}, state_->epoch));
  const std::lock_guard lock(state_->thrown->mutex);
  if (auto error = std::exchange(state_->thrown->error, std::nullopt))
    return Error(LaunchError(IoError(std::move(*error))));
  return {};
}

Stream Stream::recorder(Device device) {
  runtime::Server& server = *device.server_;
  return Stream(std::make_shared<runtime::StreamState>(
      runtime::StreamState{.server = server, .queue = nullptr, .recording = runtime::Recording{&server}}));
}

LaunchResult<Graph> Stream::recorded() const {
  if (state_->queue) return IoError::UnsupportedIoOperation{"this stream does not record; use Stream::recorder"};
  const auto recording = std::make_shared<runtime::Recording>(runtime::Recording{&state_->server});
  state_->server.append(*recording, state_);
  state_->server.finish(*recording);
  return Graph(recording);
}

LaunchResult<> Stream::replay(const Graph& graph) const {
  const runtime::Server& recorded_for = *graph.recording_->server;
  if (&recorded_for != &state_->server) {
    return state_->server.locate(IoError::InvalidHandle{
        formatted("the graph was recorded for {}; record it again for this device", recorded_for.properties().name)});
  }
  return state_->server.submit(*state_, graph.recording_->operations);
}

}  // namespace heddle
