#pragma once

#include <map>
#include <span>

#include "cuda/status.hpp"

namespace heddle::cuda {

/// What a program has said about where its managed memory should be, so that it can be told again.
class Hints {
 public:
  using Bytes = std::span<const std::byte>;

  void advise(Bytes range, cudaMemoryAdvise advice, cudaMemLocation location);
  void prefetch(Bytes range, cudaMemLocation location) { set(kPrefetched, range, location); }
  void forget(Bytes range);
  /// Answers for what holds throughout `range`, as cudaMemRangeGetAttribute does.
  void query(Bytes range, cudaMemRangeAttribute attribute, std::span<int> answer) const;

 private:
  /// A subject is one of these, or the number of a device or cudaCpuDeviceId, for access by that.
  static constexpr int kReadMostly = -4, kPreferred = -3, kPrefetched = -2;
  /// Each value holds from its address up to the next. An invalid location means "unset".
  using Steps = std::map<const std::byte*, cudaMemLocation>;

  void set(int subject, Bytes range, cudaMemLocation value);
  cudaMemLocation common(int subject, Bytes range) const;

  std::map<int, Steps> subjects_;
};

}  // namespace heddle::cuda
