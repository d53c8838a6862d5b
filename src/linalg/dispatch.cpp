#include "linalg/dispatch.hpp"

#include <deque>

#include "core/fork.hpp"
#include "core/format.hpp"
#include "core/made_once.hpp"
#include "core/rank.hpp"
#include "core/settings.hpp"
#include "linalg/calibrate.hpp"
#include "linalg/host_engine.hpp"

namespace heddle::linalg {
namespace {

using backend::BlasPart;
using Reason = Decision::Reason;

constexpr double kCalibrationSeconds = 4;

BlasPart part_for(Operation operation) {
  using enum Operation;
  if (operation == Sparse) return BlasPart::Sparse;
  return operation == Cholesky || operation == BatchedCholesky || operation == Eigen ? BlasPart::Solver
                                                                                     : BlasPart::Dense;
}

Decision on_cpu(Reason reason) { return {DeviceKind::Cpu, 0, reason}; }

/// Costs that are paid once (loading the driver, calibrating, starting a library, copying a resident matrix) follow the
/// rule of renting or buying: each is paid when the time that it would have saved so far equals it. A program then
/// never takes more than twice as long as if it had known its future.
class Dispatcher {
 public:
  static Dispatcher& instance() {
    return made_once([] { return Dispatcher(); });
  }

  Decision choose(const Cost& cost, const Operands& operands) {
    if (stage_ == Stage::NoGpu) return on_cpu(Reason::NoGpu);
    if (stage_ != Stage::Calibrated) {
      if (const std::optional<Reason> reason = prepare(cost, operands)) return on_cpu(*reason);
    }
    const std::lock_guard lock(mutex_);
    Decision best = on_cpu(Reason::NoGpu);
    best.cpu_seconds = calibration_.cpu.seconds(cost);
    double best_once = 0;
    const BlasPart part = part_for(cost.operation);
    for (int index = 0; index < std::ssize(gpus_); ++index) {
      // The other GPUs are the other ranks'.
      const std::optional<Rank>& rank = this_rank();
      if (rank && rank->local_count > 1 && std::cmp_not_equal(index, own_device_among(gpus_.size()))) continue;
      const State& state = gpus_[index];
      if (const auto& barred = state.barred[static_cast<std::size_t>(part)]) {
        if (best.reason == Reason::NoGpu) best.error = barred;
        continue;
      }
      const Profile& profile = calibration_.gpus[index];
      double once = state.gpu.has_started(part) ? 0 : profile.start_up_seconds;
      for (const Residency* resident : operands.residents())
        if (!resident->is_on(index) && !resident->is_too_large()) once += resident->bytes() / profile.bytes_per_second;
      const double seconds = profile.seconds(cost, resident_bytes(operands));
      if (best.reason == Reason::Faster && seconds + once >= best.gpu_seconds + best_once) continue;
      best = {DeviceKind::Cpu, index, Reason::Faster, best.cpu_seconds, seconds};
      best_once = once;
    }
    if (best.reason != Reason::Faster || best.gpu_seconds >= best.cpu_seconds) return best;
    if (best_once != 0) {
      forgone_ += best.cpu_seconds - best.gpu_seconds;
      if (forgone_ < best_once) {
        best.reason = Reason::NotYetWorthIt;
        return best;
      }
      forgone_ = 0;
    }
    best.device = DeviceKind::Gpu;
    return best;
  }

  /// Throws if the settings demand a GPU and there is none.
  std::vector<Device> find_gpus() {
    if (is_forked_) return {};
    std::vector<Device> found = Device::all().value();
    std::erase_if(found, [](Device device) { return device.properties().kind != DeviceKind::Gpu; });
    const std::lock_guard lock(mutex_);
    if (stage_ == Stage::Cold) {
      for (const Device device : found) gpus_.emplace_back(device);
      stage_ = found.empty() ? Stage::NoGpu : Stage::Uncalibrated;
    }
    return found;
  }

  Gpu& gpu(int index) {
    const std::size_t count = stage_ == Stage::Cold || stage_ == Stage::NoGpu ? find_gpus().size() : gpus_.size();
    if (index >= 0 && std::cmp_less(index, count)) return gpus_[index].gpu;
    const std::string why = is_forked_   ? "a GPU cannot be used after a fork"
                            : count == 0 ? Device::choose().value().reason
                                         : formatted("they are numbered from 0 to {}", count - 1);
    throw Exception(GpuError::DriverCallFailed{formatted("the policy asks for GPU {}, but {}", index, why),
                                               count == 0 ? CudaRtError::NoDevice : CudaRtError::InvalidDevice});
  }

  void use(Calibration calibration) {
    const std::lock_guard lock(mutex_);
    calibration_ = std::move(calibration);
    if (stage_ == Stage::Uncalibrated) stage_ = Stage::Calibrated;
  }
  bool is_calibrated() const { return stage_ == Stage::Calibrated; }

  void note_success(int index) { gpus_[index].failures_in_a_row = 0; }

  /// Tells the user, and keeps later calls from a GPU that would only fail again.
  void note_failure(int index, BlasPart part, const std::shared_ptr<const Error>& error) {
    constexpr int kMostFailures = 3;
    State& state = gpus_[index];
    log(LogLevel::Notice, formatted("linear algebra failed on GPU {}: {}", index, error->message()));
    const std::lock_guard lock(mutex_);
    if (error->find<GpuError::DriverLibraryUnavailable>() || error->find<GpuError::DriverSymbolMissing>()) {
      state.barred[static_cast<std::size_t>(part)] = error;
    } else if (++state.failures_in_a_row >= kMostFailures) {
      state.barred.fill(error);
    }
  }

 private:
  enum class Stage { Cold, NoGpu, Uncalibrated, Calibrated };

  struct State {
    explicit State(Device device) : gpu(device) {}
    Gpu gpu;
    std::array<std::shared_ptr<const Error>, 3> barred;  ///< For each BlasPart.
    std::atomic<int> failures_in_a_row = 0;
  };

  Dispatcher() {
    hold_across_fork(mutex_);
    on_fork({[] {}, [] {},
             [this] {
               is_forked_ = is_preparing_ || !gpus_.empty();
               if (is_forked_) stage_ = Stage::NoGpu;
             }});
  }

  static double resident_bytes(const Operands& operands) {
    double bytes = 0;
    for (const Residency* resident : operands.residents()) bytes += resident->is_too_large() ? 0 : resident->bytes();
    return bytes;
  }

  /// Takes the steps towards a calibration that the work so far has earned. Empty once there is one.
  std::optional<Reason> prepare(const Cost& cost, const Operands& operands) {
    constexpr double kSmallSeconds = 1e-3;
    const double cpu_seconds = typical_cpu_.seconds(cost);
    if (cpu_seconds < kSmallSeconds) return Reason::Small;
    if (gave_up_) return Reason::NoGpu;
    std::unique_lock lock(mutex_);
    forgone_ += std::max(cpu_seconds - typical_gpu_.seconds(cost, resident_bytes(operands)), 0.0);
    const bool may_measure = forgone_ >= kCalibrationSeconds;
    // Other threads carry on with the CPU meanwhile.
    if (is_preparing_ || forgone_ < kStartUpSeconds || (has_read_cache_ && !may_measure)) return Reason::NotYetWorthIt;
    is_preparing_ = has_read_cache_ = true;
    lock.unlock();
    try {
      if (!find_gpus().empty()) {
        if (std::optional<Calibration> stored = stored_calibration()) {
          use(std::move(*stored));
        } else if (may_measure) {
          calibrate();
        }
      }
    } catch (const std::exception& exception) {
      log(LogLevel::Notice, formatted("linear algebra stays on the CPU: {}", exception.what()));
      gave_up_ = true;
    }
    lock.lock();
    is_preparing_ = false;
    if (stage_ == Stage::Calibrated) return std::nullopt;
    return stage_ == Stage::NoGpu || gave_up_ ? Reason::NoGpu : Reason::NotYetWorthIt;
  }

  const Profile typical_cpu_ = Profile::typical_cpu(cpu::blas_threads()), typical_gpu_ = Profile::typical_gpu();
  std::atomic<Stage> stage_ = Stage::Cold;
  std::atomic<bool> gave_up_ = false;
  bool is_forked_ = false;

  std::mutex mutex_;
  std::deque<State> gpus_;  ///< Complete once the stage is not Cold.
  Calibration calibration_;
  double forgone_ = 0;  ///< Seconds.
  bool is_preparing_ = false, has_read_cache_ = false;
};

Policy::Kind kind_of(Policy policy) {
  const Result<Settings, ConfigError>& current = settings();
  if (!current) throw Exception(current.error());
  if (policy.kind != Policy::Kind::FromSettings) return policy.kind;
  return current->device == DevicePolicy::Auto  ? Policy::Kind::Auto
         : current->device == DevicePolicy::Gpu ? Policy::Kind::Gpu
                                                : Policy::Kind::Cpu;
}

Decision decide(const Cost& cost, const Operands& operands, Policy policy) {
  // A round trip to a GPU takes tens of microseconds, in which one core does more than this.
  constexpr double kFewFlops = 1e5, kFewBytes = 1e5;
  switch (kind_of(policy)) {
    case Policy::Kind::Cpu:
      return on_cpu(Reason::Requested);
    case Policy::Kind::Gpu:
      if (policy.kind == Policy::Kind::FromSettings && this_rank()) policy.gpu_index = Device::best().value().index();
      return {DeviceKind::Gpu, policy.gpu_index, Reason::Requested};
    default:
      if (cost.flops == 0 || (cost.flops < kFewFlops && cost.bytes < kFewBytes)) return on_cpu(Reason::Small);
      return Dispatcher::instance().choose(cost, operands);
  }
}

/// Changes `decision` if the CPU must do the work after all.
template <class T>
void try_gpu(Decision& decision, const Cost& cost, const Operands& operands, FunctionRef<void(Engine<T>&)> job) {
  Dispatcher& dispatcher = Dispatcher::instance();
  Gpu& gpu = dispatcher.gpu(decision.gpu_index);
  if (cost.flops == 0) {
    decision = on_cpu(Reason::Small);
    return;
  }
  const BlasPart part = part_for(cost.operation);
  const std::optional<Gpu::Failure> failure = gpu.run(part, operands, job);
  if (!failure) return dispatcher.note_success(decision.gpu_index);
  if (decision.reason == Reason::Requested || failure->error.find<LinalgError>()) throw Exception(failure->error);

  decision.device = DeviceKind::Cpu;
  decision.error = std::make_shared<const Error>(failure->error);
  decision.reason = failure->error.find<GpuError::NoDeviceKernel>() ? Reason::NoDeviceKernel : Reason::GpuFailed;
  if (decision.reason == Reason::GpuFailed) dispatcher.note_failure(decision.gpu_index, part, decision.error);
  if (!failure->inputs_survive) throw Exception(failure->error);
}

std::string duration(double seconds) {
  if (seconds < 1e-3) return formatted("{:.3g} us", seconds * 1e6);
  return seconds < 1 ? formatted("{:.3g} ms", seconds * 1e3) : formatted("{:.3g} s", seconds);
}

}  // namespace

template <class T>
Decision dispatch(const Cost& cost, const Operands& operands, Policy policy, FunctionRef<void(Engine<T>&)> job) {
  Decision decision = decide(cost, operands, policy);
  if (decision.device == DeviceKind::Gpu) try_gpu(decision, cost, operands, job);
  if (decision.device == DeviceKind::Cpu) {
    HostEngine<T> engine;
    job(engine);
  }
  return decision;
}

template Decision dispatch(const Cost&, const Operands&, Policy, FunctionRef<void(Engine<float>&)>);
template Decision dispatch(const Cost&, const Operands&, Policy, FunctionRef<void(Engine<double>&)>);

std::vector<Device> gpus() { return Dispatcher::instance().find_gpus(); }

void use_calibration(Calibration calibration) {
  gpus();
  Dispatcher::instance().use(std::move(calibration));
}

Result<> warm_up() try {
  const int count = static_cast<int>(gpus().size());
  Dispatcher& dispatcher = Dispatcher::instance();
  if (count != 0 && !dispatcher.is_calibrated()) {
    std::optional<Calibration> stored = stored_calibration();
    stored ? dispatcher.use(std::move(*stored)) : static_cast<void>(calibrate());
  }
  for (int index = 0; index < count; ++index) {
    // Without cuSOLVER or cuSPARSE, only the operations that need it stay on the CPU.
    for (const BlasPart part : {BlasPart::Dense, BlasPart::Solver, BlasPart::Sparse}) {
      const auto failure = dispatcher.gpu(index).run<float>(part, {}, [](Engine<float>&) {});
      if (failure && part == BlasPart::Dense) return failure->error;
    }
  }
  return {};
} catch (const Exception& exception) {
  return exception.error();
}

std::string Decision::explain() const {
  const std::string predictions =
      formatted("predicted {} on GPU {}, and {} on the CPU", duration(gpu_seconds), gpu_index, duration(cpu_seconds));
  const std::string cause = error ? ": " + error->message() : "";
  std::string why;
  switch (reason) {
    case Reason::Requested:
      why = "as the policy or HEDDLE_DEVICE asks";
      break;
    case Reason::Small:
      why = "the work is too small for a GPU";
      break;
    case Reason::NoGpu:
      why = "no GPU can be used" + cause;
      break;
    case Reason::NotYetWorthIt:
      why = "the work so far would not have repaid preparing a GPU" + (gpu_seconds == 0 ? "" : "; " + predictions);
      break;
    case Reason::Faster:
      why = predictions;
      break;
    case Reason::NoDeviceKernel:
      why = "the GPU cannot do this" + cause;
      break;
    case Reason::GpuFailed:
      why = formatted("GPU {} failed{}", gpu_index, cause);
      break;
  }
  return formatted("on {}: {}", device == DeviceKind::Cpu ? "the CPU" : formatted("GPU {}", gpu_index), why);
}

}  // namespace heddle::linalg
