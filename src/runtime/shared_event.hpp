#pragma once

#include "core/os/shared_pages.hpp"
#include "heddle/stream.hpp"

namespace heddle::runtime {

/// An event that streams of several processes record and wait for. Each use is of the latest recording so far.
class SharedEvent {
 public:
  static LaunchResult<SharedEvent> create();
  static LaunchResult<SharedEvent> open(const os::ShareToken& token);
  const os::ShareToken& token() const { return token_; }

  /// Returns the recording's number.
  LaunchResult<std::uint64_t> record(const Stream& stream) const;
  std::uint64_t latest() const;
  /// A recording also counts as done once the process that made it has gone.
  bool done() const;
  void wait() const;
  /// Makes later work on `stream` wait. Other host functions do not run meanwhile.
  LaunchResult<> hold(const Stream& stream) const;

 private:
  struct Page;

  SharedEvent(os::SharedRange range, const os::ShareToken& token) : range_(std::move(range)), token_(token) {}
  Page& page() const;
  bool reached(std::uint64_t recording) const;
  void wait_for(std::uint64_t recording) const;

  os::SharedRange range_;
  os::ShareToken token_;
};

}  // namespace heddle::runtime
