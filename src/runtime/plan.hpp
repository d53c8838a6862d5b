#pragma once

#include <variant>

#include "heddle/stream.hpp"
#include "runtime/operation.hpp"

namespace heddle::runtime {

/// Work in one order, ready to be queued many times. Unlike a Graph it may span devices, and branch on a number that
/// kernels compute.
class Plan {
 public:
  /// Called each time that the plan is queued, to queue what cannot be recorded.
  using Action = std::function<void(const Stream&)>;
  enum class Control {
    If,      ///< The first body if the number is not 0, and otherwise any second one.
    While,   ///< The one body for as long as it is not 0.
    Switch,  ///< The body with that index, if there is one.
  };
  class Builder;

  LaunchResult<> queue_on(const Stream& stream) const { return run(stream, false); }

 private:
  struct Branch;
  struct Replay {
    Recording recording;
    /// Where it runs if the plan's stream is of another device.
    std::optional<Stream> detour;
  };

  /// With `may_wait`, branches are decided by the caller, and not by a host function.
  LaunchResult<> run(const Stream& stream, bool may_wait) const;

  std::vector<std::variant<Replay, Action, std::shared_ptr<const Branch>>> steps_;
};

class Plan::Builder {
 public:
  /// For a plan that will be queued on streams of `device`.
  explicit Builder(Device device) : device_(device) {}

  /// Adds what `recorder` has been given. Neighbouring work for one device is queued as one.
  LaunchResult<> add(const Stream& recorder);
  LaunchResult<> add(Action action);
  /// `number` is read when the work before it has ended. The bodies hold no host functions.
  LaunchResult<> add(Control control, std::shared_ptr<const Buffer<unsigned>> number, std::vector<Plan> bodies);
  LaunchResult<Plan> finish();

 private:
  LaunchResult<> end_recording();

  Device device_;
  std::optional<Recording> recording_;
  Plan plan_;
};

}  // namespace heddle::runtime
