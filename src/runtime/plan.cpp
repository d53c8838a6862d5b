#include "runtime/plan.hpp"

#include "runtime/server.hpp"

namespace heddle::runtime {

struct Plan::Branch {
  Control control;
  std::shared_ptr<const Buffer<unsigned>> number;
  std::vector<Plan> bodies;
  Stream lane;  ///< Runs the bodies, while the plan's own stream waits for the host function that queues them.

  Result<> take(const Stream& stream) const {
    do {
      const Result<std::vector<unsigned>> read =
          stream.read(View<const unsigned>::untracked({number->data(), 1})).get();
      if (!read) return read.error();
      const std::size_t body = control == Control::Switch ? read->front() : read->front() == 0;
      if (body >= bodies.size()) return {};
      HEDDLE_TRY(bodies[body].run(stream, true));
    } while (control == Control::While);
    return {};
  }

  // Waiting here holds up only other host functions, and the bodies need none.
  void take_in_host_function() const {
    const WaitingAllowed allowed;
    Result<> taken = take(lane);
    if (taken) taken = lane.synchronize();
    if (lane.device().check()) taken.value();  // A kernel's fault is reported by every wait as it is.
  }
};

LaunchResult<> Plan::run(const Stream& stream, bool may_wait) const {
  for (const auto& step : steps_) {
    if (const auto* replay = std::get_if<Replay>(&step)) {
      const Stream& runner = replay->detour ? *replay->detour : stream;
      if (replay->detour) HEDDLE_TRY(runner.wait_for(stream));
      HEDDLE_TRY(replay->recording.server->submit(*StreamState::of(runner), replay->recording.operations));
      if (replay->detour) HEDDLE_TRY(stream.wait_for(runner));
    } else if (const auto* action = std::get_if<Action>(&step)) {
      (*action)(stream);
    } else if (const auto& branch = std::get<std::shared_ptr<const Branch>>(step); may_wait) {
      const Result<> taken = branch->take(stream);
      HEDDLE_TRY(stream.device().check());
      taken.value();
    } else {
      HEDDLE_TRY(stream.call([branch](const Result<>& outcome) {
        if (outcome) branch->take_in_host_function();
      }));
    }
  }
  return {};
}

LaunchResult<> Plan::Builder::add(const Stream& recorder) {
  const std::shared_ptr<StreamState>& state = StreamState::of(recorder);
  if (recording_ && recording_->server != &state->server) HEDDLE_TRY(end_recording());
  if (!recording_) recording_ = Recording{&state->server};
  state->server.append(*recording_, state);
  return {};
}

LaunchResult<> Plan::Builder::add(Action action) {
  HEDDLE_TRY(end_recording());
  plan_.steps_.emplace_back(std::move(action));
  return {};
}

LaunchResult<> Plan::Builder::add(Control control, std::shared_ptr<const Buffer<unsigned>> number,
                                  std::vector<Plan> bodies) {
  HEDDLE_TRY(end_recording());
  const LaunchResult<Stream> lane = device_.create_stream();
  if (!lane) return lane.error();
  plan_.steps_.emplace_back(
      std::make_shared<const Branch>(Branch{control, std::move(number), std::move(bodies), *lane}));
  return {};
}

LaunchResult<Plan> Plan::Builder::finish() {
  HEDDLE_TRY(end_recording());
  return std::move(plan_);
}

LaunchResult<> Plan::Builder::end_recording() {
  if (!recording_) return {};
  Replay replay{*std::exchange(recording_, std::nullopt), std::nullopt};
  const Device device(*replay.recording.server);
  HEDDLE_TRY(device.check());
  replay.recording.server->finish(replay.recording);
  if (device != device_) {
    const LaunchResult<Stream> detour = device.create_stream();
    if (!detour) return detour.error();
    replay.detour = *detour;
  }
  plan_.steps_.emplace_back(std::move(replay));
  return {};
}

}  // namespace heddle::runtime
