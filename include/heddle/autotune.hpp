// Finds the fastest of several ways to launch the same computation. docs/autotuning.md is the guide.
#pragma once

#include <chrono>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "heddle/stream.hpp"
#include "heddle/tuned_arguments.hpp"

namespace heddle {

/// What the best candidate depends on: up to three sizes, and a number of the caller's for all else, such as a layout.
/// Problems share a winner if their `kind` is equal and their sizes round up to the same powers of two.
struct Problem : Extent {
  using Extent::Extent;
  std::uint64_t kind = 0;
  friend constexpr bool operator==(const Problem&, const Problem&) = default;
};

/// How far a float or double may be from the first candidate's: `absolute` + `relative` times that one's magnitude.
struct Tolerance {
  double relative = 0, absolute = 0;
};

struct TuningOptions {
  /// Rejects a candidate whose buffers end up unlike the first one's.
  std::optional<Tolerance> check = std::nullopt;
  /// The most timed runs of a candidate, after its warm-up.
  unsigned samples = 20;
  /// Once this is spent and each contender has had three timed runs, the leader wins.
  std::chrono::nanoseconds budget = std::chrono::seconds(2);
  /// Gives every candidate all its samples, whatever they cost.
  bool exhaustive = false;
  /// Whether results are read from the disk cache, and written to it.
  bool use_cache = true;
};

/// What a tuned launch queued.
struct Choice {
  enum class Basis {
    Timed,       ///< This call timed candidates.
    Remembered,  ///< From an earlier call, the cache, or loaded results.
    // The call ran once, untuned:
    HiddenPointers,  ///< The kernel may write memory that the tuner cannot see. Use `launch_writing`.
    NoRoom,          ///< There is no memory for a copy of what it writes.
    CannotWait,      ///< The stream is a recorder, or the caller is a host function.
  };
  std::size_t candidate;  ///< Its place in the tuner's list.
  Basis basis;
};

/// How a candidate fared.
struct Standing {
  std::string name;
  std::optional<std::chrono::nanoseconds> time = std::nullopt;
  unsigned runs = 0;  ///< While this tuner timed it.
  std::optional<AutotuneError> error = std::nullopt;
};

namespace detail {

struct Candidate {
  /// Empty if the candidate does not suit the problem. It must depend on nothing else, and is also asked about the
  /// rounded sizes, to notice when it has been edited.
  using Configure = std::function<std::optional<LaunchConfig>(const Problem&)>;

  std::string name;
  LaunchResult<Kernel> kernel;
  Configure configure;
};

struct TunedCall {
  const Problem& problem;
  const ArgumentList& arguments;
  std::span<const ArgumentTraits> traits;
  std::optional<std::span<const Written>> writes;
};

}  // namespace detail

/// What tuners of all signatures have. Copies share their results, and any thread may use them.
class AnyTuner {
 public:
  /// Best first. Empty until a launch has settled that problem.
  std::vector<Standing> standings(Device device, const Problem& problem) const;

  /// Adds this tuner's results to those in the file. One that cannot be read is an error, and is left as it is.
  Result<void, AutotuneError> save(const std::string& path) const;
  /// Takes this tuner's results from such a file, for the problems that it has not met yet.
  Result<void, AutotuneError> load(const std::string& path) const;
  /// The same, from the file's text.
  Result<void, AutotuneError> load_text(std::string_view text) const;

 protected:
  AnyTuner(const std::string& name, std::vector<detail::Candidate> candidates, const TuningOptions& options);
  Result<Choice, AutotuneError> submit(const Stream& stream, const detail::TunedCall& call) const;

 private:
  std::shared_ptr<runtime::TunerState> state_;
};

/// Launches the fastest of its candidates, which are kernels with these parameters that all do the same.
template <class... Parameters>
class Tuner : public AnyTuner {
 public:
  struct Candidate : detail::Candidate {
    Candidate(std::string name, void (*function)(Parameters...), Configure configure)
        : Candidate(std::move(name), Kernel::of(function), std::move(configure)) {}
    /// If `kernel` is an error, such as one of compilation, it becomes the reason why the candidate is skipped.
    Candidate(std::string name, LaunchResult<Kernel> kernel, Configure configure)
        : detail::Candidate{std::move(name), std::move(kernel), std::move(configure)} {}
  };

  /// Results are kept under `name`. Put the safest candidate first: it is the one for untuned calls, and for checks.
  Tuner(const std::string& name, const std::vector<Candidate>& candidates, const TuningOptions& options = {})
      : AnyTuner(name, {candidates.begin(), candidates.end()}, options) {}

  /// As Stream::launch. The first call for a problem may wait for the device and time the candidates, but leaves
  /// buffers and variables as after one launch.
  template <class... A>
    requires detail::kArgumentsFit<void(Parameters...), A...>
  Result<Choice, AutotuneError> launch(const Stream& stream, const Problem& problem, const A&... arguments) const {
    return launch_with(stream, problem, std::nullopt, arguments...);
  }
  /// For arguments that could hide pointers: `writes` is all that the kernel writes through those.
  template <class... A>
    requires detail::kArgumentsFit<void(Parameters...), A...>
  Result<Choice, AutotuneError> launch_writing(const Stream& stream, const Problem& problem,
                                               std::initializer_list<Written> writes, const A&... arguments) const {
    return launch_with(stream, problem, std::span(writes), arguments...);
  }

 private:
  template <class... A>
  Result<Choice, AutotuneError> launch_with(const Stream& stream, const Problem& problem,
                                            std::optional<std::span<const Written>> writes,
                                            const A&... arguments) const {
    static constexpr std::array<detail::ArgumentTraits, sizeof...(A)> kTraits{detail::traits_of<Parameters, A>()...};
    return detail::with_arguments<Parameters...>(
        [&](const detail::ArgumentList& list) { return submit(stream, {problem, list, kTraits, writes}); },
        arguments...);
  }
};

}  // namespace heddle
