// The memory that a tuned call writes: finding it, putting it back between runs, and comparing what runs leave there.
#pragma once

#include "heddle/autotune.hpp"

namespace heddle::tuning {

/// Whether the call's arguments may lead to memory that it has not declared. Does not wait.
bool arguments_hide_pointers(Device device, const detail::TunedCall& call);

/// The buffers that the call is known to write.
std::vector<Written> outputs_of(const detail::TunedCall& call);

/// Those of the modules of `kernels`.
LaunchResult<std::vector<detail::Region>> variables_of(Device device, std::span<const Kernel> kernels);

/// Whether any of `variables` now points to a buffer. It waits for the stream.
Result<bool> variables_hold_pointers(const Stream& stream, std::span<const detail::Region> variables);

/// A copy of some memory, on the same device.
class Snapshot {
 public:
  static LaunchResult<Snapshot> take(const Stream& stream, std::span<const detail::Region> regions);
  LaunchResult<> restore(const Stream& stream) const;

 private:
  std::vector<std::pair<View<std::byte>, Buffer<std::byte>>> copies_;
};

/// Remembers what the first run left in `outputs`, and holds later ones to that.
class Referee {
 public:
  Referee(std::span<const Written> outputs, Tolerance tolerance) : outputs_(outputs), tolerance_(tolerance) {}

  /// The first difference, in words, or nothing. It waits for the stream.
  Result<std::optional<std::string>> judge(const Stream& stream);

 private:
  std::span<const Written> outputs_;
  Tolerance tolerance_;
  std::vector<std::vector<std::byte>> expected_;
};

}  // namespace heddle::tuning
